import type { JSX } from "preact";
import { save } from "../../api/client";
import type { Culprit, WholeFinding } from "../../api/types";
import { figure, toNumber } from "../../format";
import { Details } from "../../parts/details";
import { Copyable } from "../../parts/exports";
import { Icon } from "../../parts/icon";
import { Card } from "../../parts/page";
import { TracePlot } from "../../plots/trace_plot";
import { FAULTS } from "../../words";

const tensorsText = (tensors: Culprit["inputs"]): string =>
  tensors
    .map(({ dtype, shape, layout }) => `${dtype}[${shape.join(", ")}]${layout === "contiguous" ? "" : ` ${layout}`}`)
    .join(", ");

function Place({ culprit }: { culprit: Culprit }): JSX.Element {
  const { file, line, code, fault, floors, confirmed } = culprit;
  return (
    <>
      {file && (
        <pre class="source">
          <span class="muted">{`${file}:${line}\n`}</span>
          {code}
        </pre>
      )}
      <Details
        details={{
          Module: culprit.module,
          "Backward of": culprit.forward,
          Takes: tensorsText(culprit.inputs),
          Gives: tensorsText(culprit.outputs),
          Kernel: culprit.kernel,
          Error:
            fault === "own-error" && `About ${figure(Number(toNumber(floors).toPrecision(2)))} times a sound kernel's`,
          Checked: confirmed && "With this op computed in a wider type, the test's comparison holds.",
        }}
      />
    </>
  );
}

export function CulpritCard({ finding: { culprit, trace } }: { finding: WholeFinding }): JSX.Element | null {
  if (!culprit && !trace.length) return null;
  const script = culprit?.script;
  const download = script && (
    <button type="button" onClick={() => save([script], "reproduce.py")}>
      <Icon name="download" />
      Script
    </button>
  );
  return (
    <Card
      title={culprit ? `The op at fault: ${culprit.op}` : "Each op's error"}
      note={culprit ? FAULTS[culprit.fault] : "No one op of the trace is at fault."}
      actions={download}
    >
      <div class="padded stack">
        <div class="columns even">
          {culprit && (
            <div class="stack tight">
              <Place culprit={culprit} />
            </div>
          )}
          {trace.length > 0 && <TracePlot trace={trace} culprit={culprit} />}
        </div>
        {script && <Copyable label="A Python script that shows it" text={script} />}
      </div>
    </Card>
  );
}
