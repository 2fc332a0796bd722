import type { ComponentChildren, JSX } from "preact";

export interface Column<Row> {
  title: string;
  /** `main` takes the spare width, and heads the row at phone width, where each row becomes a block. */
  kind?: "main" | "number" | "action";
  cell: (row: Row) => ComponentChildren;
}

export function Table<Row>({ rows, columns }: { rows: Row[]; columns: Column<Row>[] }): JSX.Element {
  return (
    <table class="rows">
      <thead>
        <tr>
          {columns.map(({ title, kind }) => (
            <th key={title} scope="col" class={kind}>
              <span class={kind === "action" ? "unseen" : undefined}>{title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row, position) => (
          <tr key={position}>
            {columns.map(({ title, kind, cell }) => (
              <td key={title} class={kind} data-title={title}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A share of the greatest value in its column. It repeats a figure beside it. */
export const Meter = ({ share }: { share: number }): JSX.Element => (
  <span class="meter" aria-hidden="true">
    <span style={{ width: share ? `max(2px, ${share * 100}%)` : "0" }} />
  </span>
);
