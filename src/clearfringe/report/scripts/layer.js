// Reads what packing.py wrote. Places are the sensor's pixels, and a box is [x, y, width, height].
import { data } from "./dom.js";

async function inflate(text) {
  const letters = atob(text);
  const bytes = new Uint8Array(letters.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = letters.charCodeAt(n);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpackTile({ box, block, codes }, step, zero) {
  const [columns, rows] = box.slice(2).map((side) => Math.ceil(side / block));
  const bytes = await inflate(codes);
  const count = rows * columns;
  const values = new Float32Array(count);
  const above = new Int32Array(columns);
  for (let row = 0, cell = 0; row < rows; row++) {
    // The misses add up along a row to its difference from the row above.
    for (let column = 0, difference = 0; column < columns; column++, cell++) {
      let folded = 0;
      for (let at = cell, shift = 0; at < bytes.length; at += count, shift += 8) folded |= bytes[at] << shift;
      difference += (folded >>> 1) ^ -(folded & 1);
      const code = (above[column] += difference);
      values[cell] = code ? step * (zero + code) : NaN;
    }
  }
  return { box, block, columns, rows, values };
}

export const holds = ([left, top, width, height], x, y) =>
  left <= x && x < left + width && top <= y && y < top + height;

/** The layer of this one's sigma, if there is any. */
export const sigmaOf = (layer, layers) => layers.find((other) => other.role === "sigma" && other.unit === layer.unit);

export class Layer {
  static async unpack(packed) {
    const tiles = await Promise.all(packed.tiles.map((tile) => unpackTile(tile, packed.step, packed.zero)));
    const typicalSigma = sigmaOf(packed, data.layers)?.typical;
    return Object.assign(new Layer(), packed, { tiles, whole: tiles.at(-1), typicalSigma });
  }

  tileAt(x, y) {
    return this.tiles.find((tile) => holds(tile.box, x, y));
  }

  /** NaN where nothing was measured. */
  valueAt(x, y) {
    const tile = this.tileAt(x, y);
    if (!tile) return NaN;
    const { box, block, columns, values } = tile;
    return values[Math.floor((y - box[1]) / block) * columns + Math.floor((x - box[0]) / block)];
  }

  /** The side of the block that stands for this pixel, which is 1 for a true pixel. */
  blockAt(x, y) {
    return this.tileAt(x, y)?.block ?? 1;
  }

  /** With its unit, and with no digit that the page does not hold or that lies past the second of its sigma. */
  format(value, sigma = this.role === "sigma" ? value : this.typicalSigma) {
    if (Number.isNaN(value)) return "not measured";
    if (this.classes.length) return this.classes[value];
    const decimals = Math.max(-Math.floor(Math.log10(Math.max(this.step, sigma / 10 || 0)) + 1e-9), 0);
    return `${value.toFixed(decimals)} ${this.unit}`;
  }

  /** How blocks of this side were thinned, as a sentence. */
  thinning(block = this.whole.block) {
    if (block === 1) return "";
    return `Thinned to ${this.keepsExtremes ? "the most extreme" : "the first"} pixel of each ${block} × ${block}.`;
  }
}
