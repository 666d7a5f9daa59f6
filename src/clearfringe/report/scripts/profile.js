import { byId, data } from "./dom.js";
import { sigmaOf } from "./layer.js";
import { extent, short } from "./numbers.js";
import { Plot } from "./plot.js";
import { linear, linearOver } from "./scales.js";

/** Every pixel on the line between two, with its distance from the first. */
function pixelsBetween(start, end) {
  const span = end.map((at, axis) => at - start[axis]);
  const count = Math.max(...span.map(Math.abs), 1);
  const length = (Math.hypot(...span) || 1) * (data.pixelMm ?? 1);
  return Array.from({ length: count + 1 }, (_, n) => ({
    pixel: start.map((at, axis) => Math.round(at + (span[axis] * n) / count)),
    distance: (length * n) / count,
  }));
}

/** The stretches of neighbouring items that `keep` holds for. */
function stretches(items, keep) {
  const found = [[]];
  for (const item of items) {
    if (keep(item)) found.at(-1).push(item);
    else found.push([]);
  }
  return found.filter((stretch) => stretch.length);
}

/** A layer along a line, with two sigma around it and any limits. */
export class Profile {
  constructor(layers) {
    this.layers = layers;
    this.plot = new Plot(byId("profile").querySelector(".plot"));
    this.caption = byId("profile").querySelector("output");
  }

  /** The pixel of the line that a pointer on the plot stands for. */
  pixelAt(event) {
    const share = this.plot.x.share(this.plot.pointAt(event)[0]);
    return this.samples[Math.round(share * (this.samples.length - 1))]?.pixel;
  }

  draw(layer, [start, end]) {
    const sigma = layer.kind === "plain" && sigmaOf(layer, this.layers);
    const limits = data.checks[layer.check]?.allowed ?? [];
    const samples = (this.samples = pixelsBetween(start, end));
    for (const sample of samples) {
      sample.value = layer.valueAt(...sample.pixel);
      sample.spread = sigma ? 2 * sigma.valueAt(...sample.pixel) : NaN;
    }
    const [low, high] = extent(samples.map(({ value }) => value));
    const { plot } = this;
    const shown = low <= high ? extent([low, high, ...limits]) : layer.limits;
    plot.start(linear(0, samples.at(-1).distance), linearOver(shown, { mostTicks: 5 }), { rules: true });
    for (const stretch of stretches(samples, ({ value, spread }) => Number.isFinite(value + spread))) {
      const edge = (side) => stretch.map(({ distance, value, spread }) => [distance, value + side * spread]);
      plot.line([...edge(1), ...edge(-1).reverse()], "band");
    }
    limits.forEach((limit) => plot.level(limit, "limit"));
    plot.line(samples.map(({ distance, value }) => [distance, value]));

    const [, block] = extent(samples.map(({ pixel }) => layer.blockAt(...pixel)));
    const place = ([x, y]) => `x ${x}, y ${y}`;
    const along = data.pixelMm ? `mm, at a typical ${short(data.pixelMm, 2)} mm a pixel` : "pixels";
    this.caption.value = [
      `${layer.title} from ${place(start)} to ${place(end)}:`,
      low <= high ? `peak to valley ${layer.format(high - low)}.` : "not measured.",
      layer.thinning(block),
      `The axes are ${layer.unit} against ${along}.`,
      sigma ? "The band is two sigma." : "",
      limits.length ? "The dashes are the limit." : "",
    ].join(" ");
  }
}
