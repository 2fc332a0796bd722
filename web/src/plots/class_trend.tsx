import type { JSX } from "preact";
import { link } from "../address";
import type { Class, Commit } from "../api/types";
import { shortCommit, whole } from "../format";
import { keysOf, sum } from "../lists";
import { Empty } from "../parts/states";
import { CLASSES } from "../words";

const HEIGHT = 28;
const FEWEST_SLOTS = 8;

/** A small bar chart for each class, all on one scale, so that no colour has to tell them apart. */
export function ClassTrend({ commits, branch }: { commits: Commit[]; branch?: string }): JSX.Element {
  const countsOf = (cause: Class): number[] => commits.map(({ classes }) => classes[cause] ?? 0);
  const seen = keysOf(CLASSES).filter((cause) => countsOf(cause).some(Boolean));
  if (!seen.length) return <Empty title="No findings">None of these commits had a failure.</Empty>;
  const most = Math.max(...seen.flatMap(countsOf));
  const slots = Math.max(commits.length, FEWEST_SLOTS);
  return (
    <ul class="trend">
      {seen.map((cause) => {
        const counts = countsOf(cause);
        return (
          <li key={cause}>
            <a href={link("findings", { class: cause, branch, recent: commits.length })} title={CLASSES[cause].meaning}>
              {CLASSES[cause].name}
            </a>
            <svg
              viewBox={`${commits.length - slots} 0 ${slots} ${HEIGHT}`}
              preserveAspectRatio="none"
              role="img"
              aria-label={`By commit: ${counts.join(", ")}`}
            >
              {counts.map((count, slot) => {
                const height = count ? Math.max(3, (count / most) * HEIGHT) : 1;
                return (
                  <rect
                    key={slot}
                    class={count ? "some" : "none"}
                    x={slot + 0.15}
                    y={HEIGHT - height}
                    width={0.7}
                    height={height}
                  >
                    <title>{`${shortCommit(commits[slot]?.commit || "No commit")}: ${count}`}</title>
                  </rect>
                );
              })}
            </svg>
            <strong class="number">{whole(sum(counts))}</strong>
          </li>
        );
      })}
    </ul>
  );
}
