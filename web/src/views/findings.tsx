import type { JSX } from "preact";
import { link, useAddress } from "../address";
import { useCounted } from "../api/hooks";
import { CsvExport } from "../parts/exports";
import { Chips, Choice, Filters, NoneFound, Search } from "../parts/filters";
import { anyPending, FindingList } from "../parts/finding_list";
import { View } from "../parts/page";
import { Listing, PAGE_SIZE } from "../parts/states";
import { CLASSES, ISAS, SEVERITIES } from "../words";

const ORDERS = {
  oldest: "Oldest first",
  severity: "Worst harm first",
  error: "Furthest past its bound first",
  test: "By name",
};

export function Findings(): JSX.Element {
  const { query } = useAddress();
  const findings = useCounted("findings", { limit: PAGE_SIZE, ...query }, anyPending);
  const empty = (
    <NoneFound things="findings">
      Each failure in a run becomes one. <a href={link("upload")}>Upload a run</a>.
    </NoneFound>
  );
  return (
    <View
      title="Findings"
      note="Every failure, with its verdict."
      actions={<CsvExport route="findings" params={query} />}
    >
      <Filters>
        <Search label="Search by test name" />
        <Choice name="class" label="Cause" unset="Any cause" options={CLASSES} />
        <Choice name="severity" label="Harm" unset="Any harm" options={SEVERITIES} />
        <Choice name="isa" label="ISA level" unset="Any ISA" options={ISAS} />
        <Choice name="sort" label="Order" unset="Newest first" options={ORDERS} />
        <Chips names={["commit", "branch", "job", "run", "test", "cluster", "ran_at", "recent"]} />
      </Filters>
      <div class="card">
        <Listing query={findings} empty={empty} noun="finding">
          {(items) => <FindingList findings={items} />}
        </Listing>
      </div>
    </View>
  );
}
