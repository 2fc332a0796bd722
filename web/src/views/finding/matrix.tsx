import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { link } from "../../address";
import type { Cell, Isa } from "../../api/types";
import { backendOf, byHost, inOrder, lettersOf } from "../../cells";
import { distinct } from "../../lists";
import { ISAS } from "../../words";
import { CellButton, CellDetails } from "./cell";

interface LevelProps {
  isa: Isa;
  /** For each column, where the level has one. */
  cells: (Cell | undefined)[];
  letters: Map<string, string>;
  standIn: boolean;
}

/** One ISA level on one host, and under it the details of the cell that is open. */
function Level({ isa, cells, letters, standIn }: LevelProps): JSX.Element {
  const [openColumn, setOpenColumn] = useState(-1);
  const opened = cells[openColumn];
  return (
    <>
      <tr>
        <th scope="row">{ISAS[isa]}</th>
        {cells.map((cell, column) => (
          <td key={column}>
            {cell && (
              <CellButton
                cell={cell}
                letter={letters.get(cell.bits)}
                standIn={standIn}
                open={cell === opened}
                toggle={() => setOpenColumn(cell === opened ? -1 : column)}
              />
            )}
          </td>
        ))}
      </tr>
      {opened && (
        <tr>
          <td />
          <td colSpan={cells.length}>
            <CellDetails cell={opened} />
          </td>
        </tr>
      )}
    </>
  );
}

const levelsOf = (cells: Cell[]): Isa[] => distinct(inOrder(cells).map(({ isa }) => isa));

function Grid({ cells, ...marking }: { cells: Cell[] } & Pick<LevelProps, "letters" | "standIn">): JSX.Element {
  const columns = distinct(cells.map((cell) => backendOf(cell, cells))).sort();
  const rowOf = (hosted: Cell[], isa: Isa): (Cell | undefined)[] =>
    columns.map((column) => hosted.find((cell) => cell.isa === isa && backendOf(cell, cells) === column));
  return (
    <div class="matrix-frame">
      <table class="matrix" style={{ "--columns": columns.length }}>
        <thead>
          <tr>
            {["ISA level", ...columns].map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        {byHost(cells).map(([host, hosted]) => (
          <tbody key={host}>
            {host && (
              <tr>
                <th class="host" scope="rowgroup" colSpan={columns.length + 1}>
                  {host}
                </th>
              </tr>
            )}
            {levelsOf(hosted).map((isa) => (
              <Level key={isa} isa={isa} cells={rowOf(hosted, isa)} {...marking} />
            ))}
          </tbody>
        ))}
      </table>
    </div>
  );
}

export function Matrix({ cells, standIn }: { cells: Cell[]; standIn: boolean }): JSX.Element {
  const run = levelsOf(cells.filter(({ status }) => status !== "unavailable"));
  const missing = levelsOf(cells).filter((isa) => !run.includes(isa));
  const letters = lettersOf(inOrder(cells));
  return (
    <div class="padded stack tight">
      {standIn && (
        <p class="muted">
          These are opflake's kernels on made-up inputs. They show what rounding can do, and do not clear yours.
        </p>
      )}
      {run.length > 0 && (
        <Grid cells={cells.filter(({ isa }) => run.includes(isa))} letters={letters} standIn={standIn} />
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
