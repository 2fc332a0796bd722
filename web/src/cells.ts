// How the cells of a replay are ordered and named, in the grid and in the plot.
import type { Cell } from "./api/types";
import { joined } from "./format";
import { BACKENDS, ISAS, keysOf } from "./words";

export const distinct = <T>(values: T[]): T[] => [...new Set(values)];

/** Hosts and oneDNN versions are named only where there are several. */
export function placesOf(cells: Cell[]): (cell: Cell) => { row: string; column: string } {
  const several = (values: string[]): boolean => distinct(values.filter(Boolean)).length > 1;
  const hosts = several(cells.map(({ host }) => host));
  const versions = several(cells.map(({ onednn_version }) => onednn_version));
  return ({ isa, host, backend, onednn_version }) => ({
    row: joined([ISAS[isa], hosts && host]),
    column: `${BACKENDS[backend]} ${versions && backend === "onednn" ? onednn_version : ""}`.trim(),
  });
}

export const inOrder = (cells: Cell[]): Cell[] =>
  keysOf(ISAS).flatMap((isa) =>
    keysOf(BACKENDS).flatMap((backend) => cells.filter((cell) => cell.isa === isa && cell.backend === backend)),
  );

/** A letter for each output that more than one cell gave. */
export function lettersOf(cells: Cell[]): Map<string, string> {
  const outputs = cells.map(({ bits }) => bits).filter(Boolean);
  const shared = distinct(outputs.filter((bits, position) => outputs.lastIndexOf(bits) > position));
  return new Map(shared.map((bits, position) => [bits, (position + 10).toString(36).toUpperCase()]));
}
