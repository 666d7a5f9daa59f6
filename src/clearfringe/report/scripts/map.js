import { create, data } from "./dom.js";
import { clamp, extent } from "./numbers.js";
import { Palette, paint } from "./palette.js";
import { Plot } from "./plot.js";
import { linear } from "./scales.js";

const NARROWEST = 8; // pixels across, at the greatest zoom
const MARGIN = 1.02; // the frame's size over that of what it shows
const LEAST_CANVAS = 900; // dots across, which is enough for paper too
const NAMED_CHECKS = 6; // with more, only those that did not pass are named

const centreOf = ([x, y]) => [x + 0.5, y + 0.5];
const corners = ([x, y, width, height]) => [
  [x, y],
  [x + width, y],
  [x + width, y + height],
  [x, y + height],
  [x, y],
];

/** The layer's tiles with their pictures, from the bottom up. Gaps are clear in the blocks, and grey in a patch on them. */
function picturesOf({ tiles, whole, check }, palette) {
  return tiles.toReversed().map((tile) => {
    const clear = tile === whole || check !== null;
    const { columns, rows, values } = tile;
    const colourAt = (cell) => (clear && Number.isNaN(values[cell]) ? null : palette.colour(values[cell]));
    return { ...tile, picture: paint(create("canvas"), columns, rows, colourAt) };
  });
}

/** One layer in a window that zooms and pans, with the checks marked. The pixel (x, y) covers x to x + 1 here. */
export class MapView {
  /** It starts on the whole part, in a frame that is at least `leastAspect` times as wide as high. */
  constructor(figure, relief, leastAspect = 1) {
    this.relief = relief;
    this.aspect = clamp(data.home[2] / data.home[3], leastAspect, 2);
    this.plot = new Plot();
    [this.title, this.canvas, this.legend] = [
      create("figcaption"),
      create("canvas"),
      create("div", { className: "legend" }),
    ];
    this.plot.area.prepend(this.canvas);
    figure.classList.add("map");
    figure.style.setProperty("--aspect", this.aspect);
    figure.append(this.title, this.plot.holder, this.legend);
    this.goTo(data.home);
  }

  /** The box in view. */
  get box() {
    const height = this.width / this.aspect;
    return [this.centre[0] - this.width / 2, this.centre[1] - height / 2, this.width, height];
  }

  get zoomedIn() {
    return this.width < this.widthFor(data.home);
  }

  widthFor([, , width, height]) {
    return Math.max(width, height * this.aspect);
  }

  goTo(box, margin = MARGIN) {
    this.moveTo([box[0] + box[2] / 2, box[1] + box[3] / 2], margin * this.widthFor(box));
  }

  moveTo(centre, width = this.width) {
    this.width = clamp(width, NARROWEST, MARGIN * this.widthFor(data.box));
    this.centre = centre.map((at, axis) => clamp(at, data.box[axis], data.box[axis] + data.box[axis + 2]));
    if (this.layer) this.draw();
  }

  /** The `point` stays where it is on the screen. */
  zoom(factor, point = this.centre) {
    const width = clamp(this.width / factor, NARROWEST, MARGIN * this.widthFor(data.box));
    this.moveTo(
      point.map((at, axis) => at + ((this.centre[axis] - at) * width) / this.width),
      width,
    );
  }

  pointAt(event) {
    return centreOf(this.plot.pointAt(event));
  }

  /** With `fitted`, the colours span the values in view. */
  show(layer, fitted = false) {
    const allowed = data.checks[layer.check]?.allowed;
    const [low, high] = fitted ? this.rangeInView(layer) : [];
    const scale = low < high ? { limits: [low, high] } : allowed && { limits: allowed, bounded: true };
    const palette = new Palette({ ...layer, ...scale });
    this.layer = layer;
    // Around a check's region much was measured but not judged, so a pale relief shows there and not grey.
    const pale = new Palette(this.relief).paled();
    this.pictures = [...(layer.check === null ? [] : picturesOf(this.relief, pale)), ...picturesOf(layer, palette)];
    const patched = layer.tiles.length > 1 ? " True pixels around the worst points." : "";
    const range = layer.classes.length
      ? ""
      : `Values from ${layer.range.map((end) => layer.format(end)).join(" to ")}. `;
    this.title.textContent = layer.title;
    this.legend.replaceChildren(
      ...palette.legend(`${range}Axes in pixels. ${layer.thinning()}${patched}`, { gaps: layer.role !== "reasons" }),
    );
    this.draw();
  }

  rangeInView(layer) {
    const [left, top, width, height] = this.box;
    function* inView() {
      for (const { box, block, columns, values } of layer.tiles) {
        for (let cell = 0; cell < values.length; cell++) {
          const x = box[0] + block * (cell % columns) - left;
          const y = box[1] + block * Math.floor(cell / columns) - top;
          if (0 <= x && x < width && 0 <= y && y < height) yield values[cell];
        }
      }
    }
    return extent(inView());
  }

  draw() {
    const [left, top, width] = this.box;
    const { canvas } = this;
    canvas.width = Math.max(canvas.clientWidth * devicePixelRatio, LEAST_CANVAS);
    canvas.height = canvas.width / this.aspect;
    const pen = canvas.getContext("2d");
    const dotsAPixel = canvas.width / width;
    pen.setTransform(dotsAPixel, 0, 0, dotsAPixel, -left * dotsAPixel, -top * dotsAPixel);
    pen.fillStyle = data.droppedColour;
    pen.fillRect(...data.box);
    for (const { picture, box, block, columns, rows } of this.pictures) {
      pen.imageSmoothingEnabled = block * dotsAPixel < 2;
      pen.imageSmoothingQuality = "high";
      pen.drawImage(picture, box[0], box[1], block * columns, block * rows);
    }
    this.mark();
  }

  /** Draws the axes, the checks, the profile's `line` and the `chosen` pixel. On the axes a pixel's middle is whole. */
  mark() {
    const [left, top, width, height] = this.box;
    const { plot } = this;
    const whole = { leastStep: 1 };
    plot.start(linear(left - 0.5, left + width - 0.5, whole), linear(top + height - 0.5, top - 0.5, whole));
    for (const check of data.checks) this.markCheck(check);
    if (this.line) this.stroke(this.line, "profile");
    if (this.chosen) plot.pin(this.chosen, create("div", { className: "chosen" }));
  }

  markCheck({ name, verdict, region, base, worst }) {
    const outline = ([x, y, width, height]) => corners([x - 0.5, y - 0.5, width, height]);
    const around = outline(region ?? data.box);
    const marks = [this.stroke(around, "region")];
    if (base) marks.push(this.stroke(outline(base), "base"));
    if (worst) marks.push(this.plot.pin(worst, create("div", { className: "worst" })));
    if (region && (verdict !== "pass" || data.checks.length <= NAMED_CHECKS)) {
      marks.push(this.plot.pin(around[3], create("div", { className: "name" }, name)));
    }
    for (const mark of marks) mark.dataset.verdict = verdict;
  }

  stroke(points, className) {
    this.plot.line(points, "halo");
    return this.plot.line(points, className);
  }
}
