import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { link, useAddress } from "../address";
import { useGet } from "../api/hooks";
import type { Commit } from "../api/types";
import { useBranch } from "../branches";
import { plural, whole } from "../format";
import { BranchChoice } from "../parts/branch_choice";
import { anyPending, FindingList } from "../parts/finding_list";
import { GateBanner, isUnsettled } from "../parts/gate_banner";
import { Badge, CommitLink, When } from "../parts/labels";
import { Card, View } from "../parts/page";
import { QueueNotice } from "../parts/queue";
import { Empty, Listing, Loaded } from "../parts/states";
import { ClassTrend } from "../plots/class_trend";
import { useStore } from "../store";
import { drafts } from "../uploads";
import { DECISIONS } from "../words";
import { UploadWays } from "./upload";

const TREND_COMMITS = 30;
const LISTED_COMMITS = 6;
const ATTENTION_PAGE = 10;

interface LatestGateProps {
  commit: string;
  /** For a branch. It leads to the gate that a pull request would get. */
  base?: string;
  onAnswer: () => void;
}

function LatestGate({ commit, base, onAnswer }: LatestGateProps): JSX.Element {
  const gate = useGet("gate", { commit, limit: 1 }, isUnsettled);
  useLayoutEffect(() => gate.data && onAnswer(), [gate.data]);
  const actions = (
    <>
      {base && (
        <a class="button" href={link("release", { commit, base })}>
          Compare with {base}
        </a>
      )}
      <a class="button" href={link("release", { commit })}>
        See the gate
      </a>
    </>
  );
  return <Loaded query={gate}>{(data) => <GateBanner gate={data} actions={actions} />}</Loaded>;
}

function Attention({ place }: { place: string }): JSX.Element {
  const { branch, cursor } = useAddress().query;
  const attention = useGet("attention", { limit: ATTENTION_PAGE, branch, cursor }, anyPending);
  const empty = (
    <Empty title={`No test is failing${place}`}>
      Past failures are under <a href={link("findings")}>Findings</a>.
    </Empty>
  );
  return (
    <Card title="Needs attention" note={`Tests that are failing now${place}, the worst first.`}>
      <Listing query={attention} empty={empty} noun="failing test">
        {(items) => <FindingList findings={items} tag={(item) => item.new && <span class="tag new">New</span>} />}
      </Listing>
    </Card>
  );
}

/** No failure is not yet a pass: a job may be missing, or a suite may have shrunk. */
function GateBadge({ commit }: { commit: string }): JSX.Element | null {
  const { data } = useGet("gate", { commit, limit: 0 });
  return data ? <Badge {...DECISIONS[data.decision]} /> : null;
}

const RecentCommits = ({ commits, withGates }: { commits: Commit[]; withGates: boolean }): JSX.Element => (
  <Card title="Latest commits">
    <ul class="lines">
      {commits.slice(0, LISTED_COMMITS).map(({ commit, tags, started, counts }) => (
        <li key={commit + started}>
          <div>
            <p class="entry-title">
              {commit ? <CommitLink commit={commit} /> : <span>No commit</span>}
              {commit && withGates && <GateBadge commit={commit} />}
            </p>
            <p class="meta">
              {tags.length > 0 && <span>{tags.join(", ")}</span>}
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
  const commits = useBranch(TREND_COMMITS);
  const main = commits.data?.main_branch;
  const branch = query.branch ?? main;
  const hasRuns = commits.data?.items.length !== 0 || Boolean(query.branch) || commits.stale;
  // The earlier commits' gates must not hold up the latest one's.
  const [answered, setAnswered] = useState(false);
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
  return (
    <View title="Overview" actions={<BranchChoice commits={commits.data} />}>
      <div class="stack">
        <QueueNotice />
        {latest && (
          <LatestGate
            commit={latest.commit}
            base={branch === main ? undefined : main}
            onAnswer={() => setAnswered(true)}
          />
        )}
        <div class="columns">
          <Attention place={branch ? ` on ${branch}` : ""} />
          <Loaded query={commits}>
            {() => (
              <div class="stack">
                <Card
                  title="Findings by cause"
                  note={`Over the latest ${plural(items.length, "commit")}, oldest first.`}
                >
                  <ClassTrend commits={[...items].reverse()} branch={branch} />
                </Card>
                <RecentCommits commits={items} withGates={answered} />
              </div>
            )}
          </Loaded>
        </div>
      </div>
    </View>
  );
}
