import { create } from "./dom.js";
import { short } from "./numbers.js";

const SVG = "http://www.w3.org/2000/svg";
const UNITS = 1000;
const asPercent = (share) => `${100 * share}%`;

/** Axes with lines and pins on them. Lines are SVG and labels are HTML, so both stay sharp and readable at any size. */
export class Plot {
  constructor(holder = create("div", { className: "plot" })) {
    this.lines = document.createElementNS(SVG, "svg");
    this.lines.setAttribute("viewBox", `0 0 ${UNITS} ${UNITS}`);
    this.lines.setAttribute("preserveAspectRatio", "none");
    this.pins = create("div", { className: "pins" });
    this.area = create("div", { className: "area" }, this.lines, this.pins);
    this.labels = create("div");
    this.holder = holder;
    holder.append(this.area, this.labels);
  }

  /** Clears the plot, and gives it these scales. Y rises. */
  start(x, y, { rules = false } = {}) {
    Object.assign(this, { x, y });
    const label = (axis, side, value, share) =>
      create("span", { className: `tick ${axis}`, style: `${side}: ${asPercent(share)}` }, short(value, 7));
    this.labels.replaceChildren(
      ...x.ticks.map((tick) => label("x", "left", tick, x.share(tick))),
      ...y.ticks.map((tick) => label("y", "top", tick, 1 - y.share(tick))),
    );
    this.lines.replaceChildren();
    this.pins.replaceChildren();
    if (rules) y.ticks.forEach((tick) => this.level(tick, "rule"));
  }

  /** Through the points [x, y], with a gap wherever y is NaN. */
  line(points, className = "") {
    let outline = "";
    let command = "M";
    for (const [x, y] of points) {
      const known = Number.isFinite(y);
      if (known) outline += `${command}${UNITS * this.x.share(x)} ${UNITS * (1 - this.y.share(y))}`;
      command = known ? "L" : "M";
    }
    const path = document.createElementNS(SVG, "path");
    path.setAttribute("d", outline);
    path.setAttribute("class", className);
    return this.lines.appendChild(path);
  }

  /** A line of no length with round ends is a dot, whatever the plot's shape. */
  dots(points) {
    return this.line(
      points.flatMap((point) => [point, point, [NaN, NaN]]),
      "dots",
    );
  }

  level(y, className) {
    return this.line(
      [0, 1].map((share) => [this.x.value(share), y]),
      className,
    );
  }

  pin([x, y], element) {
    Object.assign(element.style, { left: asPercent(this.x.share(x)), top: asPercent(1 - this.y.share(y)) });
    return this.pins.appendChild(element);
  }

  /** The [x, y] under a pointer. */
  pointAt({ clientX, clientY }) {
    const { left, bottom, width, height } = this.area.getBoundingClientRect();
    return [this.x.value((clientX - left) / width), this.y.value((bottom - clientY) / height)];
  }
}
