import { byId } from "./dom.js";
import { clamp, quantile, short, wrap } from "./numbers.js";
import { Palette, paint } from "./palette.js";
import { detailOf, spectrumOf } from "./signals.js";

const SIDE = 64; // samples
const BORDER = 16; // samples more on each side, which the form is found from and which are not shown
const MAD_TO_SIGMA = 1.4826;
const SIGMAS = 3; // of the removed noise, to each end of the colours
const DECIBELS = [-25, 20]; // the spectra's colours, about that noise's level

/** The square around a pixel on the layers' own grid, so that all give the same pixels. */
function squareAround(pixel, layers) {
  const reach = [-SIDE / 2, SIDE / 2];
  const { box } = layers[0].whole;
  const places = [pixel, ...reach.flatMap((x) => reach.map((y) => [pixel[0] + x, pixel[1] + y]))];
  const block = Math.max(...places.flatMap((place) => layers.map((layer) => layer.blockAt(...place))));
  const [left, top] = pixel.map((at, axis) => {
    const last = Math.max(Math.floor(box[axis + 2] / block) - SIDE, 0);
    return box[axis] + block * clamp(Math.round((at - box[axis]) / block - SIDE / 2), 0, last);
  });
  return { left, top, block };
}

function samplesOf(layer, { left, top, block }, border = 0) {
  const side = SIDE + 2 * border;
  const sample = (_, at) =>
    layer.valueAt(left + block * ((at % side) - border), top + block * (Math.floor(at / side) - border));
  return Float64Array.from({ length: side * side }, sample);
}

/** A thinned unwrapped phase is of other pixels than the wrapped one, so it gives only the whole turns. */
function denoisedDetail(wrapped, unwrapped, square) {
  const side = SIDE + 2 * BORDER;
  const turns = samplesOf(unwrapped, square, BORDER);
  const phase = samplesOf(wrapped, square, BORDER).map((angle, at) => turns[at] + wrap(angle - turns[at]));
  const shown = (place) => BORDER <= place && place < BORDER + SIDE;
  return detailOf(phase, side).filter((_, at) => shown(at % side) && shown(Math.floor(at / side)));
}

function showAll(section, maps, palette, caption) {
  const canvases = section.querySelector(".thumbnails").querySelectorAll("canvas");
  maps.forEach((map, n) => paint(canvases[n], SIDE, SIDE, (at) => palette.colour(map[at])));
  section.querySelector(".legend").replaceChildren(...palette.legend(caption, { gaps: maps[0].some(Number.isNaN) }));
}

/** The phase around a pixel before and after denoising, on a scale that the noise there sets. */
export function showCloseUp(pixel, removed, wrapped, unwrapped) {
  const square = squareAround(pixel, [removed, wrapped]);
  const section = byId("close-up");
  const noise = samplesOf(removed, square);
  const after = denoisedDetail(wrapped, unwrapped, square);
  const maps = [after.map((value, at) => value + noise[at]), after, noise];
  const sigma = MAD_TO_SIGMA * quantile(noise.map(Math.abs), 0.5);
  const end = SIGMAS * (sigma || removed.step);
  section.hidden = false;
  showAll(section, maps, new Palette({ kind: "signed", limits: [-end, end] }), "Colours in rad.");
  section.querySelector("output").value = [
    `${SIDE * square.block} × ${SIDE * square.block} pixels from x ${square.left}, y ${square.top}.`,
    removed.thinning(square.block),
    Number.isNaN(sigma) ? "Nothing was measured here." : `About ${short(sigma, 2)} rad RMS was removed here.`,
  ].join(" ");

  const withoutCliffs = (map) => map.map((value) => clamp(value, -SIGMAS * end, SIGMAS * end));
  const spectra = maps.map((map) => spectrumOf(withoutCliffs(map), SIDE));
  const limits = DECIBELS.map((level) => level + 20 * Math.log10(end / SIGMAS));
  showAll(byId("spectra"), spectra, new Palette({ kind: "spread", limits }), "Colours in dB of 1 rad².");
}
