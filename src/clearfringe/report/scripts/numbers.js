export const TURN = 2 * Math.PI;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export const wrap = (angle) => angle - TURN * Math.round(angle / TURN);

/** A number to so many significant digits, with no zeros after the last. */
export const short = (value, digits = 3) => String(Number(value.toPrecision(digits)));

/** The least and the greatest value, without the NaNs. With none, the least is the greater. */
export function extent(values) {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

/** Without the NaNs, and undefined if nothing else is there. */
export function quantile(values, share) {
  const sorted = Float64Array.from(values).filter(Number.isFinite).sort();
  return sorted[Math.round(share * (sorted.length - 1))];
}
