// A test's history, in two plots that share their axis of commits.
import { scaleLinear } from "d3-scale";
import type { ComponentChildren, JSX } from "preact";
import { link } from "../address";
import type { History } from "../api/types";
import { figure, joined, machineName, plural, shortCommit, toNumber, whole } from "../format";
import { distinct } from "../lists";
import { SEVERITIES } from "../words";
import { logAxis, tickLabel } from "./log_axis";
import { Key, Mark, MarkKey } from "./marks";

interface Span {
  history: History;
  /** The position of the first commit that is shown. */
  first: number;
}

type Failure = History["failures"][number];

const FEWEST_SLOTS = 8;

const slotsOf = ({ history, first }: Span): number => Math.max(history.commits.length - first, FEWEST_SLOTS);

/** Where a commit's slot begins, in percent; add 0.5 to the position for its middle. */
function placer(span: Span): (position: number) => string {
  const scale = scaleLinear([span.first, span.first + slotsOf(span)], [0, 100]);
  return (position) => `${scale(position)}%`;
}

const changeOf = ({ history }: Span): number =>
  history.commits.findIndex(({ commit }) => commit === history.summary.first_bad_commit);

const nameOf = ({ history }: Span, position: number): string =>
  shortCommit(history.commits[position]?.commit || "no commit");

function ChangeLine(span: Span): JSX.Element | null {
  const x = placer(span)(changeOf(span));
  return changeOf(span) >= span.first ? <line class="change" x1={x} x2={x} y2="100%" /> : null;
}

interface FailureLinkProps {
  span: Span;
  failure: Failure;
  children: ComponentChildren;
}

// The list of findings below the plots leads to the same places by keyboard.
function FailureLink({ span, failure, children }: FailureLinkProps): JSX.Element {
  const label = joined([
    nameOf(span, failure.commit),
    SEVERITIES[failure.severity].name,
    failure.error !== null && `error ${figure(failure.error)}`,
  ]);
  return (
    <a href={link(`findings/${failure.finding}`)} tabindex={-1}>
      <title>{label}</title>
      {children}
    </a>
  );
}

function CommitAxis(span: Span): JSX.Element {
  const step = Math.ceil(slotsOf(span) / FEWEST_SLOTS);
  const last = span.history.commits.length - 1;
  const labelled = Array.from(
    { length: Math.floor((last - span.first) / step) + 1 },
    (_, count) => last - count * step,
  );
  const x = placer(span);
  return (
    <div class="axis" aria-hidden="true">
      <span />
      <svg class="mono" aria-hidden="true">
        {labelled.map((position) => (
          <text key={position} x={x(position + 0.5)} y={16} text-anchor="middle">
            {nameOf(span, position)}
          </text>
        ))}
      </svg>
    </div>
  );
}

const ChangeKey = (span: Span): JSX.Element | null =>
  changeOf(span) >= span.first ? (
    <Key name={`First bad commit, ${nameOf(span, changeOf(span))}`}>
      <line class="change" x1="50%" x2="50%" y2="100%" />
    </Key>
  ) : null;

export function CommitGrid(span: Span): JSX.Element {
  const { history, first } = span;
  const x = placer(span);
  const slots = slotsOf(span);
  const rows = history.setups
    .map((setup, position) => ({
      ...setup,
      position,
      passes: (history.passes[position] ?? []).filter((commit) => commit >= first),
      failures: history.failures.filter((failure) => failure.setup === position && failure.commit >= first),
    }))
    .filter(({ passes, failures }) => passes.length + failures.length > 0);
  return (
    <div class="padded stack tight">
      <div class="timeline">
        {rows.map(({ machine, job, position, passes, failures }) => (
          <div key={position}>
            <span>
              <strong>{job || machineName(machine) || "Unknown machine"}</strong>
              <span class="meta">{job && machineName(machine)}</span>
            </span>
            <svg>
              <title>{`${plural(failures.length, "failure")} and ${whole(passes.length)} passed`}</title>
              <line class="rule" x2="100%" y1="75%" y2="75%" />
              <svg viewBox={`${first} 0 ${slots} 100`} preserveAspectRatio="none" aria-hidden="true">
                <path class="passes" d={passes.map((commit) => `M${commit + 0.08} 66h.84v18h-.84z`).join("")} />
              </svg>
              {failures.map((failure) => (
                <FailureLink key={failure.finding} span={span} failure={failure}>
                  <rect
                    class="failure"
                    rx={2}
                    x={x(failure.commit + 0.08)}
                    width={`${84 / slots}%`}
                    y="24%"
                    height={passes.includes(failure.commit) ? "36%" : "60%"}
                  />
                </FailureLink>
              ))}
              <ChangeLine {...span} />
            </svg>
            <span class="number">
              {whole(failures.length)} <span class="muted">of {whole(failures.length + passes.length)}</span>
            </span>
          </div>
        ))}
        <CommitAxis {...span} />
      </div>
      <p class="legend">
        <Key name="Failed">
          <rect class="failure" x={4} width={8} height={14} />
        </Key>
        <Key name="Passed">
          <rect class="passes" x={4} y={10} width={8} height={4} />
        </Key>
        <ChangeKey {...span} />
      </p>
    </div>
  );
}

export function ErrorOverTime(span: Span): JSX.Element {
  const x = placer(span);
  const points = span.history.failures.flatMap((failure) => {
    if (failure.error === null || failure.commit < span.first) return [];
    const error = toNumber(failure.error);
    const bound = failure.over_bound === null ? Number.NaN : error / toNumber(failure.over_bound);
    return { failure, error, bound: Number.isFinite(bound) ? bound : undefined };
  });
  const axis = logAxis(
    points.flatMap(({ error, bound }) => [error, bound ?? error]),
    5,
  );
  const errors = points.map(({ error }) => (Number.isNaN(error) ? Number.POSITIVE_INFINITY : error));
  const range = distinct([Math.min(...errors), Math.max(...errors)].map((error) => figure(error)));
  const y = (value: number): string => `${100 - axis.at(value)}%`;
  return (
    <div class="padded stack tight">
      <div class="timeline">
        <div class="tall">
          <span>
            <strong>{range.join(" to ")}</strong>
            <span class="meta">in {plural(points.length, "failure")}</span>
          </span>
          <svg>
            <title>{`The errors of ${plural(points.length, "failure")}`}</title>
            {axis.ticks.map((tick) => (
              <g key={tick}>
                <line class="rule" x2="100%" y1={y(tick)} y2={y(tick)} />
                <text x={-8} y={y(tick)} dy={4} text-anchor="end">
                  {tickLabel(tick)}
                </text>
              </g>
            ))}
            <ChangeLine {...span} />
            {points.map(({ failure, error, bound }) => (
              <FailureLink key={failure.finding} span={span} failure={failure}>
                {bound !== undefined && (
                  <line class="bound" x1={x(failure.commit)} x2={x(failure.commit + 1)} y1={y(bound)} y2={y(bound)} />
                )}
                <Mark x={x(failure.commit + 0.5)} y={y(error)} kind="failed" />
              </FailureLink>
            ))}
          </svg>
        </div>
        <CommitAxis {...span} />
      </div>
      <p class="legend">
        <MarkKey name="Error" kind="failed" />
        {points.some(({ bound }) => bound !== undefined) && (
          <Key name="Bound">
            <line class="bound" x2="100%" y1="50%" y2="50%" />
          </Key>
        )}
        <ChangeKey {...span} />
      </p>
    </div>
  );
}
