import type { JSX } from "preact";
import { relink, useAddress } from "../address";
import { useGet } from "../api/hooks";
import { shortCommit, whole } from "../format";
import { keysOf } from "../lists";
import { CsvExport } from "../parts/exports";
import { Choice } from "../parts/filters";
import { FindingList } from "../parts/finding_list";
import { Badge } from "../parts/labels";
import { NotRunList } from "../parts/not_run_list";
import { Card } from "../parts/page";
import { Empty, Listing } from "../parts/states";
import { CHANGES, CLASSES, ISAS } from "../words";

export function Comparison({ head }: { head: string }): JSX.Element {
  const { query } = useAddress();
  const params = { head, base: query.base, change: query.change, class: query.class, isa: query.isa };
  const comparison = useGet("compare", { ...params, cursor: query.cursor, limit: 10 });
  const { data } = comparison;
  const actions = (
    <>
      <Choice name="class" label="Cause" unset="Any cause" options={CLASSES} />
      <Choice name="isa" label="ISA level" unset="Any ISA" options={ISAS} />
      <CsvExport route="compare" params={params} />
    </>
  );
  return (
    <Card
      title={data?.base ? `Changes since ${shortCommit(data.base)}` : "Changes"}
      note={
        data?.base === ""
          ? "There is no earlier commit, so every failure is new."
          : "For each test, variant and ISA level."
      }
      actions={actions}
    >
      {data && (
        <div class="tiles">
          {keysOf(CHANGES).map((change) => (
            <a
              key={change}
              href={relink({ change: change === query.change ? null : change })}
              aria-current={change === query.change}
            >
              <strong>{whole(data.counts[change] ?? 0)}</strong>
              <Badge {...CHANGES[change]} />
            </a>
          ))}
        </div>
      )}
      <Listing
        query={comparison}
        noun="change"
        empty={<Empty title="No such changes">Try other filters, or another base.</Empty>}
      >
        {(items) => (
          <>
            <FindingList
              findings={items.filter((item) => item.verdict !== null)}
              groupBy={({ change }) => change}
              tag={({ change }) => <span class={`tag ${change}`}>{CHANGES[change].name}</span>}
            />
            {items.some(({ verdict }) => !verdict) && <h3 class="padded">Ran at the base, and not here</h3>}
            <NotRunList tests={items.filter((item) => item.verdict === null)} />
          </>
        )}
      </Listing>
    </Card>
  );
}
