import type { JSX } from "preact";
import { link, useAddress } from "../../address";
import { write } from "../../api/client";
import { useGet } from "../../api/hooks";
import type { Reply } from "../../api/types";
import { joined } from "../../format";
import { Ask } from "../../parts/forms";
import { When } from "../../parts/labels";
import { Card } from "../../parts/page";
import { Empty, Listing, PAGE_SIZE } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { may } from "../../session";

const COLUMNS: Column<Reply<"retirements">["items"][number]>[] = [
  {
    title: "Job",
    kind: "main",
    cell: ({ workflow, job, variant, cap, onednn, reason }) => (
      <>
        <strong>{joined([workflow, job || "No name", variant, cap, onednn === false && "no oneDNN"])}</strong>
        <p class="muted">{reason}</p>
      </>
    ),
  },
  { title: "Still required on", cell: ({ except_on }) => except_on },
  { title: "Retired", cell: ({ created }) => <When time={created} /> },
  {
    title: "State",
    kind: "action",
    cell: ({ id, job }) =>
      may("admin") && (
        <Ask
          key={id}
          button="Require again"
          title={`Require ${job} again?`}
          submit="Require it"
          onSubmit={() => write("delete", "retirements/{id}", { id })}
        >
          <p class="muted">Commits will wait for it.</p>
        </Ask>
      ),
  },
];

export function Retirements(): JSX.Element {
  const retirements = useGet("retirements", { cursor: useAddress().query.cursor, limit: PAGE_SIZE });
  const empty = (
    <Empty title="No job is retired">
      When a commit waits for a job that is gone, retire it under <a href={link("release")}>Release</a>.
    </Empty>
  );
  return (
    <Card title="Retired jobs" note="The gate does not wait for these.">
      <Listing query={retirements} noun="retired job" empty={empty}>
        {(items) => <Table rows={items} columns={COLUMNS} />}
      </Listing>
    </Card>
  );
}
