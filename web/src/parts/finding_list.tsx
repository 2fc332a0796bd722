import type { ComponentChildren, JSX } from "preact";
import { link } from "../address";
import type { Finding } from "../api/types";
import { shortCommit, variantName } from "../format";
import { ISAS } from "../words";
import { TestName, VerdictLabel, When, Working } from "./labels";

interface FindingListProps<Item> {
  findings: Item[];
  /** Stands beside the name. */
  tag?: (finding: Item) => ComponentChildren;
  /** Stands in place of the verdict's sentence. */
  text?: (finding: Item) => ComponentChildren;
}

export const anyPending = ({ items }: { items: Finding[] }): boolean => items.some(({ pending }) => pending);

export function FindingList<Item extends Finding>({ findings, tag, text }: FindingListProps<Item>): JSX.Element {
  return (
    <ul class="entries">
      {findings.map((finding) => (
        <li key={finding.id}>
          <VerdictLabel verdict={finding.verdict} />
          <div>
            <p class="entry-title">
              <a class="name" href={link(`findings/${finding.id}`)}>
                <TestName test={finding.test} />
              </a>
              {tag?.(finding)}
              {finding.quarantine !== null && <span class="tag">Quarantined</span>}
              {finding.passed_on_retry && <span class="tag">Passed on retry</span>}
              {finding.pending && <Working name="Replaying" />}
            </p>
            <p class="entry-text">{text?.(finding) ?? finding.verdict.summary}</p>
            <p class="meta">
              {finding.culprit && <span class="mono">{finding.culprit.op}</span>}
              {finding.commit && <span class="mono">{shortCommit(finding.commit)}</span>}
              {finding.branch && <span>{finding.branch}</span>}
              {variantName(finding) && <span>{variantName(finding)}</span>}
              {finding.machine.isa && <span>{ISAS[finding.machine.isa]}</span>}
              <When time={finding.started} />
            </p>
          </div>
        </li>
      ))}
    </ul>
  );
}
