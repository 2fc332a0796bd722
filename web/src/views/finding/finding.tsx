import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { link, linkBack, testLink, useAddress } from "../../address";
import { write } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import type { WholeFinding } from "../../api/types";
import { attemptName, joined, machineName } from "../../format";
import { Icon } from "../../parts/icon";
import { CiLink, CommitLink, When } from "../../parts/labels";
import { Card, View } from "../../parts/page";
import { Loaded, Problem } from "../../parts/states";
import { Evidence, VerdictBanner } from "../../parts/verdict";
import { ErrorPlot, errorRows } from "../../plots/error_plot";
import { HeatMaps } from "../../plots/heat_maps";
import { may } from "../../session";
import { lacksTheWorst } from "../../tensors";
import { CulpritCard } from "./culprit";
import { Excerpt } from "./excerpt";
import { Experiments } from "./experiments";
import { Matrix } from "./matrix";
import { NextSteps } from "./next_steps";
import { Onset } from "./onset";
import { ReplayProgress } from "./progress";
import { QuarantineButton, QuarantineNotices } from "./quarantine";

interface FindingProps {
  finding: WholeFinding;
}

const GRID_TITLES: Record<NonNullable<WholeFinding["cells_from"]>, string> = {
  surrogate: "Stand-in replay",
  "op-replay": "Replay by ISA and backend",
  "test-rerun": "Your test, run again",
};

const Context = ({ finding }: FindingProps): JSX.Element => (
  <>
    {finding.commit && <CommitLink commit={finding.commit} />}
    {finding.branch && <span>{finding.branch}</span>}
    <a href={link(`runs/${finding.run}`)}>{attemptName(finding) || `Run ${finding.run}`}</a>
    {machineName(finding.machine) && <span>{machineName(finding.machine)}</span>}
    <When time={finding.started} />
    {finding.passed_on_retry && <span>Passed on retry</span>}
    <CiLink url={finding.url} />
  </>
);

function FindingDetails({ finding }: FindingProps): JSX.Element {
  const replay = useAction();
  // The daemon's answer to Replay stands for the finding until that has been read again.
  const [asked, setAsked] = useState<{ over: WholeFinding; pending: boolean }>();
  const { id, cells, cells_from, tensors, verdict } = finding;
  const pending = asked?.over === finding ? asked.pending : finding.pending;
  async function replayAfresh(): Promise<void> {
    const { pending } = await write("post", "findings/{id}/replay", { id });
    setAsked({ over: finding, pending });
  }
  const errors = errorRows(finding);
  const evidence = verdict.evidence.filter((fact) => finding.experiments.every(({ detail }) => detail !== fact));
  const op = joined([finding.op, finding.dtype, finding.shape.join(" × ")]);
  const actions = (
    <>
      <a class="button" href={testLink(finding.test)}>
        History
      </a>
      {may("upload") && (
        <button
          type="button"
          aria-disabled={pending || replay.busy}
          onClick={() => pending || replay.run(replayAfresh)}
        >
          <Icon name="replay" />
          Replay
        </button>
      )}
      {may("admin") && finding.quarantine === null && <QuarantineButton finding={finding} />}
    </>
  );
  const above = (
    <>
      <a href={linkBack("findings")}>Findings</a> / {id}
    </>
  );
  return (
    <View title={finding.test} above={above} note={<Context finding={finding} />} actions={actions}>
      <div class="stack">
        <Problem error={replay.error} />
        <ReplayProgress pending={pending} asked={asked !== undefined} />
        {finding.quarantine !== null && <QuarantineNotices finding={finding} />}
        <VerdictBanner verdict={verdict}>
          <Onset finding={finding} />
        </VerdictBanner>
        <CulpritCard finding={finding} />
        <div class="columns even level">
          {cells_from && cells.length > 0 && (
            <Card title={GRID_TITLES[cells_from]} note={op}>
              <Matrix cells={cells} standIn={cells_from === "surrogate"} />
            </Card>
          )}
          {errors.length > 0 && (
            <Card
              title="Error against the bound"
              note={cells.length ? "On a log scale." : joined([op, "on a log scale"])}
            >
              <ErrorPlot rows={errors} />
            </Card>
          )}
        </div>
        <div class="columns even level">
          <Evidence facts={evidence}>
            {finding.experiments.length > 0 && <Experiments experiments={finding.experiments} />}
          </Evidence>
          <NextSteps finding={finding} />
        </div>
        {tensors && tensors.actual.length > 1 && (
          <Card
            title="Expected against actual"
            note={
              lacksTheWorst(finding)
                ? "Only some elements are known, and the worst is not among them."
                : finding.pattern && `Pattern of the wrong elements: ${finding.pattern}.`
            }
          >
            <HeatMaps tensors={tensors} />
          </Card>
        )}
        {finding.excerpt && (
          <Card title="From the log">
            <Excerpt finding={finding} />
          </Card>
        )}
      </div>
    </View>
  );
}

export function FindingView(): JSX.Element {
  const finding = useGet("findings/{id}", { id: useAddress().item }, ({ pending }) => pending);
  return <Loaded query={finding}>{(data) => <FindingDetails finding={data} />}</Loaded>;
}
