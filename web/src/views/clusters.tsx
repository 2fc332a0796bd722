import type { JSX } from "preact";
import { link, useAddress } from "../address";
import { useGet } from "../api/hooks";
import type { Reply } from "../api/types";
import { joined, plural, whole } from "../format";
import { CsvExport } from "../parts/exports";
import { Chips, Choice, Filters } from "../parts/filters";
import { TestName, VerdictLabel } from "../parts/labels";
import { View } from "../parts/page";
import { Empty, Listing, PAGE_SIZE } from "../parts/states";
import { Meter } from "../parts/table";
import { ISAS } from "../words";

const SPANS = { 1: "Latest commit", 5: "Latest 5 commits", 20: "Latest 20 commits", 100: "Latest 100 commits" };

type Cluster = Reply<"clusters">["items"][number];

function ClusterEntry({ cluster, most, commits }: { cluster: Cluster; most: number; commits?: number }): JSX.Element {
  const { commit, branch } = useAddress().query;
  const isa = cluster.ran_at;
  const scope = commit ? { commit } : { branch, recent: commits };
  const members = link("findings", { cluster: cluster.cluster, ran_at: isa ?? "unknown", ...scope });
  return (
    <li>
      <VerdictLabel verdict={cluster.verdict} />
      <div>
        <p class="entry-title">
          <a class="name" href={members}>
            <TestName test={cluster.test} />
          </a>
          {cluster.tests > 1 && <span class="muted">and {plural(cluster.tests - 1, "other test")}</span>}
          {isa && <span class="tag">{ISAS[isa]}</span>}
        </p>
        <p class="entry-text">{cluster.verdict.summary}</p>
        <p class="meta">{joined([cluster.op, cluster.dtype])}</p>
      </div>
      <p class="tally">
        <strong>{whole(cluster.failures)}</strong>{" "}
        <span class="muted">{cluster.failures > 1 ? "failures" : "failure"}</span>
        <Meter share={cluster.failures / most} />
      </p>
    </li>
  );
}

export function Clusters(): JSX.Element {
  const { query } = useAddress();
  const params = { limit: PAGE_SIZE, ...query };
  const clusters = useGet("clusters", params);
  return (
    <View
      title="Clusters"
      note="Failures that look alike at one ISA level, the largest group first. One fix may end a whole group."
      actions={<CsvExport route="clusters" params={params} />}
    >
      <Filters>
        <Choice name="recent" label="Commits" unset="Recent commits" options={SPANS} />
        <Chips names={["commit", "branch"]} />
      </Filters>
      <div class="card">
        <Listing
          query={clusters}
          noun="cluster"
          empty={<Empty title="No failures in these commits">Choose more commits above.</Empty>}
        >
          {(items) => (
            <ul class="entries">
              {items.map((cluster) => (
                <ClusterEntry
                  key={cluster.id}
                  cluster={cluster}
                  most={items[0]?.failures ?? 1}
                  commits={clusters.data?.commits}
                />
              ))}
            </ul>
          )}
        </Listing>
      </div>
    </View>
  );
}
