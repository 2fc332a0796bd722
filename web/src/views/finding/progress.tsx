import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { link } from "../../address";
import { useGet } from "../../api/hooks";
import { whole } from "../../format";
import { Icon } from "../../parts/icon";

function Queue(): JSX.Element | null {
  const { data } = useGet("/workers", { limit: 1 }, () => true);
  if (!data) return null;
  if (!data.items.length) return <a href={link("hardware")}>No worker is connected, so it waits.</a>;
  return <>{`Workers have ${whole(data.running)} running and ${whole(data.queued)} in the queue.`}</>;
}

export function ReplayProgress({ pending }: { pending: boolean }): JSX.Element | null {
  const watched = useRef(false);
  watched.current ||= pending;
  if (!watched.current) return null;
  return (
    <div class="notice quiet" role="status">
      {pending ? <span class="spinner" /> : <Icon name="replay" />}
      {pending ? (
        <p>
          <strong>Replaying.</strong> The verdict may change. <Queue />
        </p>
      ) : (
        <p>
          <strong>Replay finished.</strong> The verdict below is up to date.
        </p>
      )}
    </div>
  );
}
