import type { JSX } from "preact";
import { write } from "../../api/client";
import { useGet } from "../../api/hooks";
import type { Finding } from "../../api/types";
import { Ask, Field } from "../../parts/forms";
import { Icon } from "../../parts/icon";
import { When } from "../../parts/labels";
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

export const LiftButton = ({ id }: { id: number }): JSX.Element | null =>
  may("admin") ? (
    <Ask
      button="Lift"
      title="Lift this quarantine?"
      submit="Lift it"
      onSubmit={() => write("delete", "quarantines/{id}", { id })}
    >
      <p class="muted">The gate will stop excusing the failure.</p>
    </Ask>
  ) : null;

export function QuarantineNotice({ id }: { id: number }): JSX.Element {
  const quarantine = useGet("quarantines", { limit: 10_000 }).data?.items.find((item) => item.id === id);
  return (
    <div class="notice quiet" role="status">
      <Icon name="shield" />
      <p>
        <strong>Quarantined</strong>
        {quarantine && (
          <>
            {` by ${quarantine.owner}, ending `}
            <When time={quarantine.expires} />: {quarantine.reason}
          </>
        )}
      </p>
      <LiftButton id={id} />
    </div>
  );
}
