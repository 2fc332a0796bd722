import type { JSX } from "preact";
import type { Cell, Finding, Real } from "../api/types";
import { backendOf, byHost, overBound } from "../cells";
import { figure, joined, toNumber } from "../format";
import { distinct } from "../lists";
import { ISAS } from "../words";
import { type LogAxis, logAxis, tickLabel } from "./log_axis";
import { Key, Mark, MarkKey, type MarkKind } from "./marks";

interface ErrorRow {
  /** On the first row of each host, where there are several. */
  host?: string;
  name: string;
  detail: string;
  error: number;
  bound?: number;
  envelope?: number;
  kind: MarkKind;
}

const METRICS: Record<string, string> = {
  figure: "the test's figure",
  floor: "must stay above",
  "error-over-bound": "error over bound",
};

const KINDS: Record<MarkKind, string> = { failed: "Fails", passed: "Passes", neutral: "Stand-in" };

const optional = (real: Real | null | undefined): number | undefined => (real == null ? undefined : toNumber(real));

/**
 * Bounds and envelopes differ by element, so one line across all rows could put a failing error on its good side.
 * Each row's limit is placed by the row's own worst ratio instead.
 */
function limitOf(error: number, over: Real | null, otherwise?: number): number | undefined {
  if (over === null) return undefined;
  const limit = error / toNumber(over);
  return Number.isNaN(limit) ? otherwise : limit;
}

export function errorRows(finding: Finding): ErrorRow[] {
  const { error, envelope, cells, verdict } = finding;
  const standIn = finding.cells_from === "surrogate";
  const passed = standIn ? "neutral" : "passed";
  const reported: ErrorRow | null = error && {
    name: "This finding",
    detail: error.metric === "absolute" ? "" : (METRICS[error.metric] ?? error.metric),
    error: toNumber(error.value),
    bound: optional(error.bound),
    envelope: optional(envelope),
    kind: verdict.class === "stable" ? "passed" : "failed",
  };
  const sameUnits = error?.metric === "absolute" ? reported : null;
  function rowOf(cell: Cell): ErrorRow {
    const value = toNumber(cell.error ?? 0);
    // An exact result and a bound of zero make both ratios equal, although the case has a tolerance.
    const exact = !standIn && (value === 0 || cell.over_bound === "inf");
    return {
      name: ISAS[cell.isa],
      detail: backendOf(cell, cells).replace("With ", "").replace("Without", "no"),
      error: value,
      bound: limitOf(value, exact ? cell.over_bound : overBound(cell), sameUnits?.bound),
      envelope: limitOf(value, cell.over_envelope, sameUnits?.envelope),
      kind: cell.status === "pass" ? passed : "failed",
    };
  }
  const replayed = byHost(cells).flatMap(([host, hosted]) =>
    hosted
      .filter((cell) => cell.error !== null)
      .map((cell, position) => ({ ...rowOf(cell), host: position === 0 ? host : "" })),
  );
  if (!reported) return replayed;
  // A stand-in's absolute errors have nothing to say about a figure in other units.
  return standIn && !sameUnits ? [reported] : [reported, ...replayed];
}

const describe = ({ error, bound, envelope }: ErrorRow): string =>
  joined([
    `Error ${figure(error)}`,
    bound !== undefined && `bound ${figure(bound)}`,
    envelope !== undefined && `rounding up to ${figure(envelope)}`,
  ]);

function Row({ row, axis }: { row: ErrorRow; axis: LogAxis }): JSX.Element {
  const at = (value: number): string => `${axis.at(value)}%`;
  return (
    <div>
      {row.host && <p class="host">{row.host}</p>}
      <span>
        <strong>{row.name}</strong> <span class="muted">{row.detail}</span>
      </span>
      <svg role="img">
        <title>{describe(row)}</title>
        {!!row.envelope && <rect class="envelope" y="18%" width={at(row.envelope)} height="64%" />}
        {axis.ticks.map((tick) => (
          <line key={tick} class="rule" x1={at(tick)} x2={at(tick)} y2="100%" />
        ))}
        {row.bound !== undefined && <line class="bound" x1={at(row.bound)} x2={at(row.bound)} y1="8%" y2="92%" />}
        <Mark x={at(row.error)} y="50%" kind={row.kind} />
      </svg>
      <span class="number">{figure(row.error)}</span>
    </div>
  );
}

export function ErrorPlot({ rows }: { rows: ErrorRow[] }): JSX.Element {
  const values = rows.flatMap(({ error, bound, envelope }) => [error, bound ?? [], envelope ?? []].flat());
  const axis = logAxis(values, 5);
  const { error = 0, bound, envelope } = rows[0] ?? {};
  const failsElsewhere = rows[0]?.kind === "failed" && !rows[0].detail && bound !== undefined && error <= bound;
  return (
    <div class="padded stack tight">
      <div class="error-plot">
        {rows.map((row, position) => (
          <Row key={position} row={row} axis={axis} />
        ))}
        <div class="axis" aria-hidden="true">
          <span />
          <svg aria-hidden="true">
            {axis.ticks.map((tick) => (
              <text key={tick} x={`${axis.at(tick)}%`} y={16} text-anchor="middle">
                {tickLabel(tick)}
              </text>
            ))}
          </svg>
        </div>
      </div>
      <p class="legend">
        {distinct(rows.map(({ kind }) => kind)).map((kind) => (
          <MarkKey key={kind} name={KINDS[kind]} kind={kind} />
        ))}
        {rows.some((row) => row.bound !== undefined) && (
          <Key name={bound === undefined ? "Bound" : `Bound, ${figure(bound)}`}>
            <line class="bound" x1="50%" x2="50%" y2="100%" />
          </Key>
        )}
        {rows.some((row) => row.envelope) && (
          <Key name={`What rounding can do${envelope === undefined ? "" : `, ${figure(envelope)}`}`}>
            <rect class="envelope" y="15%" width="100%" height="70%" />
          </Key>
        )}
      </p>
      {failsElsewhere && (
        <p class="footnotes">
          The bound grows with an element's size. The greatest error is within its own, and a smaller element fails.
        </p>
      )}
    </div>
  );
}
