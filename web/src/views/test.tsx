import type { JSX } from "preact";
import { link, linkBack, useAddress } from "../address";
import { useCounted, useGet } from "../api/hooks";
import type { Finding, History, Test } from "../api/types";
import { figure, joined, machineName, percent, plural, whole } from "../format";
import { Choice } from "../parts/filters";
import { anyPending } from "../parts/finding_list";
import { CommitLink, VerdictLabel, When } from "../parts/labels";
import { Banner, Card, Fact, View } from "../parts/page";
import { Empty, Listing, Loaded } from "../parts/states";
import { type Column, Table } from "../parts/table";
import { Evidence, VerdictBanner } from "../parts/verdict";
import { CommitGrid, ErrorOverTime } from "../plots/history";

const USUAL_COMMITS = 40;
const MOST_COMMITS_UNASKED = 200;
const COMMITS_BEFORE_CHANGE = 8;
const SPANS = { 20: "Latest 20 commits", 100: "Latest 100 commits", 1000: "Latest 1,000 commits" };

const FINDING_COLUMNS: Column<Finding>[] = [
  {
    title: "Finding",
    kind: "main",
    cell: ({ id, job, variant, machine }) => (
      <>
        <a class="name" href={link(`findings/${id}`)}>
          {joined([`Finding ${id}`, job, variant])}
        </a>
        <p class="meta">{machineName(machine)}</p>
      </>
    ),
  },
  { title: "Verdict", cell: ({ verdict }) => <VerdictLabel verdict={verdict} /> },
  { title: "Error", kind: "number", cell: ({ error }) => error && figure(error.value) },
  { title: "Commit", cell: ({ commit }) => commit && <CommitLink commit={commit} /> },
  { title: "Started", cell: ({ started }) => <When time={started} /> },
];

function Course({ rate, first_bad_commit, suspects, fixed }: Test): JSX.Element {
  const failed = rate && `${whole(rate.failures)} of ${plural(rate.attempts, "attempt")}`;
  if (!first_bad_commit) {
    return (
      <Fact title="Failed" note={rate && `A rate of ${percent(rate.low)} to ${percent(rate.high)}, at 95% confidence.`}>
        {failed ?? "Too seldom to tell"}
      </Fact>
    );
  }
  const doubt = suspects.length > 1 && `One of ${suspects.length} suspects. `;
  return (
    <Fact title="First bad commit" note={[doubt, failed && `Failed ${failed}. `, fixed && "Fixed since."]}>
      <CommitLink commit={first_bad_commit} />
    </Fact>
  );
}

/** Unless asked for a span, the plots reach back to the change point, or else to the latest failure. */
function firstShown({ commits, summary, failures }: History, asked: number): number {
  if (asked > 0) return Math.max(0, commits.length - asked);
  const change = commits.findIndex(({ commit }) => commit === summary.first_bad_commit);
  const event = change >= 0 ? change : (failures.at(-1)?.commit ?? commits.length);
  const wanted = Math.min(commits.length - USUAL_COMMITS, event - COMMITS_BEFORE_CHANGE);
  return Math.max(0, commits.length - MOST_COMMITS_UNASKED, wanted);
}

function TestRecord({ history }: { history: History }): JSX.Element {
  const { summary, failures } = history;
  const first = firstShown(history, Number(useAddress().query.span));
  return (
    <>
      {summary.verdict ? (
        <VerdictBanner verdict={summary.verdict}>
          <Course {...summary} />
        </VerdictBanner>
      ) : (
        <Banner
          tone="good"
          title="No failures"
          note={`It passed ${plural(history.passes.flat().length, "time")} in the latest ${plural(history.commits.length, "commit")}.`}
        />
      )}
      <Card
        title="Commits by machine"
        note="Oldest on the left. A failure links to its finding."
        actions={<Choice name="span" label="Commits shown" unset="Recent commits" options={SPANS} />}
      >
        <CommitGrid history={history} first={first} />
      </Card>
      {failures.some(({ error, commit }) => error !== null && commit >= first) && (
        <Card title="Error over time" note="Each failure's error, on a log scale. A pass reports none.">
          <ErrorOverTime history={history} first={first} />
        </Card>
      )}
      {summary.verdict && <Evidence facts={summary.verdict.evidence} />}
    </>
  );
}

export function TestView(): JSX.Element {
  const { test = "", cursor } = useAddress().query;
  const history = useGet("history", { test });
  const findings = useCounted("findings", { test, cursor, limit: 10 }, anyPending);
  return (
    <View title={test || "Test"} above={<a href={linkBack("tests")}>Tests</a>}>
      <Loaded query={history}>
        {(data) => (
          <div class="stack">
            <TestRecord history={data} />
            <Card title="Findings">
              <Listing
                query={findings}
                noun="finding"
                empty={<Empty title="None">A failure of this test would be listed here.</Empty>}
              >
                {(items) => <Table rows={items} columns={FINDING_COLUMNS} />}
              </Listing>
            </Card>
          </div>
        )}
      </Loaded>
    </View>
  );
}
