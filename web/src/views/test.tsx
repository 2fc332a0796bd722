import type { JSX } from "preact";
import { link, linkBack, useAddress } from "../address";
import { useCounted, useGet } from "../api/hooks";
import type { Finding, History, Test } from "../api/types";
import { attemptName, figure, joined, machineName, percent, plural, whole } from "../format";
import { Choice } from "../parts/filters";
import { anyPending } from "../parts/finding_list";
import { CommitLink, VerdictLabel, When } from "../parts/labels";
import { Banner, Card, Fact, View } from "../parts/page";
import { Empty, Listing, Loaded } from "../parts/states";
import { type Column, Table } from "../parts/table";
import { Evidence, VerdictBanner } from "../parts/verdict";
import { CommitGrid, changeOf, ErrorOverTime, MarginOverTime, setupName } from "../plots/history";
import { BisectionCard } from "./bisection";

const USUAL_COMMITS = 40;
const MOST_COMMITS_UNASKED = 200;
const COMMITS_BEFORE_CHANGE = 8;
// As for the tests that a sweep lists as close to failing.
const CLOSE_TO_BOUND = 0.5;
const SPANS = { 20: "Latest 20 commits", 100: "Latest 100 commits", 1000: "Latest 1,000 commits" };

const FINDING_COLUMNS: Column<Finding>[] = [
  {
    title: "Finding",
    kind: "main",
    cell: (finding) => (
      <>
        <a class="name" href={link(`findings/${finding.id}`)}>
          {joined([`Finding ${finding.id}`, attemptName(finding)])}
        </a>
        <p class="meta">{machineName(finding.machine)}</p>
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
function firstShown(history: History, asked: number): number {
  const { commits, failures } = history;
  if (asked > 0) return Math.max(0, commits.length - asked);
  const change = changeOf(history);
  const event = change >= 0 ? change : (failures.at(-1)?.commit ?? commits.length);
  const wanted = Math.min(commits.length - USUAL_COMMITS, event - COMMITS_BEFORE_CHANGE);
  return Math.max(0, commits.length - MOST_COMMITS_UNASKED, wanted);
}

function NoFailures({ history }: { history: History }): JSX.Element {
  const { commits, passes, margins, main_branch } = history;
  if (!commits.length) return <Banner tone="quiet" title="No recent results" note="No recent run has executed it." />;
  const passed = `It passed ${plural(passes.flat().length, "time")} in the latest ${plural(commits.length, "commit")}.`;
  const onMain = commits.findLastIndex(({ branch }) => branch === main_branch);
  const latest = margins.filter(({ commit }) => commit === (onMain < 0 ? commits.length - 1 : onMain));
  const [closest] = latest.sort((a, b) => b.margin - a.margin);
  if (!closest || closest.margin <= CLOSE_TO_BOUND) return <Banner tone="good" title="No failures" note={passed} />;
  const place = setupName(history, closest.setup);
  const note = `${passed} It now uses ${percent(closest.margin)} of its bound${place && ` (${place})`}.`;
  return <Banner tone="warn" title="No failures, but close to its bound" note={note} />;
}

function TestRecord({ history }: { history: History }): JSX.Element {
  const { summary, failures, margins, bisections } = history;
  const first = firstShown(history, Number(useAddress().query.span));
  const hasMargins = margins.some(({ commit }) => commit >= first);
  // The plot of margins has the failures too, but for those whose bound is not known.
  const hasOtherErrors = failures.some(
    ({ error, over_bound, commit }) => error !== null && commit >= first && (!hasMargins || over_bound === null),
  );
  const told = bisections.flatMap(({ conclusion }) => (conclusion ? [conclusion.summary, ...conclusion.evidence] : []));
  const evidence = summary.verdict?.evidence.filter((fact) => !told.some((text) => text && fact.endsWith(text)));
  return (
    <>
      {summary.verdict ? (
        <VerdictBanner verdict={summary.verdict}>
          <Course {...summary} />
        </VerdictBanner>
      ) : (
        <NoFailures history={history} />
      )}
      <Card
        title="Commits by machine"
        note="Oldest on the left. A failure links to its finding."
        actions={<Choice name="span" label="Commits shown" unset="Recent commits" options={SPANS} />}
      >
        <CommitGrid history={history} first={first} />
      </Card>
      {hasMargins && (
        <Card title="Margin over time" note="Its error as a multiple of its bound. Passes below a tenth are left out.">
          <MarginOverTime history={history} first={first} />
        </Card>
      )}
      {hasOtherErrors && (
        <Card title="Error over time" note="Each failure's error, on a log scale.">
          <ErrorOverTime history={history} first={first} />
        </Card>
      )}
      {bisections.map((bisection) => (
        <BisectionCard key={bisection.good + bisection.bad} {...bisection} />
      ))}
      {evidence && <Evidence facts={evidence} />}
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
