import { scaleLog } from "d3-scale";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { link } from "../../address";
import type { Cell, Finding } from "../../api/types";
import { distinct, inOrder, lettersOf, overBound, placesOf } from "../../cells";
import { figure, joined, plural, times, toNumber } from "../../format";
import { Icon } from "../../parts/icon";
import { Badge } from "../../parts/labels";
import { CELL_STATUSES, ISAS, type Status } from "../../words";

// The further an error is from the bound, on either side, the deeper the tint.
const tint = scaleLog([1, 1000], [9, 24]).clamp(true);
const RAN: Status = { name: "Ran", tone: "quiet" };

interface CellProps {
  cell: Cell;
  letter?: string;
  standIn: boolean;
  open: boolean;
  toggle: () => void;
}

function measureOf(cell: Cell): string {
  const [over, limit] = overBound(cell) === null ? [cell.over_envelope, "rounding"] : [cell.over_bound, "bound"];
  if (cell.error === 0) return "exact";
  if (typeof over === "number") return `${times(over)} ${limit}`;
  return cell.error === null ? "" : `off by ${figure(cell.error)}`;
}

function CellButton({ cell, letter, standIn, open, toggle }: CellProps): JSX.Element {
  // A stand-in's pass says nothing of the user's kernel, so it must not look like one.
  const { name, tone } = standIn && cell.status === "pass" ? RAN : CELL_STATUSES[cell.status];
  const over = cell.over_bound ?? cell.over_envelope;
  const ratio = over === null ? 1 : toNumber(over);
  const depth = tint(Number.isNaN(ratio) ? 1000 : Math.min(1000, Math.max(ratio, 1 / ratio)));

  return (
    <button
      type="button"
      class={`cell ${tone}`}
      style={{ "--depth": `${depth}%` }}
      aria-expanded={open}
      onClick={toggle}
    >
      <span class="cell-status">
        <Icon name={tone} />
        <strong>{cell.status === "mixed" ? `Fails ${cell.failures}/${cell.trials}` : name}</strong>
      </span>
      <span class="cell-measure">{measureOf(cell)}</span>
      <span class="cell-kernel">{cell.kernel}</span>
      {letter && (
        <span class="bits">
          <span class="unseen">same bits as the others marked </span>
          {letter}
        </span>
      )}
    </button>
  );
}

function CellDetails({ cell }: { cell: Cell }): JSX.Element {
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
  return (
    <dl class="details">
      {Object.entries(details).map(([name, text]) => text && [<dt key={name}>{name}</dt>, <dd key={text}>{text}</dd>])}
    </dl>
  );
}

export function Matrix({ cells, standIn }: { cells: Cell[]; standIn: boolean }): JSX.Element {
  const [open, setOpen] = useState("");
  const ordered = inOrder(cells);
  const missing = distinct(ordered.map(({ isa }) => isa)).filter((isa) =>
    cells.every((cell) => cell.isa !== isa || cell.status === "unavailable"),
  );
  const placeOf = placesOf(cells);
  const placed = ordered.filter(({ isa }) => !missing.includes(isa)).map((cell) => ({ cell, ...placeOf(cell) }));
  const columns = distinct(placed.map(({ column }) => column)).sort();
  const letters = lettersOf(ordered);
  return (
    <div class="padded stack tight">
      {standIn && (
        <p class="muted">
          These are opflake's kernels on made-up inputs. They show what rounding can do, and do not clear yours.
        </p>
      )}
      {placed.length > 0 && (
        <table class="matrix">
          <thead>
            <tr>
              <th scope="col">ISA level</th>
              {columns.map((column) => (
                <th key={column} scope="col">
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          {distinct(placed.map(({ row }) => row)).map((row) => {
            const here = placed.filter((place) => place.row === row);
            const opened = here.find(({ column }) => open === row + column);
            return (
              <tbody key={row}>
                <tr>
                  <th scope="row">{row}</th>
                  {columns.map((column) => {
                    const cell = here.find((place) => place.column === column)?.cell;
                    const isOpen = open === row + column;
                    const toggle = (): void => setOpen(isOpen ? "" : row + column);
                    return (
                      <td key={column}>
                        {cell && (
                          <CellButton
                            cell={cell}
                            letter={letters.get(cell.bits)}
                            standIn={standIn}
                            open={isOpen}
                            toggle={toggle}
                          />
                        )}
                      </td>
                    );
                  })}
                </tr>
                {opened && (
                  <tr>
                    <td />
                    <td colSpan={columns.length}>
                      <CellDetails cell={opened.cell} />
                    </td>
                  </tr>
                )}
              </tbody>
            );
          })}
        </table>
      )}
      <div class="footnotes">
        {letters.size > 0 && (
          <p>
            <span class="bits">A</span> Cells with the same letter gave the same bits.
          </p>
        )}
        {missing.length > 0 && (
          <p>
            <strong>Not run:</strong> {missing.map((isa) => ISAS[isa]).join(", ")}. No{" "}
            <a href={link("hardware")}>worker</a> could run {missing.length > 1 ? "them" : "it"}.
          </p>
        )}
      </div>
    </div>
  );
}

export const Experiments = ({ experiments }: Finding): JSX.Element => (
  <ul class="lines experiments">
    {experiments.map(({ varied, changes_outcome, changes_bits, detail }) => (
      <li key={varied + detail}>
        <div>
          <strong>Varying {varied.replace("-", " ")}</strong>
          <p class="muted">{detail}</p>
        </div>
        {changes_outcome || (changes_bits && varied !== "seeds") ? (
          <Badge
            tone={changes_outcome ? "bad" : "warn"}
            name={changes_outcome ? "Changes the outcome" : "Changes only the bits"}
          />
        ) : (
          <Badge tone="quiet" name="Same outcome" />
        )}
      </li>
    ))}
  </ul>
);
