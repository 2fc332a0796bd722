import type { JSX } from "preact";
import { link, linkBack, useAddress } from "../address";
import { useGet } from "../api/hooks";
import type { Run } from "../api/types";
import { joined, machineName, plural, sentence, whole } from "../format";
import { CsvExport } from "../parts/exports";
import { Chips, Choice, Filters, NoneFound } from "../parts/filters";
import { anyPending, FindingList } from "../parts/finding_list";
import { Icon } from "../parts/icon";
import { Badge, CiLink, CommitLink, When, Working } from "../parts/labels";
import { Card, Fact, Facts, View } from "../parts/page";
import { Empty, Listing, Loaded, PAGE_SIZE } from "../parts/states";
import { type Column, Table } from "../parts/table";
import { ISAS } from "../words";

function Outcome({ counts, rejected }: Run): JSX.Element {
  if (counts.failed) return <Badge tone="bad" name={`${whole(counts.failed)} failed`} />;
  if (rejected.length) return <Badge tone="warn" name="Partly read" />;
  return counts.total > counts.skipped ? <Badge tone="good" name="Passed" /> : <Badge tone="quiet" name="None ran" />;
}

const runName = ({ id, job, attempt }: Run): string =>
  joined([`Run ${id}`, job, (attempt ?? 1) > 1 && `attempt ${attempt}`]);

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
  const runs = useGet("runs", { limit: PAGE_SIZE, ...query }, ({ items }) => items.some(({ pending }) => pending > 0));
  const empty = (
    <NoneFound things="runs">
      <a href={link("upload")}>Upload a report or a log</a> to make the first.
    </NoneFound>
  );
  return (
    <View title="Runs" note="One for each upload." actions={<CsvExport route="runs" params={query} />}>
      <Filters>
        <Choice name="failed" label="Result" unset="Any result" options={{ true: "With failures" }} />
        <Choice name="isa" label="ISA level" unset="Any ISA" options={ISAS} />
        <Choice name="sort" label="Order" unset="Newest first" options={{ oldest: "Oldest first" }} />
        <Chips names={["commit", "branch", "job"]} />
      </Filters>
      <div class="card">
        <Listing query={runs} empty={empty}>
          {(items) => <Table rows={items} columns={COLUMNS} />}
        </Listing>
      </div>
    </View>
  );
}

function RunDetails({ run }: { run: Run }): JSX.Element {
  const { cursor } = useAddress().query;
  const findings = useGet("findings", { run: run.id, sort: "severity", limit: PAGE_SIZE, cursor }, anyPending);
  const { counts, machine } = run;
  return (
    <View
      title={runName(run)}
      above={<a href={linkBack("runs")}>Runs</a>}
      note={[<When key="started" time={run.started} />, <CiLink key="ci" url={run.url} />]}
    >
      <div class="stack">
        <div class="card">
          <Facts>
            <Fact title="Result" note={`${plural(counts.total, "test")}, ${whole(counts.skipped)} skipped`}>
              <Outcome {...run} />
            </Fact>
            <Fact title="Commit" note={joined([run.branch, run.tag])}>
              {run.commit ? <CommitLink commit={run.commit} /> : "Not given"}
            </Fact>
            <Fact title="Machine" note={joined([machineName({ ...machine, isa: null }), machine.cap])}>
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
          <Listing query={findings} empty={<Empty title="No findings">No test failed or needed a retry.</Empty>}>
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
