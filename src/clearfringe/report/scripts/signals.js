// Square maps of phase, each a flat array in reading order with NaN where nothing was measured.
import { TURN, quantile } from "./numbers.js";

const FORM_WIDTH = 4; // samples: the sigma of the Gaussian that parts form from detail

/** Along the rows and then down the columns, the complex value at n becomes Σ weight(n, m) · (the value at m). */
function transformed([real, imaginary], side, weight) {
  const weights = Array.from({ length: side * side }, (_, at) => weight(Math.floor(at / side), at % side));
  for (let pass = 0; pass < 2; pass++) {
    const sums = [real, imaginary].map(() => new Float64Array(side * side));
    for (let row = 0; row < side; row++) {
      for (let n = 0; n < side; n++) {
        for (let m = 0; m < side; m++) {
          const factor = weights[n * side + m];
          const from = row * side + m;
          const to = n * side + row;
          sums[0][to] += factor[0] * real[from] - factor[1] * imaginary[from];
          sums[1][to] += factor[0] * imaginary[from] + factor[1] * real[from];
        }
      }
    }
    [real, imaginary] = sums;
  }
  return [real, imaginary];
}

/** The Gaussian mean of the known values around each. The imaginary part carries the weights. */
function blurred(values, side) {
  const known = [values.map((value) => value || 0), values.map((value) => Number(!Number.isNaN(value)))];
  const [sums, weights] = transformed(known, side, (n, m) => [Math.exp(-(((n - m) / FORM_WIDTH) ** 2) / 2), 0]);
  return sums.map((sum, at) => sum / weights[at]);
}

/** An unwrapped phase less its typical slope and its smooth form. A cliff then disturbs only its neighbours. */
export function detailOf(phase, side) {
  const slope = (stride) =>
    quantile(
      phase.map((angle, at) => phase[at + stride] - angle),
      0.5,
    ) ?? 0;
  const [across, down] = [slope(1), slope(side)];
  let detail = phase.map((angle, at) => angle - across * (at % side) - down * Math.floor(at / side));
  // A blur leaves some of the curvature, and the next takes that out.
  for (let round = 0; round < 2; round++) {
    const form = blurred(detail, side);
    detail = detail.map((angle, at) => angle - form[at]);
  }
  return detail;
}

/** The power under a Hann window, in decibels of square radians, so that white noise lies at its variance. */
export function spectrumOf(detail, side) {
  const taper = (m) => Math.sin((Math.PI * (m + 0.5)) / side) ** 2 / Math.sqrt((3 * side) / 8);
  const wave = (n, m) => [Math.cos, Math.sin].map((part) => taper(m) * part((-TURN * (n - side / 2) * m) / side));
  const [real, imaginary] = transformed([detail.map((value) => value || 0), detail.map(() => 0)], side, wave);
  return real.map((part, at) => 10 * Math.log10(part ** 2 + imaginary[at] ** 2 + 1e-20));
}
