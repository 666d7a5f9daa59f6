import { byId, create } from "./dom.js";
import { sigmaOf } from "./layer.js";

/** Every layer's value at one pixel. Its rows, and a menu over the map, also choose the layer. */
export class Readout {
  constructor(layers, choose) {
    this.layers = layers;
    this.reasons = layers.find(({ role }) => role === "reasons");
    this.buttons = layers.map((layer) =>
      create("input", { type: "radio", name: "layer", onchange: () => choose(layer) }),
    );
    this.outputs = layers.map(() => create("output", { ariaLive: "off" }));
    const row = ({ title }, n) => create("label", {}, this.buttons[n], create("span", {}, title), this.outputs[n]);
    byId("readings").append(...layers.map(row));
    this.menu = byId("layer");
    this.menu.append(...layers.map(({ title }) => new Option(title)));
    this.menu.onchange = () => choose(layers[this.menu.selectedIndex]);
  }

  tick(layer) {
    this.menu.selectedIndex = this.layers.indexOf(layer);
    this.buttons[this.menu.selectedIndex].checked = true;
  }

  read([x, y]) {
    const dropped = this.reasons.valueAt(x, y) > 0 && this.reasons.blockAt(x, y) === 1;
    const texts = this.layers.map((layer) => {
      // Light is known everywhere. Of other layers, a block's value is not to be taken for a dropped pixel's.
      const value = dropped && layer !== this.reasons && layer.kind !== "light" ? NaN : layer.valueAt(x, y);
      if (Number.isNaN(value)) return layer.check === null || dropped ? "not measured" : "not judged";
      return layer.format(value, sigmaOf(layer, this.layers)?.valueAt(x, y)) + (layer.blockAt(x, y) > 1 ? " *" : "");
    });
    texts.forEach((text, n) => (this.outputs[n].value = text));
    byId("place").value = `At x ${x}, y ${y}`;
    byId("thinned").hidden = !texts.some((text) => text.endsWith("*"));
  }
}
