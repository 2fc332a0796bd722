import type { JSX } from "preact";
import { link } from "../address";
import { useGet } from "../api/hooks";
import type { Reply } from "../api/types";
import { cpuName, joined, levelsName, onednnName, percent, plural, whole } from "../format";
import { keysOf, sum } from "../lists";
import { Badge } from "../parts/labels";
import { Card, View } from "../parts/page";
import { isBusy } from "../parts/queue";
import { Empty, Loaded } from "../parts/states";
import { type Column, Meter, Table } from "../parts/table";
import { ISAS } from "../words";

type Tally = Reply<"hardware">["machines"][number];
type Workers = Reply<"/workers">;

const MOST_JOBS_NAMED = 4;

const jobsName = (jobs: string[]): string =>
  jobs.length > MOST_JOBS_NAMED ? plural(jobs.length, "job") : jobs.join(", ");
const resultsOf = ({ counts }: Tally): number => counts.total - counts.skipped;
const failureShare = (tally: Tally): number => tally.counts.failed / Math.max(1, resultsOf(tally));

function Machines({ machines }: { machines: Tally[] }): JSX.Element {
  if (!machines.length) {
    return (
      <Empty title="No runs yet">
        <a href={link("upload")}>Upload a run</a> to see where your tests ran.
      </Empty>
    );
  }
  const greatest = Math.max(...machines.map(failureShare)) || 1;
  const columns: Column<Tally>[] = [
    {
      title: "CPU",
      kind: "main",
      cell: ({ machine, jobs }) => (
        <>
          <strong>{cpuName(machine) || "Unknown CPU"}</strong>
          <p class="meta">{joined([onednnName(machine), machine.cap, jobsName(jobs)])}</p>
        </>
      ),
    },
    {
      title: "ISA level",
      cell: ({ machine: { isa } }) => (isa ? <a href={link("findings", { isa })}>{ISAS[isa]}</a> : "Unknown"),
    },
    { title: "Runs", kind: "number", cell: ({ runs }) => whole(runs) },
    { title: "Results", kind: "number", cell: (tally) => whole(resultsOf(tally)) },
    { title: "Failures", kind: "number", cell: ({ counts }) => whole(counts.failed) },
    {
      title: "Share of results",
      kind: "number",
      cell: (tally) =>
        resultsOf(tally) ? (
          <>
            {percent(failureShare(tally))}
            <Meter share={failureShare(tally) / greatest} />
          </>
        ) : (
          <Badge tone="warn" name="No test ran" />
        ),
    },
  ];
  const failures = sum(machines.map(({ counts }) => counts.failed));
  return (
    <>
      <Table rows={machines.toSorted((a, b) => failureShare(b) - failureShare(a))} columns={columns} />
      <div class="pager">
        <span class="total muted">
          {plural(failures, "failure")} in {plural(sum(machines.map(resultsOf)), "result")} of{" "}
          {plural(sum(machines.map(({ runs }) => runs)), "run")}
        </span>
      </div>
    </>
  );
}

const Coverage = ({ hardware, workers }: { hardware: Reply<"hardware">; workers?: Workers }): JSX.Element => (
  <ul class="levels">
    {keysOf(ISAS).map((isa) => {
      const machines = hardware.machines.filter(({ machine }) => machine.isa === isa);
      if (machines.length === 0 && !hardware.never_run.includes(isa)) return null;
      const idle = sum(machines.map(({ idle_runs }) => idle_runs));
      const runs = sum(machines.map(({ runs }) => runs)) - idle;
      const replayable = workers?.items.some(({ levels }) => levels.includes(isa));
      return (
        <li key={isa}>
          <strong>{ISAS[isa]}</strong>
          {hardware.never_run.includes(isa) ? (
            <Badge tone="warn" name={idle ? "No test ran" : "Never run"} />
          ) : (
            <Badge tone="good" name={plural(runs, "run")} />
          )}
          {idle > 0 && <span class="meta">{plural(idle, "run")} executed nothing</span>}
          <span class="meta">{workers && (replayable ? "A worker can replay it" : "No worker has it")}</span>
        </li>
      );
    })}
  </ul>
);

const WORKER_COLUMNS: Column<Workers["items"][number]>[] = [
  {
    title: "Worker",
    kind: "main",
    cell: ({ host, cpu, remote, runners }) => (
      <>
        <strong>{host}</strong> <span class="tag">{remote ? "Remote" : "Local"}</span>
        <p class="meta">{joined([cpu, runners.length > 0 && `reruns tests of ${runners.join(", ")}`])}</p>
      </>
    ),
  },
  { title: "ISA levels", cell: ({ levels }) => levelsName(levels) },
  { title: "oneDNN", cell: ({ onednn_versions }) => onednn_versions.join(", ") },
  { title: "Slots", kind: "number", cell: ({ slots }) => slots },
];

export function Hardware(): JSX.Element {
  const hardware = useGet("hardware");
  const workers = useGet("/workers", { limit: 1000 }, isBusy);
  const queue = workers.data && `${whole(workers.data.running)} running, ${whole(workers.data.queued)} in the queue.`;
  return (
    <View title="Hardware" note="Where your tests ran, where they never did, and what can replay them.">
      <div class="stack">
        <Loaded query={hardware}>
          {(data) => (
            <div class="stack">
              <Card title="ISA levels in CI" note="A level that CI never runs can hide a wrong result from it.">
                <Coverage hardware={data} workers={workers.data} />
              </Card>
              <Card title="Failures by CPU" note="Over the recent commits of every branch, the greatest share first.">
                <Machines machines={data.machines} />
              </Card>
            </div>
          )}
        </Loaded>
        <Card title="Probe workers" note={queue && `Replays: ${queue}`}>
          <Loaded query={workers}>
            {({ items }) =>
              items.length ? (
                <Table rows={items} columns={WORKER_COLUMNS} />
              ) : (
                <Empty title="No workers, so replays wait">
                  Start the daemon with <code>--workers 1</code> or more, or run <code>opflake worker</code> on another
                  host.
                </Empty>
              )
            }
          </Loaded>
        </Card>
      </div>
    </View>
  );
}
