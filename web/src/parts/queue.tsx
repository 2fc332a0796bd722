import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { link } from "../address";
import { noteChange } from "../api/client";
import { useGet } from "../api/hooks";
import type { Reply } from "../api/types";
import { plural, whole } from "../format";

type Workers = Reply<"/workers">;

export const isBusy = ({ queued, running }: Workers): boolean => queued + running > 0;

export const queueText = ({ items, running, queued }: Workers): ComponentChildren =>
  items.length ? (
    `Workers have ${whole(running)} running and ${whole(queued)} in the queue.`
  ) : (
    <a href={link("hardware")}>No worker is connected.</a>
  );

/** For a view that sums up verdicts: it says that some are still to come, and has the view read again when they have. */
export function QueueNotice(): JSX.Element | null {
  const { data } = useGet("/workers", { limit: 1 }, isBusy);
  const busy = data !== undefined && isBusy(data);
  const wasBusy = useRef(false);
  useLayoutEffect(() => {
    if (wasBusy.current && !busy) noteChange();
    wasBusy.current = busy;
  }, [busy]);
  return busy ? (
    <div class="notice quiet">
      <span class="spinner" />
      <p>
        <strong>{plural(data.queued + data.running, "replay")} to go,</strong> over all projects. {queueText(data)}
      </p>
    </div>
  ) : null;
}
