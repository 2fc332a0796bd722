import type { JSX } from "preact";
import { link, useAddress } from "../../address";
import { useGet } from "../../api/hooks";
import type { Quarantine } from "../../api/types";
import { Choice } from "../../parts/filters";
import { Day, TestName } from "../../parts/labels";
import { Card } from "../../parts/page";
import { Empty, Listing, PAGE_SIZE } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { ISAS } from "../../words";
import { LiftButton } from "../finding/quarantine";

const COLUMNS: Column<Quarantine>[] = [
  {
    title: "Test",
    kind: "main",
    cell: ({ test, finding, reason }) => (
      <>
        <a class="name" href={link(`findings/${finding}`)}>
          <TestName test={test} />
        </a>
        <p class="muted">{reason}</p>
      </>
    ),
  },
  { title: "Owner", cell: ({ owner }) => owner },
  { title: "Covers", cell: ({ isa }) => (isa ? ISAS[isa] : "Every ISA") },
  { title: "Ends", cell: ({ expires, lifted }) => <Day time={lifted ?? expires} /> },
  {
    title: "State",
    kind: "action",
    cell: (quarantine) =>
      quarantine.lifted || Date.parse(quarantine.expires) < Date.now() ? (
        <span class="muted">{quarantine.lifted ? "Lifted" : "Expired"}</span>
      ) : (
        <LiftButton key={quarantine.id} quarantine={quarantine} />
      ),
  },
];

export function Quarantines(): JSX.Element {
  const { all, cursor } = useAddress().query;
  const quarantines = useGet("quarantines", { all, cursor, limit: PAGE_SIZE });
  const empty = (
    <Empty title="Nothing is quarantined">
      To excuse a known failure for a while, open its <a href={link("findings")}>finding</a> and choose Quarantine.
    </Empty>
  );
  return (
    <Card
      title="Quarantine"
      note="Known failures that the gate excuses until they expire."
      actions={<Choice name="all" label="State" unset="In force" options={{ true: "Ended ones too" }} />}
    >
      <Listing query={quarantines} noun="quarantine" empty={empty}>
        {(items) => <Table rows={items} columns={COLUMNS} />}
      </Listing>
    </Card>
  );
}
