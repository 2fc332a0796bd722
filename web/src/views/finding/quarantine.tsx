import type { JSX } from "preact";
import { write } from "../../api/client";
import { useGet } from "../../api/hooks";
import type { Finding, Quarantine } from "../../api/types";
import { Ask, Field } from "../../parts/forms";
import { Icon } from "../../parts/icon";
import { Day } from "../../parts/labels";
import { Loading } from "../../parts/states";
import { may } from "../../session";
import { harmOf, ISAS } from "../../words";

const DAY_MS = 86_400_000;

export function QuarantineButton({ finding }: { finding: Finding }): JSX.Element {
  const { isa } = finding.machine;
  const harm = harmOf(finding.verdict);
  function add({ owner, reason, days, only }: Record<string, string>): Promise<unknown> {
    const expires = new Date(Date.now() + Number(days) * DAY_MS).toISOString();
    return write("post", "quarantines", {}, { finding: finding.id, owner, reason, expires, isa: only || undefined });
  }
  return (
    <Ask
      button={[<Icon key="icon" name="shield" />, "Quarantine"]}
      title="Quarantine this failure"
      submit="Quarantine it"
      onSubmit={add}
    >
      <p class="muted">
        The gate will excuse this failure until it expires. If the test fails in another way, it blocks.
      </p>
      {harm.tone === "bad" && (
        <div class="notice bad">
          <Icon name="bad" />
          <p>This is a {harm.name.toLowerCase()}. A quarantine lets it ship.</p>
        </div>
      )}
      <Field label="Owner">
        <input name="owner" required />
      </Field>
      <Field label="Reason">
        <input name="reason" required />
      </Field>
      <div class="fields">
        <Field label="Days until it expires">
          <input name="days" type="number" min={1} max={365} defaultValue="14" required />
        </Field>
        <Field label="Covers">
          <select name="only">
            {isa && <option value={isa}>{ISAS[isa]} only</option>}
            <option value="">Every ISA level</option>
          </select>
        </Field>
      </div>
    </Ask>
  );
}

/** Those in force for a test. */
const useQuarantines = (test: string): Quarantine[] | undefined =>
  useGet("quarantines", { limit: 10_000 }).data?.items.filter((item) => item.test === test);

function EffectOfLifting({ lifted }: { lifted: Quarantine }): JSX.Element {
  const others = useQuarantines(lifted.test)?.filter(
    ({ id, isa }) => id !== lifted.id && (!isa || !lifted.isa || isa === lifted.isa),
  );
  if (!others) return <Loading />;
  if (!others.length) return <p class="muted">The gate will stop excusing the failure.</p>;
  return (
    <>
      <p class="muted">The gate will still excuse what this test's other quarantines cover:</p>
      {others.map((other) => (
        <Terms key={other.id} {...other} />
      ))}
    </>
  );
}

export const LiftButton = ({ quarantine }: { quarantine: Quarantine }): JSX.Element | null =>
  may("admin") ? (
    <Ask
      button="Lift"
      title="Lift this quarantine?"
      submit="Lift it"
      onSubmit={() => write("delete", "quarantines/{id}", { id: quarantine.id })}
    >
      <EffectOfLifting lifted={quarantine} />
    </Ask>
  ) : null;

const Terms = ({ owner, isa, expires, reason }: Quarantine): JSX.Element => (
  <p>
    <strong>Quarantined</strong> by {owner}
    {isa && ` on ${ISAS[isa]}`}, until <Day time={expires} />: {reason}
  </p>
);

export const QuarantineNotices = ({ finding }: { finding: Finding }): JSX.Element => (
  <>
    {useQuarantines(finding.test)
      ?.filter(({ isa }) => !isa || isa === finding.machine.isa)
      .map((quarantine) => (
        <div key={quarantine.id} class="notice quiet" role="status">
          <Icon name="shield" />
          <Terms {...quarantine} />
          <LiftButton quarantine={quarantine} />
        </div>
      ))}
  </>
);
