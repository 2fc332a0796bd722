import type { Tensors, WholeFinding } from "./api/types";
import { toNumber } from "./format";

export interface Element {
  position: number;
  expected: number;
  actual: number;
  difference: number;
}

export function elementsOf({ expected, actual }: Tensors): Element[] {
  return actual.map((real, position) => {
    const pair = { expected: toNumber(expected[position] ?? "nan"), actual: toNumber(real) };
    const gap = Object.is(pair.expected, pair.actual) ? 0 : Math.abs(pair.expected - pair.actual);
    return { position, ...pair, difference: Number.isNaN(gap) ? Number.POSITIVE_INFINITY : gap };
  });
}

export const worstOf = (elements: Element[]): Element | undefined =>
  elements.reduce<Element | undefined>(
    (worst, next) => (worst && worst.difference >= next.difference ? worst : next),
    undefined,
  );

// A log prints few digits.
const LEAST_SHARE_OF_ERROR = 0.5;

/** A log often prints only a tensor's first elements, which need not be the ones that failed. */
export function lacksTheWorst({ tensors, error }: WholeFinding): boolean {
  if (!tensors || error?.metric !== "absolute") return false;
  return (worstOf(elementsOf(tensors))?.difference ?? 0) < LEAST_SHARE_OF_ERROR * toNumber(error.value);
}

/** "[2, 3]" for a position in row-major order. */
export function indexOf(position: number, shape: number[]): string {
  const strideAfter = (axis: number): number => shape.slice(axis + 1).reduce((a, b) => a * b, 1);
  const index = shape.map((size, axis) => Math.floor(position / strideAfter(axis)) % size);
  return `[${shape.length ? index.join(", ") : position}]`;
}
