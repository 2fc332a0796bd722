import type { JSX } from "preact";
import type { WholeFinding } from "../../api/types";
import { sentence, toNumber, whole } from "../../format";
import { Copyable, Download } from "../../parts/exports";
import { Card } from "../../parts/page";

// Advice in words, or a command with a gap for the reader to fill, would fail in a shell.
const NOT_RUNNABLE = /\.$|\.json, |TEST_COMMAND|TEST_PROGRAM|TEST'S COMMAND/;

function Step({ label, text }: { label: string; text: string }): JSX.Element {
  if (!NOT_RUNNABLE.test(text)) return <Copyable label={label} text={text} />;
  return (
    <div>
      <h3>{label}</h3>
      <p class="muted">{text.includes("opflake ") ? <code>{text}</code> : sentence(text)}</p>
    </div>
  );
}

export function NextSteps({ finding }: { finding: WholeFinding }): JSX.Element | null {
  const { advice, reproducer, opcase, id, verdict } = finding;
  if (!advice && !reproducer && !opcase && !verdict.next_step) return null;
  const rate = toNumber(advice?.failure_rate ?? 0);
  // A failure that came as text has no inputs of its own.
  const caseName = finding.cells_from === "surrogate" ? "Stand-in case" : "Op case";
  const opcaseFile = opcase && (
    <Download route="findings/{id}/opcase" params={{ id }} format="json" name="case">
      {caseName}
    </Download>
  );
  return (
    <Card title="What to do" actions={opcaseFile}>
      <div class="padded stack">
        {advice && (
          <div class="stack tight">
            <Copyable label="Advised bound" text={advice.snippet} />
            {rate > 0 && (
              <p class="muted">
                With it, rounding should fail about 1 run in {whole(Number((1 / rate).toPrecision(2)))} on new inputs.
              </p>
            )}
          </div>
        )}
        {reproducer && (
          <div class="stack tight">
            <Step label="Reproduce it" text={reproducer} />
            {finding.shrunk && (
              <p class="muted">This case was shrunk. It is smaller than the one that failed, so its figures differ.</p>
            )}
            {reproducer.endsWith(" case.json") && <p class="muted">Save the file first, with {caseName} above.</p>}
          </div>
        )}
        {verdict.next_step && verdict.next_step !== reproducer && (
          <Step label="The experiment that would tell more" text={verdict.next_step} />
        )}
      </div>
    </Card>
  );
}
