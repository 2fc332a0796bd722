import type { JSX } from "preact";
import { link, useAddress } from "../../address";
import { write } from "../../api/client";
import { useAction, useGet } from "../../api/hooks";
import type { Reply } from "../../api/types";
import { joined, sentence, whole } from "../../format";
import { Chips, Choice } from "../../parts/filters";
import { Ask } from "../../parts/forms";
import { Badge, CiLink, CommitLink, When } from "../../parts/labels";
import { Card } from "../../parts/page";
import { Empty, Listing, PAGE_SIZE, Problem } from "../../parts/states";
import { may } from "../../session";
import { PROVIDERS, type Status } from "../../words";

type Delivery = Reply<"deliveries">["items"][number];

const STATES: Record<Delivery["state"], Status> = {
  waiting: { name: "Waiting", tone: "warn" },
  done: { name: "Done", tone: "good" },
  failed: { name: "Failed", tone: "bad" },
  dismissed: { name: "Dismissed", tone: "quiet" },
};

const NOTHING_STORED: Status = { name: "Nothing stored", tone: "warn" };

function DeliveryEntry({ id, provider, event, state, ...delivery }: Delivery): JSX.Element {
  const retry = useAction();
  const notes = [delivery.error, ...delivery.notes, delivery.status_error].filter(Boolean);
  return (
    <li>
      <span class="verdict-label">
        <Badge {...(state === "done" && !delivery.runs.length ? NOTHING_STORED : STATES[state])} />
      </span>
      <div>
        <strong>{joined([PROVIDERS[provider], event.workflow, event.job, event.run && `run ${event.run}`])}</strong>
        {notes.map((note) => (
          <p key={note} class="entry-text">
            {sentence(note)}
          </p>
        ))}
        <p class="meta">
          {event.commit && <CommitLink commit={event.commit} />}
          {event.branch && <span>{event.branch}</span>}
          <When time={delivery.received} />
          {delivery.tries > 1 && <span>{whole(delivery.tries)} tries</span>}
          {delivery.runs.map((run) => (
            <a key={run} href={link(`runs/${run}`)}>
              Run {run}
            </a>
          ))}
          <CiLink url={event.url} />
        </p>
        <Problem error={retry.error} />
      </div>
      <span class="actions">
        {state !== "done" && may("upload") && (
          <button type="button" onClick={() => retry.run(() => write("post", "deliveries/{id}/retry", { id }))}>
            Retry
          </button>
        )}
        {state === "failed" && may("admin") && (
          <Ask
            button="Dismiss"
            title="Dismiss this delivery?"
            submit="Dismiss it"
            onSubmit={() => write("delete", "deliveries/{id}", { id })}
          >
            <p class="muted">The gate will judge the commit without this job's results.</p>
          </Ask>
        )}
      </span>
    </li>
  );
}

export function Deliveries(): JSX.Element {
  const { query } = useAddress();
  const deliveries = useGet("deliveries", { limit: PAGE_SIZE, ...query, add: null }, ({ items }) =>
    items.some(({ state }) => state === "waiting"),
  );
  const filters = (
    <>
      <Chips names={["commit"]} />
      <Choice name="state" label="State" unset="Any state" options={STATES} />
    </>
  );
  const empty = <Empty title="No deliveries">Each finished job that a webhook announces is listed here.</Empty>;
  return (
    <Card
      title="Deliveries"
      note="A waiting one holds its commit's gate, and a failed one blocks it."
      actions={filters}
    >
      <Listing query={deliveries} noun="delivery" empty={empty}>
        {(items) => (
          <ul class="entries">
            {items.map((delivery) => (
              <DeliveryEntry key={delivery.id} {...delivery} />
            ))}
          </ul>
        )}
      </Listing>
    </Card>
  );
}
