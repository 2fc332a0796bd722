import { scaleLog } from "d3-scale";

export interface LogAxis {
  /** In percent of the plot. Zero and non-finite values, which a log scale has no place for, get one at each end. */
  at: (value: number) => number;
  ticks: number[];
}

const END = 3;
const SLOT = 12;

export function logAxis(values: number[], mostTicks: number): LogAxis {
  const ordinary = values.filter((value) => value > 0 && Number.isFinite(value));
  const hasZero = values.some((value) => value <= 0);
  const hasInfinity = values.some((value) => !Number.isFinite(value));
  const powers = ordinary.length ? ordinary.map(Math.log10) : [0];
  const least = Math.floor(powers.reduce((a, b) => Math.min(a, b)) - 0.15);
  // Beside zero, the scale reaches down far enough not to pass for a linear one.
  const low = Math.max(-307, hasZero ? least - 2 : least);
  const high = Math.min(308, Math.max(low + 1, Math.ceil(powers.reduce((a, b) => Math.max(a, b)) + 0.05)));
  const decade = (power: number): number => Number(`1e${power}`);
  const scale = scaleLog(
    [decade(low), decade(high)],
    [END + (hasZero ? SLOT : 0), 100 - END - (hasInfinity ? SLOT : 0)],
  ).clamp(true);
  const step = Math.ceil((high - low) / (mostTicks - 1));
  const decades = Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, count) => decade(low + count * step));
  return {
    at: (value) => (!Number.isFinite(value) ? 100 - END : value <= 0 ? END : scale(value)),
    ticks: [...(hasZero ? [0] : []), ...decades, ...(hasInfinity ? [Number.POSITIVE_INFINITY] : [])],
  };
}

export function tickLabel(tick: number): string {
  if (tick === Number.POSITIVE_INFINITY) return "∞";
  return tick === 0 || (tick >= 0.01 && tick <= 1000) ? String(tick) : tick.toExponential().replace("+", "");
}

/** The `y` of a value, in a plot that rises. */
export const upward =
  (axis: LogAxis) =>
  (value: number): string =>
    `${100 - axis.at(value)}%`;
