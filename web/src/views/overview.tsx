import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { link, useAddress } from "../address";
import { useGet } from "../api/hooks";
import type { Commit } from "../api/types";
import { plural, whole } from "../format";
import { Choice } from "../parts/filters";
import { anyPending, FindingList } from "../parts/finding_list";
import { GateBanner, isUnsettled } from "../parts/gate_banner";
import { CommitLink, When } from "../parts/labels";
import { Card, View } from "../parts/page";
import { QueueNotice } from "../parts/queue";
import { Empty, Listing, Loaded } from "../parts/states";
import { ClassTrend } from "../plots/class_trend";
import { useStore } from "../store";
import { drafts } from "../uploads";
import { UploadWays } from "./upload";

const TREND_COMMITS = 30;
const LISTED_COMMITS = 6;
const ATTENTION_PAGE = 10;

function LatestGate({ commit }: { commit: string }): JSX.Element {
  const gate = useGet("gate", { commit, limit: 1 }, isUnsettled);
  const why = (
    <a class="button" href={link("release", { commit })}>
      See the gate
    </a>
  );
  return <Loaded query={gate}>{(data) => <GateBanner gate={data} actions={why} />}</Loaded>;
}

function Attention(): JSX.Element {
  const { cursor } = useAddress().query;
  const attention = useGet("attention", { limit: ATTENTION_PAGE, cursor }, anyPending);
  const empty = (
    <Empty title="Nothing is failing now">
      Past failures are under <a href={link("findings")}>Findings</a>.
    </Empty>
  );
  return (
    <Card title="Needs attention" note="Tests that are failing now, on any branch. New ones come first.">
      <Listing query={attention} empty={empty}>
        {(items) => <FindingList findings={items} tag={(item) => item.new && <span class="tag new">New</span>} />}
      </Listing>
    </Card>
  );
}

const RecentCommits = ({ commits }: { commits: Commit[] }): JSX.Element => (
  <Card title="Latest commits">
    <ul class="lines">
      {commits.slice(0, LISTED_COMMITS).map(({ commit, branch, started, counts }) => (
        <li key={commit + started}>
          <div>
            {commit ? <CommitLink commit={commit} /> : <span>No commit</span>}
            <p class="meta">
              {branch && <span>{branch}</span>}
              <When time={started} />
            </p>
          </div>
          <p class="number">
            {counts.failed ? <strong>{whole(counts.failed)} failed</strong> : "None failed"}
            <span class="meta">of {whole(counts.total)}</span>
          </p>
        </li>
      ))}
    </ul>
  </Card>
);

export function Overview(): JSX.Element {
  const { project, query } = useAddress();
  const { branch } = query;
  const commits = useGet("commits", { limit: TREND_COMMITS, branch });
  const hasRuns = commits.data?.items.length !== 0 || Boolean(branch) || commits.stale;
  // A first run from elsewhere must not take the form away from someone who is filling it in.
  const showedForm = useRef(false);
  const isPasting = Boolean(useStore(drafts)[project]);
  showedForm.current = !hasRuns || (showedForm.current && isPasting);
  if (showedForm.current) {
    return (
      <View title="Send your first run" note="This project has no runs yet. One failing log is enough for a verdict.">
        <UploadWays />
      </View>
    );
  }
  if (commits.error && !commits.data) return <Loaded query={commits}>{() => null}</Loaded>;
  const items = commits.data?.items ?? [];
  const latest = items.find(({ commit }) => commit);
  const branches = Object.fromEntries(items.filter((item) => item.branch).map((item) => [item.branch, item.branch]));
  return (
    <View title="Overview" actions={<Choice name="branch" label="Branch" unset="All branches" options={branches} />}>
      <div class="stack">
        <QueueNotice />
        {latest && <LatestGate commit={latest.commit} />}
        <div class="columns">
          <Attention />
          <Loaded query={commits}>
            {() => (
              <div class="stack">
                <Card
                  title="Findings by cause"
                  note={`Over the latest ${plural(items.length, "commit")}, oldest first.`}
                >
                  <ClassTrend commits={[...items].reverse()} branch={branch} />
                </Card>
                <RecentCommits commits={items} />
              </div>
            )}
          </Loaded>
        </div>
      </div>
    </View>
  );
}
