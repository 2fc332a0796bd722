// How the cells of a replay are ordered and named, in the grid and in the plot.
import type { Cell, Real } from "./api/types";
import { distinct, keysOf } from "./lists";
import { BACKENDS, ISAS } from "./words";

const several = (values: string[]): boolean => distinct(values.filter(Boolean)).length > 1;

export const inOrder = (cells: Cell[]): Cell[] =>
  keysOf(ISAS).flatMap((isa) =>
    keysOf(BACKENDS).flatMap((backend) => cells.filter((cell) => cell.isa === isa && cell.backend === backend)),
  );

/** The host with the lowest level comes first. A lone host needs no name, and has an empty one. */
export function byHost(cells: Cell[]): [host: string, cells: Cell[]][] {
  const named = several(cells.map(({ host }) => host));
  return [...Map.groupBy(inOrder(cells), ({ host }) => (named ? host : ""))];
}

/** With its oneDNN version, where the cells have several. */
export function backendOf({ backend, onednn_version }: Cell, cells: Cell[]): string {
  const versioned = backend === "onednn" && several(cells.map((cell) => cell.onednn_version));
  return versioned ? `${BACKENDS[backend]} ${onednn_version}` : BACKENDS[backend];
}

/** A letter for each output that more than one cell gave. */
export function lettersOf(cells: Cell[]): Map<string, string> {
  const outputs = cells.map(({ bits }) => bits).filter(Boolean);
  const shared = distinct(outputs.filter((bits, position) => outputs.lastIndexOf(bits) > position));
  return new Map(shared.map((bits, position) => [bits, (position + 10).toString(36).toUpperCase()]));
}

/** A case without a tolerance is judged by rounding alone, and its cells give that one ratio twice. */
export const overBound = ({ over_bound, over_envelope }: Cell): Real | null =>
  over_bound === over_envelope ? null : over_bound;
