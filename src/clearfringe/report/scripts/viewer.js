import { showCloseUp } from "./closeup.js";
import { byId, data } from "./dom.js";
import { listenToKeys, listenToPointers } from "./gestures.js";
import { holds } from "./layer.js";
import { MapView } from "./map.js";
import { clamp } from "./numbers.js";
import { Profile } from "./profile.js";
import { Readout } from "./readout.js";

const ZOOM_STEP = 1.6;
const ZOOM_A_WHEEL_DOT = 1.002;
const CHECK_MARGIN = 1.3;
const WIDE_ASPECT = 1.5;

const middleOf = ([x, y, width, height]) => [x + Math.floor(width / 2), y + Math.floor(height / 2)];

/** The nearest pixel of the capture. */
const pixelNear = (point) =>
  point.map((at, axis) => clamp(Math.floor(at), data.box[axis], data.box[axis] + data.box[axis + 2] - 1));

/** The first on the way from the middle to the right. */
function measuredPixel(layer) {
  const [x, y] = middleOf(data.home);
  const way = Array.from({ length: data.home[2] / 2 }, (_, n) => [x + n, y]);
  return way.find((pixel) => !Number.isNaN(layer.valueAt(...pixel))) ?? [x, y];
}

/** One layer, one view, one chosen pixel and one line, which the map, the readout, the profile and the close-up share. */
export class Viewer {
  constructor(layers) {
    this.layers = layers;
    this.relief = this.find("relief");
    this.map = new MapView(byId("map"), this.relief, innerWidth > innerHeight ? WIDE_ASPECT : 1);
    this.readout = new Readout(layers, (layer) => this.show(layer));
    this.profile = new Profile(layers);
    this.show(this.relief);
    const failed = data.checks.find(({ verdict, worst }) => verdict === "fail" && worst);
    this.choose(failed?.worst ?? measuredPixel(this.relief));
    this.cutAlong(0, data.home);
    this.listenToMap();
    this.listenToTools();
  }

  find(role) {
    return this.layers.find((layer) => layer.role === role);
  }

  show(layer) {
    this.map.show(layer, byId("fit").ariaPressed === "true");
    this.readout.tick(layer);
    if (this.map.line) this.cut(this.map.line);
  }

  choose(pixel) {
    this.map.chosen = pixel;
    this.map.mark();
    this.readout.read(pixel);
    const phases = ["removed", "wrapped", "unwrapped"].map((role) => this.find(role));
    if (phases.every(Boolean)) showCloseUp(pixel, ...phases);
  }

  cut(line) {
    this.map.line = line;
    this.map.mark();
    this.profile.draw(this.map.layer.classes.length ? this.relief : this.map.layer, line);
  }

  /** Through the chosen pixel, from one side of the box to the other: across for the axis 0, and down for 1. */
  cutAlong(axis, box = this.map.box) {
    this.cut([box[axis], box[axis] + box[axis + 2] - 1].map((at) => pixelNear(this.map.chosen.with(axis, at))));
  }

  /** Shows a check's region, with its deviations or else with the reasons why pixels are missing. */
  goToCheck(number) {
    const { region, worst } = data.checks[number];
    const box = region ?? data.home;
    byId("fit").ariaPressed = "false";
    this.map.goTo(box, region ? CHECK_MARGIN : undefined);
    this.show(this.layers.find(({ check }) => check === number) ?? this.find("reasons"));
    this.choose(worst ?? middleOf(box));
    this.cutAlong(0, box);
  }

  goHome() {
    this.map.goTo(data.home);
  }

  /** So that the place which was under one pointer event comes under the other. */
  pan(from, to) {
    const [before, after] = [from, to].map((event) => this.map.pointAt(event));
    this.map.moveTo(this.map.centre.map((at, axis) => at + before[axis] - after[axis]));
  }

  listenToMap() {
    const { map, readout, profile } = this;
    const { area } = map.plot;
    const pixelAt = (event) => pixelNear(map.pointAt(event));
    Object.assign(area, { tabIndex: 0, role: "application", ariaLabel: "The map. The arrow keys choose a pixel." });
    const leave = () => readout.read(map.chosen);
    listenToPointers(area, {
      hover: (event) => readout.read(pixelAt(event)),
      leave,
      tap: (event) => this.choose(pixelAt(event)),
      drag: (first, previous, latest) => {
        const pans = byId("drag-pan").checked !== first.shiftKey;
        if (pans) this.pan(previous, latest);
        else this.cut([first, latest].map(pixelAt));
      },
      pinch: (factor, from, to) => {
        this.pan(from, to);
        map.zoom(factor, map.pointAt(to));
      },
    });
    area.addEventListener("wheel", (event) => {
      if (event.deltaY > 0 && !map.zoomedIn) return; // the page scrolls on
      event.preventDefault();
      map.zoom(ZOOM_A_WHEEL_DOT ** -event.deltaY, map.pointAt(event));
    });
    const zoom = (factor) => () => map.zoom(factor, map.chosen);
    const keys = { "+": zoom(ZOOM_STEP), "=": zoom(ZOOM_STEP), "-": zoom(1 / ZOOM_STEP), 0: () => this.goHome() };
    listenToKeys(
      area,
      (move) => {
        this.choose(pixelNear(map.chosen.map((at, axis) => at + move[axis])));
        if (!holds(map.box, ...map.chosen)) map.moveTo(map.chosen);
      },
      keys,
    );

    const alongProfile = (event) => profile.pixelAt(event) ?? map.chosen;
    listenToPointers(profile.plot.area, {
      hover: (event) => readout.read(alongProfile(event)),
      leave,
      tap: (event) => this.choose(alongProfile(event)),
    });
  }

  listenToTools() {
    const { map } = this;
    const aboutChosen = () => (holds(map.box, ...map.chosen) ? map.chosen : map.centre);
    const actions = {
      "zoom-in": () => map.zoom(ZOOM_STEP, aboutChosen()),
      "zoom-out": () => map.zoom(1 / ZOOM_STEP),
      home: () => this.goHome(),
      across: () => this.cutAlong(0),
      down: () => this.cutAlong(1),
      fit: ({ target }) => {
        target.ariaPressed = String(target.ariaPressed !== "true");
        this.show(map.layer);
      },
    };
    for (const [id, action] of Object.entries(actions)) byId(id).onclick = action;
    for (const link of document.querySelectorAll("[data-check]")) {
      link.addEventListener("click", () => this.goToCheck(Number(link.dataset.check)));
    }
    // A finger must be able to scroll past the map, as long as there is nothing to pan.
    byId("drag-pan").checked = matchMedia("(pointer: coarse)").matches;
    const freeScrolling = () =>
      map.plot.area.classList.toggle("scrolls-page", byId("drag-pan").checked && !map.zoomedIn);
    for (const type of ["click", "pointerup"]) byId("viewer").addEventListener(type, freeScrolling);
    byId("checks")?.addEventListener("click", freeScrolling);
    freeScrolling();
  }
}
