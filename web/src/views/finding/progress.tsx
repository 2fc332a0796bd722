import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { useGet } from "../../api/hooks";
import { Icon } from "../../parts/icon";
import { queueText } from "../../parts/queue";

function Queue(): JSX.Element {
  const { data } = useGet("/workers", { limit: 1 }, () => true);
  return <>{data && queueText(data)}</>;
}

/** A quick replay can end before the page has seen it pending, so `asked` counts too. */
export function ReplayProgress({ pending, asked }: { pending: boolean; asked: boolean }): JSX.Element | null {
  const watched = useRef(false);
  watched.current ||= pending || asked;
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
