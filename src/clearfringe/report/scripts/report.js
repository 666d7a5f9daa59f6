import { byId, create, data } from "./dom.js";
import { Layer } from "./layer.js";
import { MapView } from "./map.js";
import { showSurface } from "./surface.js";
import { Viewer } from "./viewer.js";

const PRINTED_LAYERS = 4;

/** Paper cannot choose a layer, so it gets small maps: of the checks that did not pass, and of how far to trust the rest. */
function fillGallery(viewer) {
  const missed = viewer.layers.filter(({ check }) => check !== null && data.checks[check].verdict !== "pass");
  const usual = ["sigma", "reasons", "wrapped", "removed"].map((role) => viewer.find(role)).filter(Boolean);
  const figures = [...missed, ...usual].slice(0, PRINTED_LAYERS).map((layer) => {
    const figure = create("figure");
    const map = new MapView(figure, viewer.relief, 1.3);
    if (layer.check !== null) map.goTo(layer.whole.box, 1.2);
    map.show(layer);
    return figure;
  });
  byId("gallery").replaceChildren(...figures);
}

const unpackAll = (packed) => Promise.all(packed.map(Layer.unpack));
const viewer = new Viewer(await unpackAll(data.layers));
addEventListener("beforeprint", () => fillGallery(viewer));
showSurface(...(await unpackAll(data.mesh)));
document.body.dataset.drawn = "yes";
