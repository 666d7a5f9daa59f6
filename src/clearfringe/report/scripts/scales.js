// A scale places a value at a share of an axis, from 0 to 1, and knows the round values to label.

const MOST_TICKS = 7;

export function linear(from, to, { mostTicks = MOST_TICKS, leastStep = 0 } = {}) {
  const rough = Math.max(Math.abs(to - from) / mostTicks, leastStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(Math.min(from, to) / step);
  const last = Math.floor(Math.max(from, to) / step);
  return {
    share: (value) => (value - from) / (to - from),
    value: (share) => from + share * (to - from),
    ticks: Array.from({ length: last - first + 1 || 0 }, (_, n) => (first + n) * step),
  };
}

/** Over these values, with a margin. */
export function linearOver([low, high], options) {
  const margin = 0.08 * (high - low || Math.abs(high) || 1);
  return linear(low - margin, high + margin, options);
}

export function logarithmicOver([low, high]) {
  const [from, to] = [low / 1.6, high * 1.6];
  const decades = Math.log10(to / from);
  const ticks = [];
  const factors = decades > 2.5 ? [1] : decades > 1 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  for (let power = Math.floor(Math.log10(from)); 10 ** power <= to; power++) {
    ticks.push(...factors.map((factor) => factor * 10 ** power));
  }
  return {
    share: (value) => Math.log10(value / from) / decades,
    ticks: ticks.filter((tick) => from <= tick && tick <= to),
  };
}
