import { byId } from "./dom.js";
import { clamp, quantile, short, wrap } from "./numbers.js";
import { Palette, paint } from "./palette.js";
import { detailOf, spectrumOf } from "./signals.js";

const SIDE = 64; // samples
const MAD_TO_SIGMA = 1.4826;

function showAll(section, maps, palette, caption) {
  const canvases = section.querySelector(".thumbnails").querySelectorAll("canvas");
  maps.forEach((map, n) => paint(canvases[n], SIDE, SIDE, (at) => palette.colour(map[at])));
  section.querySelector(".legend").replaceChildren(...palette.legend(caption, { gaps: maps[0].some(Number.isNaN) }));
}

/** The phase around a pixel before and after denoising, on a scale that the noise there sets. */
export function showCloseUp(wrapped, removed, pixel) {
  const reach = [-SIDE / 2, SIDE / 2], around = reach.flatMap((x) => reach.map((y) => [pixel[0] + x, pixel[1] + y]));
  const block = Math.max(...[pixel, ...around].flatMap((place) => [wrapped, removed].map((layer) => layer.blockAt(...place))));
  // On the layers' own grid and within their box, so that both give the same pixels.
  const { box } = removed.whole;
  const [left, top] = pixel.map((at, axis) => {
    const first = clamp(Math.round((at - box[axis]) / block - SIDE / 2), 0, Math.max(Math.floor(box[axis + 2] / block) - SIDE, 0));
    return box[axis] + block * first;
  });
  const cut = (layer) =>
    Float64Array.from({ length: SIDE * SIDE }, (_, at) => layer.valueAt(left + block * (at % SIDE), top + block * Math.floor(at / SIDE)));

  const noise = cut(removed), after = detailOf(cut(wrapped), SIDE), before = after.map((value, at) => wrap(value + noise[at]));
  const sigma = MAD_TO_SIGMA * quantile(noise.map(Math.abs), 0.5), end = 3 * (sigma || removed.step);
  const section = byId("close-up"), maps = [before, after, noise];
  section.hidden = false;
  showAll(section, maps, new Palette({ kind: "signed", limits: [-end, end] }), "Colours in rad.");
  section.querySelector("output").value = [
    `${SIDE * block} × ${SIDE * block} pixels from x ${left}, y ${top}.`,
    removed.thinning(block),
    Number.isNaN(sigma) ? "Nothing was measured here." : `About ${short(sigma, 2)} rad RMS was removed here.`,
  ].join(" ");

  // A cliff would drown the spectra too, so it is cut down.
  const spectra = maps.map((map) => spectrumOf(map.map((value) => clamp(value, -3 * end, 3 * end)), SIDE));
  const floor = 20 * Math.log10(end / 3);
  showAll(byId("spectra"), spectra, new Palette({ kind: "spread", limits: [floor - 25, floor + 20] }), "Colours in dB of 1 rad².");
}
