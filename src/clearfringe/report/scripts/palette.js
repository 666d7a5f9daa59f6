import { create, data } from "./dom.js";
import { clamp } from "./numbers.js";
import { Plot } from "./plot.js";
import { linear } from "./scales.js";

// None of these is grey, which means "not measured".
// prettier-ignore
const CLASS_COLOURS = [
  "#cfe8c4", "#27496d", "#e8871e", "#b23a8a", "#c81e1e", "#19a7b8", "#7a4fd0",
  "#7a4a12", "#e3cf00", "#12703a", "#ff8fb3", "#0a1030", "#78a8ff",
];
const UNDER_COLOUR = "#00e0c8";
const OVER_COLOUR = "#ff00d0";
const FAR_COLOUR = "#ff1400";
const PAPER = [255, 247, 190];

const isFar = (share) => share < -1 || share > 2; // by the whole width of the scale
const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** Fills a canvas with the colours [red, green, blue] of its pixels, in reading order. Where there is none, it is clear. */
export function paint(canvas, width, height, colourAt) {
  const image = new ImageData(width, height);
  const bytes = image.data;
  for (let pixel = 0; pixel < width * height; pixel++) {
    const colour = colourAt(pixel);
    if (!colour) continue;
    bytes[4 * pixel] = colour[0];
    bytes[4 * pixel + 1] = colour[1];
    bytes[4 * pixel + 2] = colour[2];
    bytes[4 * pixel + 3] = 255;
  }
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/**
 * Colours for values between two limits, or for classes. With `bounded`, a value beyond the limits stands out.
 * So does a height far beyond them, lest a scratch on a flat be lost among the noise.
 */
export class Palette {
  constructor({ kind, limits, classes = [], bounded = false, range = limits }) {
    Object.assign(this, { limits, classes, bounded });
    this.hasFarValues = kind === "plain" && !classes.length && range.some((end) => isFar(this.shareOf(end)));
    this.table = classes.length ? CLASS_COLOURS.map(rgb) : data.colours[kind];
    [this.dropped, this.under, this.over, this.far] = [data.droppedColour, UNDER_COLOUR, OVER_COLOUR, FAR_COLOUR].map(
      rgb,
    );
  }

  shareOf(value) {
    return (value - this.limits[0]) / (this.limits[1] - this.limits[0]);
  }

  colour(value) {
    if (Number.isNaN(value)) return this.dropped;
    if (this.classes.length) return this.table[value % this.table.length];
    const share = this.shareOf(value);
    if (this.hasFarValues && isFar(share)) return this.far;
    if (this.bounded && share < 0) return this.under;
    if (this.bounded && share > 1) return this.over;
    return this.table[clamp(Math.round(255 * share), 0, 255)];
  }

  /** As if under a sheet of tracing paper. */
  paled() {
    this.hasFarValues = false;
    this.table = this.table.map((colour) => colour.map((level, channel) => 0.2 * level + 0.8 * PAPER[channel]));
    return this;
  }

  /** The elements of a colour bar and its key, which starts with the `caption`. */
  legend(caption, { gaps = true } = {}) {
    const swatch = (colour, name) => create("span", {}, create("i", { style: `background: ${colour}` }), name);
    const key = create("p", { className: "note" }, ...(caption ? [create("span", {}, caption)] : []));
    key.append(...this.classes.map((name, n) => swatch(CLASS_COLOURS[n % CLASS_COLOURS.length], name)));
    if (this.bounded) key.append(swatch(UNDER_COLOUR, "under the limit"), swatch(OVER_COLOUR, "over it"));
    if (this.hasFarValues) key.append(swatch(FAR_COLOUR, "far off the scale"));
    if (gaps) key.append(swatch(data.droppedColour, "not measured"));
    if (this.classes.length) return [key];
    const bar = new Plot();
    bar.area.prepend(paint(create("canvas"), this.table.length, 1, (n) => this.table[n]));
    bar.start(linear(...this.limits), { ticks: [] });
    return [bar.holder, key];
  }
}
