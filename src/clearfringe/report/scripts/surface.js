// Shaded triangles with a depth buffer, on a plain canvas, so that it also works where WebGL is off.
import { byId, data } from "./dom.js";
import { listenToKeys, listenToPointers } from "./gestures.js";
import { clamp, extent, short } from "./numbers.js";
import { Palette, paint } from "./palette.js";

const RELIEF = 0.15; // of the part's size: how tall a flatter part is drawn at first
const LIGHT = [-0.45, -0.5, 0.74];
const FILLED = 0.96; // of the frame
const RADIANS_A_DOT = 1 / 150;
const A_MILLIMETRE = { mm: 1, nm: 1e6 };

/** The points of the z layer's cells, about the middle of them all. */
function gridOf(xs, ys, zs) {
  const { box, block, columns, values } = zs.whole;
  const sampled = (layer) =>
    values.map((_, cell) =>
      layer.valueAt(box[0] + block * (cell % columns), box[1] + block * Math.floor(cell / columns)),
    );
  const centred = (axis, [low, high]) => axis.map((value) => value - (low + high) / 2);
  return {
    columns,
    x: centred(sampled(xs), xs.range),
    y: centred(sampled(ys), ys.range),
    z: centred(values, zs.range),
  };
}

/** Each point's [right, down, toward the eye] in dots. Whatever the turn, the cylinder around them all fits the frame. */
function project({ x, y, z }, { turn, tilt, lift }, width, height) {
  const [, radius] = extent(x.map((across, n) => Math.hypot(across, y[n])));
  const [, top] = extent(z.map(Math.abs));
  const [cosTurn, sinTurn, cosTilt, sinTilt] = [Math.cos(turn), Math.sin(turn), Math.cos(tilt), Math.sin(tilt)];
  const zoom = (FILLED / 2) * Math.min(width / radius, height / (radius * cosTilt + lift * top * sinTilt));
  return Array.from(z, (level, n) => {
    const right = x[n] * cosTurn - y[n] * sinTurn;
    const back = x[n] * sinTurn + y[n] * cosTurn;
    const up = lift * level;
    return [
      width / 2 + zoom * right,
      height / 2 - zoom * (back * cosTilt + up * sinTilt),
      zoom * (up * cosTilt - back * sinTilt),
    ];
  });
}

/** Puts the triangle abc into those dots of the picture where it is the nearest so far. */
function fillTriangle({ width, depths, colours }, a, b, c, colour) {
  const ux = b[0] - a[0];
  const uy = b[1] - a[1];
  const uz = b[2] - a[2];
  const vx = c[0] - a[0];
  const vy = c[1] - a[1];
  const vz = c[2] - a[2];
  const nx = uy * vz - uz * vy;
  const ny = uz * vx - ux * vz;
  const nz = ux * vy - uy * vx;
  if (!nz || Number.isNaN(nx)) return;
  const light = 0.35 + (0.75 * Math.abs(LIGHT[0] * nx + LIGHT[1] * ny + LIGHT[2] * nz)) / Math.hypot(nx, ny, nz);
  const shade = colour.map((level) => level * light);
  for (let y = Math.ceil(Math.min(a[1], b[1], c[1])); y <= Math.max(a[1], b[1], c[1]); y++) {
    for (let x = Math.ceil(Math.min(a[0], b[0], c[0])); x <= Math.max(a[0], b[0], c[0]); x++) {
      // The dot is a + s·u + t·v.
      const s = ((x - a[0]) * vy - vx * (y - a[1])) / nz;
      const t = (ux * (y - a[1]) - (x - a[0]) * uy) / nz;
      const depth = a[2] + s * uz + t * vz;
      const dot = y * width + x;
      if (s > -1e-3 && t > -1e-3 && s + t < 1.001 && depth > depths[dot]) [depths[dot], colours[dot]] = [depth, shade];
    }
  }
}

function stretchNote(stretch) {
  if (!stretch) return "";
  if (Math.abs(stretch - 1) < 0.05) return "Heights are to scale.";
  const times = (factor) => Number(factor.toPrecision(2)).toLocaleString("en");
  return stretch > 1
    ? `Heights are stretched ${times(stretch)} times.`
    : `Heights are shrunk ${times(1 / stretch)} times.`;
}

export function showSurface(xs, ys, zs) {
  const [canvas, caption, slider] = ["canvas", "output", "input"].map((tag) => byId("surface").querySelector(tag));
  const grid = gridOf(xs, ys, zs);
  const palette = new Palette(zs);
  const { width, height } = canvas;
  const [across, down, tall] = [xs, ys, zs].map(({ range }) => range[1] - range[0]);
  const toScale = xs.unit === "mm" ? 1 / A_MILLIMETRE[zs.unit] : 0;
  const usualLift = Math.max((RELIEF * Math.max(across, down)) / (tall || 1), toScale);
  let turn = -0.35;
  let tilt = 0.95;

  function draw() {
    const lift = usualLift * 10 ** Number(slider.value);
    const points = project(grid, { turn, tilt, lift }, width, height);
    const picture = {
      width,
      depths: new Float32Array(width * height).fill(-Infinity),
      colours: new Array(width * height),
    };
    for (let cell = 0, below = grid.columns; below + 1 < points.length; cell++, below++) {
      if ((cell + 1) % grid.columns === 0) continue;
      const colour = palette.colour(zs.whole.values[cell]);
      fillTriangle(picture, points[cell], points[cell + 1], points[below], colour);
      fillTriangle(
        picture,
        points[below + 1],
        points[below],
        points[cell + 1],
        palette.colour(zs.whole.values[below + 1]),
      );
    }
    paint(canvas, width, height, (dot) => picture.colours[dot]);
    const size = `${zs.title}, over about ${short(across)} by ${short(down)} ${xs.unit}.`;
    caption.value = [
      size,
      stretchNote(toScale && lift / toScale),
      zs.thinning(),
      data.hasStrays ? "Small islands are left out." : "",
    ].join(" ");
  }

  function turnBy([right, downward]) {
    turn += right * RADIANS_A_DOT;
    tilt = clamp(tilt - downward * RADIANS_A_DOT, 0, Math.PI / 2);
    draw();
  }

  listenToPointers(canvas, { drag: (_, from, to) => turnBy([to.clientX - from.clientX, to.clientY - from.clientY]) });
  listenToKeys(canvas, (move) => turnBy(move.map((way) => 20 * way)));
  byId("surface")
    .querySelector(".legend")
    .append(...palette.legend(`Colours in ${zs.unit}.`, { gaps: false }));
  slider.addEventListener("input", draw);
  draw();
}
