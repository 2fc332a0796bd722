import type { ComponentChildren, JSX } from "preact";
import { link } from "../address";
import type { Finding } from "../api/types";
import { attemptName, joined, shortCommit } from "../format";
import { harmOf, ISAS } from "../words";
import { TestName, VerdictLabel, When, Working } from "./labels";

interface FindingListProps<Item> {
  findings: Item[];
  /** Stands beside the name. */
  tag?: (finding: Item) => ComponentChildren;
  /** Stands in place of the verdict's sentence. */
  text?: (finding: Item) => ComponentChildren;
  /** Findings that read alike and agree in this share one entry, so that a matrix does not repeat each test. */
  groupBy?: (finding: Item) => string;
}

export const anyPending = ({ items }: { items: Finding[] }): boolean => items.some(({ pending }) => pending);

const findingLink = ({ id }: Finding): string => link(`findings/${id}`);

const isaName = ({ machine }: Finding): string => (machine.isa ? ISAS[machine.isa] : "");

/** Where and when it failed. With `others`, there is a link to each. */
function Places({ finding, others }: { finding: Finding; others: Finding[] }): JSX.Element {
  const { culprit, commit, branch, started } = finding;
  const linkTo = (member: Finding): JSX.Element => (
    <a key={member.id} href={findingLink(member)}>
      {joined([attemptName(member), isaName(member)]) || `Finding ${member.id}`}
    </a>
  );
  return (
    <p class="meta">
      {culprit && <span class="mono">{culprit.op}</span>}
      {commit && <span class="mono">{shortCommit(commit)}</span>}
      {branch && <span>{branch}</span>}
      {others.length
        ? [finding, ...others].map(linkTo)
        : [attemptName(finding), isaName(finding)].map((name) => name && <span key={name}>{name}</span>)}
      <When time={started} />
    </p>
  );
}

/** All that an entry says once. */
const headOf = ({ test, commit, verdict, quarantine, passed_on_retry, pending }: Finding): string =>
  JSON.stringify([
    test,
    commit,
    verdict.class,
    harmOf(verdict).name,
    verdict.summary,
    quarantine,
    passed_on_retry,
    pending,
  ]);

export function FindingList<Item extends Finding>(props: FindingListProps<Item>): JSX.Element {
  const { findings, tag, text, groupBy } = props;
  const groups = Map.groupBy(findings, (finding) => (groupBy ? headOf(finding) + groupBy(finding) : finding.id));
  const entry = ([finding, ...others]: Item[]) =>
    finding && (
      <li key={finding.id}>
        <VerdictLabel verdict={finding.verdict} />
        <div>
          <p class="entry-title">
            <a class="name" href={findingLink(finding)}>
              <TestName test={finding.test} />
            </a>
            {tag?.(finding)}
            {finding.quarantine !== null && <span class="tag">Quarantined</span>}
            {finding.passed_on_retry && <span class="tag">Passed on retry</span>}
            {finding.pending && <Working name="Replaying" />}
          </p>
          <p class="entry-text">{text?.(finding) ?? finding.verdict.summary}</p>
          <Places finding={finding} others={others} />
        </div>
      </li>
    );
  return <ul class="entries">{[...groups.values()].map(entry)}</ul>;
}
