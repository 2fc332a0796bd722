// How the cells of a replay are ordered and named, in the grid and in the plot.
import type { Cell, Finding, Real } from "./api/types";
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

/** A case without a tolerance is judged by rounding alone, and its cells give that one ratio twice. */
export const overBound = ({ over_bound, over_envelope }: Cell): Real | null =>
  over_bound === over_envelope ? null : over_bound;

/** Whether the cells ran opflake's kernels on made-up inputs. The basis alone can't tell, as history outranks it. */
export function isStandIn({ cells, excerpt, verdict: { basis } }: Finding): boolean {
  const measured = cells.filter(({ over_envelope }) => over_envelope !== null);
  const fromLog = basis === "log" || (basis === "history" && excerpt !== "");
  return (
    basis === "surrogate" || (fromLog && measured.length > 0 && measured.every((cell) => overBound(cell) === null))
  );
}
