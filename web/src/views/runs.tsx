import type { JSX } from "preact";
import { link, linkBack, navigate, useAddress } from "../address";
import { write } from "../api/client";
import { useCounted, useGet } from "../api/hooks";
import type { Run } from "../api/types";
import { attemptName, joined, machineName, plural, sentence, whole } from "../format";
import { CsvExport } from "../parts/exports";
import { Chips, Choice, Filters, NoneFound } from "../parts/filters";
import { anyPending, FindingList } from "../parts/finding_list";
import { Ask } from "../parts/forms";
import { Icon } from "../parts/icon";
import { Badge, CiLink, CommitLink, When, Working } from "../parts/labels";
import { Card, Fact, Facts, View } from "../parts/page";
import { Empty, Listing, Loaded, PAGE_SIZE } from "../parts/states";
import { type Column, Table } from "../parts/table";
import { may } from "../session";
import { ISAS } from "../words";

const STATES = { begun: "Not reported yet", refused: "Report refused" };

function Outcome({ counts, state, complete, dismissed }: Run): JSX.Element {
  if (counts.failed)
    return <Badge tone="bad" name={`${whole(counts.failed)} failed${complete ? "" : ", incomplete"}`} />;
  if (dismissed) return <Badge tone="quiet" name="Dismissed" />;
  if (state === "begun") return <Badge tone="warn" name={STATES.begun} />;
  if (!complete) return <Badge tone="bad" name={state === "refused" ? STATES.refused : "Incomplete"} />;
  return counts.total > counts.skipped ? <Badge tone="good" name="Passed" /> : <Badge tone="warn" name="None ran" />;
}

const runName = (run: Run): string => joined([`Run ${run.id}`, attemptName(run)]);

function DeleteRun({ run }: { run: Run }): JSX.Element {
  const remove = () => write("delete", "runs/{id}", { id: run.id }).then(() => navigate(link("runs")));
  return (
    <Ask button="Delete" title={`Delete run ${run.id}?`} submit="Delete it" onSubmit={remove}>
      <p class="muted">Its results and logs go for good, and the gate judges its commit without them.</p>
    </Ask>
  );
}

const COLUMNS: Column<Run>[] = [
  {
    title: "Run",
    kind: "main",
    cell: (run) => (
      <>
        <p class="entry-title">
          <a href={link(`runs/${run.id}`)}>{runName(run)}</a>
          {run.pending > 0 && <Working name="Replaying" />}
        </p>
        <p class="meta">{machineName(run.machine)}</p>
      </>
    ),
  },
  { title: "Result", cell: Outcome },
  { title: "Tests", kind: "number", cell: ({ counts }) => whole(counts.total) },
  { title: "Commit", cell: ({ commit }) => commit && <CommitLink commit={commit} /> },
  { title: "Branch", cell: ({ branch }) => branch && <a href={link("runs", { branch })}>{branch}</a> },
  { title: "Started", cell: ({ started }) => <When time={started} /> },
];

export function Runs(): JSX.Element {
  const { query } = useAddress();
  const runs = useCounted("runs", { limit: PAGE_SIZE, ...query }, ({ items }) =>
    items.some(({ pending }) => pending > 0),
  );
  const empty = (
    <NoneFound things="runs">
      <a href={link("upload")}>Upload a report or a log</a> to make the first.
    </NoneFound>
  );
  return (
    <View title="Runs" note="One for each upload." actions={<CsvExport route="runs" params={query} />}>
      <Filters>
        <Choice name="failed" label="Result" unset="Any result" options={{ true: "With failures" }} />
        <Choice name="state" label="Report" unset="Reported" options={STATES} />
        <Choice name="isa" label="ISA level" unset="Any ISA" options={ISAS} />
        <Choice name="sort" label="Order" unset="Newest first" options={{ oldest: "Oldest first" }} />
        <Chips names={["commit", "branch", "job"]} />
      </Filters>
      <div class="card">
        <Listing query={runs} empty={empty} noun="run">
          {(items) => <Table rows={items} columns={COLUMNS} />}
        </Listing>
      </div>
    </View>
  );
}

function RunDetails({ run }: { run: Run }): JSX.Element {
  const { cursor } = useAddress().query;
  const findings = useCounted("findings", { run: run.id, sort: "severity", limit: PAGE_SIZE, cursor }, anyPending);
  const { counts, machine } = run;
  return (
    <View
      title={runName(run)}
      above={<a href={linkBack("runs")}>Runs</a>}
      note={[<When key="started" time={run.started} />, <CiLink key="ci" url={run.url} />]}
      actions={may("admin") && <DeleteRun run={run} />}
    >
      <div class="stack">
        <div class="card">
          <Facts>
            <Fact
              title="Result"
              note={joined([
                `${plural(counts.total, "test")}, ${whole(counts.skipped)} skipped`,
                run.status !== null && `exit status ${run.status}`,
              ])}
            >
              <Outcome {...run} />
            </Fact>
            <Fact title="Commit" note={joined([run.branch, run.tag])}>
              {run.commit ? <CommitLink commit={run.commit} /> : "Not given"}
            </Fact>
            <Fact title="Machine" note={machineName({ ...machine, isa: null })}>
              {machine.isa ? ISAS[machine.isa] : "ISA level unknown"}
            </Fact>
            <Fact title="Replays">
              {run.pending ? <Working name={`${whole(run.pending)} to go`} /> : "None waiting"}
            </Fact>
          </Facts>
        </div>
        {run.rejected.map(({ file, reason }) => (
          <div key={file} class="notice warn">
            <Icon name="warn" />
            <p>
              <code>{file}</code> was not read. {sentence(reason)}
            </p>
          </div>
        ))}
        <Card title="Findings" note="The worst harm first.">
          <Listing
            query={findings}
            noun="finding"
            empty={<Empty title="No findings">What was read names no failure or retry.</Empty>}
          >
            {(items) => <FindingList findings={items} />}
          </Listing>
        </Card>
      </div>
    </View>
  );
}

export function RunView(): JSX.Element {
  const run = useGet("runs/{id}", { id: useAddress().item }, ({ pending }) => pending > 0);
  return <Loaded query={run}>{(data) => <RunDetails run={data} />}</Loaded>;
}
