import { scaleLog } from "d3-scale";
import type { JSX } from "preact";
import type { Cell } from "../../api/types";
import { overBound } from "../../cells";
import { figure, joined, plural, times, toNumber } from "../../format";
import { Details } from "../../parts/details";
import { Icon } from "../../parts/icon";
import { CELL_STATUSES, ISAS, type Status } from "../../words";

const DEEPEST_RATIO = 1000;
const tint = scaleLog([1, DEEPEST_RATIO], [9, 24]);
const RAN: Status = { name: "Ran", tone: "quiet" };

interface CellProps {
  cell: Cell;
  letter?: string;
  standIn: boolean;
  open: boolean;
  toggle: () => void;
}

/** The further an error is from its limit, on either side, the deeper the tint. */
function depthOf({ over_bound, over_envelope }: Cell): number {
  const ratio = toNumber(over_bound ?? over_envelope ?? 1);
  return tint(Number.isNaN(ratio) ? DEEPEST_RATIO : Math.min(DEEPEST_RATIO, Math.max(ratio, 1 / ratio)));
}

function measureOf(cell: Cell): string {
  const [over, limit] = overBound(cell) === null ? [cell.over_envelope, "rounding"] : [cell.over_bound, "bound"];
  if (cell.error === 0) return "exact";
  if (typeof over === "number") return `${times(over)} ${limit}`;
  return cell.error === null ? "" : `off by ${figure(cell.error)}`;
}

export function CellButton({ cell, letter, standIn, open, toggle }: CellProps): JSX.Element {
  // A stand-in's pass says nothing of the user's kernel, so it must not look like one.
  const { name, tone } = standIn && cell.status === "pass" ? RAN : CELL_STATUSES[cell.status];
  return (
    <button
      type="button"
      class={`cell ${tone}`}
      style={{ "--depth": `${depthOf(cell)}%` }}
      aria-expanded={open}
      onClick={toggle}
    >
      <span class="cell-status">
        <Icon name={tone} />
        <strong>{cell.status === "mixed" ? `Fails ${cell.failures}/${cell.trials}` : name}</strong>
      </span>
      <span class="cell-measure">{measureOf(cell)}</span>
      <span class="cell-foot">
        <span class="cell-kernel">{cell.kernel}</span>
        {letter && (
          <span class="bits">
            <span class="unseen">same bits as the others marked </span>
            {letter}
          </span>
        )}
      </span>
    </button>
  );
}

export function CellDetails({ cell }: { cell: Cell }): JSX.Element {
  const bound = overBound(cell);
  const details = {
    Kernel: cell.kernel,
    Trials: cell.trials > 0 && `${cell.failures} of ${plural(cell.trials, "trial")} failed`,
    Error:
      cell.error !== null &&
      joined([
        figure(cell.error),
        bound !== null && `${times(bound)} the bound`,
        cell.over_envelope !== null && `${times(cell.over_envelope)} what rounding can do`,
      ]),
    "Ran at": joined([cell.effective_isa && ISAS[cell.effective_isa], cell.method]),
    Host: joined([cell.host, cell.onednn_version && `oneDNN ${cell.onednn_version}`]),
    Bits: cell.bits,
    Detail: cell.detail,
  };
  return <Details details={details} />;
}
