// A test's history, in plots that share their axis of commits.
import { scaleLinear } from "d3-scale";
import type { ComponentChildren, JSX } from "preact";
import { link } from "../address";
import type { History } from "../api/types";
import { figure, joined, machineName, percent, plural, shortCommit, toNumber, whole } from "../format";
import { distinct } from "../lists";
import { SEVERITIES } from "../words";
import { type LogAxis, logAxis, tickLabel, upward } from "./log_axis";
import { Key, Levels, Mark, MarkKey } from "./marks";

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

/** A bisection may blame a commit that CI never ran. The change then shows at the bad end of its search. */
export function changeOf({ commits, summary, bisections }: History): number {
  const blamed = summary.first_bad_commit;
  const own = commits.findIndex(({ commit }) => commit === blamed);
  const search = blamed && bisections.find(({ conclusion }) => conclusion?.first_bad_commit === blamed);
  return own < 0 && search ? commits.findIndex(({ commit }) => commit.startsWith(search.bad)) : own;
}

const nameOf = ({ history }: Span, position: number): string =>
  shortCommit(history.commits[position]?.commit || "no commit");

export function setupName({ setups }: History, position: number): string {
  const setup = setups[position];
  return setup ? joined([setup.job, machineName(setup.machine)]) : "";
}

const offMain = ({ history: { commits, main_branch }, first }: Span): number[] =>
  commits.flatMap(({ branch }, position) => (position >= first && branch && branch !== main_branch ? position : []));

/** What lies behind every row: the commits of other branches, and the change point. */
function Backdrop(span: Span): JSX.Element {
  const x = placer(span);
  const change = changeOf(span.history);
  return (
    <>
      {offMain(span).map((position) => (
        <rect key={position} class="side" x={x(position)} width={`${100 / slotsOf(span)}%`} height="100%">
          <title>{span.history.commits[position]?.branch}</title>
        </rect>
      ))}
      {change >= span.first && <line class="change" x1={x(change)} x2={x(change)} y2="100%" />}
    </>
  );
}

const BackdropKeys = (span: Span): JSX.Element => (
  <>
    {offMain(span).length > 0 && (
      <Key name={`Not on ${span.history.main_branch}`}>
        <rect class="side" width="100%" height="100%" />
      </Key>
    )}
    {changeOf(span.history) >= span.first && (
      <Key name={`First bad commit, ${shortCommit(span.history.summary.first_bad_commit ?? "")}`}>
        <line class="change" x1="50%" x2="50%" y2="100%" />
      </Key>
    )}
  </>
);

interface FailureLinkProps {
  span: Span;
  failure: Failure;
  children: ComponentChildren;
}

// The list of findings below the plots leads to the same places by keyboard.
function FailureLink({ span, failure, children }: FailureLinkProps): JSX.Element {
  const label = joined([
    nameOf(span, failure.commit),
    span.history.commits[failure.commit]?.branch,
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
              <Backdrop {...span} />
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
        <BackdropKeys {...span} />
      </p>
    </div>
  );
}

interface OverTimeProps {
  span: Span;
  axis: LogAxis;
  label?: (tick: number) => string;
  heading: string;
  note: string;
  keys: ComponentChildren;
  children: ComponentChildren;
}

function OverTime({ span, axis, label, heading, note, keys, children }: OverTimeProps): JSX.Element {
  return (
    <div class="padded stack tight">
      <div class="timeline">
        <div class="tall">
          <span>
            <strong>{heading}</strong>
            <span class="meta">{note}</span>
          </span>
          <svg>
            <title>{`${heading} ${note}`}</title>
            <Backdrop {...span} />
            <Levels axis={axis} label={label} />
            {children}
          </svg>
        </div>
        <CommitAxis {...span} />
      </div>
      <p class="legend">
        {keys}
        <BackdropKeys {...span} />
      </p>
    </div>
  );
}

const BoundKey = (): JSX.Element => (
  <Key name="Bound">
    <line class="bound" x2="100%" y1="50%" y2="50%" />
  </Key>
);

function rangeOf(values: number[], show: (value: number) => string): string {
  const sorted = values.map((value) => (Number.isNaN(value) ? Number.POSITIVE_INFINITY : value)).sort((a, b) => a - b);
  return distinct([...sorted.slice(0, 1), ...sorted.slice(-1)].map((value) => show(value))).join(" to ");
}

export function ErrorOverTime(span: Span): JSX.Element {
  const x = placer(span);
  const points = span.history.failures.flatMap((failure) => {
    if (failure.error === null || failure.commit < span.first) return [];
    const error = toNumber(failure.error);
    const bound = failure.over_bound === null ? Number.NaN : error / toNumber(failure.over_bound);
    return { failure, error, bound: Number.isFinite(bound) ? bound : undefined };
  });
  const errors = points.map(({ error }) => error);
  const bounds = points.flatMap(({ bound }) => bound ?? []);
  const axis = logAxis([...errors, ...bounds], 5);
  const y = upward(axis);
  const keys = [<MarkKey key="error" name="Error" kind="failed" />, bounds.length > 0 && <BoundKey key="bound" />];
  const note = `in ${plural(points.length, "failure")}`;
  return (
    <OverTime span={span} axis={axis} heading={rangeOf(errors, figure)} note={note} keys={keys}>
      {points.map(({ failure, error, bound }) => (
        <FailureLink key={failure.finding} span={span} failure={failure}>
          {bound !== undefined && (
            <line class="bound" x1={x(failure.commit)} x2={x(failure.commit + 1)} y1={y(bound)} y2={y(bound)} />
          )}
          <Mark x={x(failure.commit + 0.5)} y={y(error)} kind="failed" />
        </FailureLink>
      ))}
    </OverTime>
  );
}

/** Passes and failures on one scale, as multiples of the bound, so that an error is seen to creep up before it fails. */
export function MarginOverTime(span: Span): JSX.Element {
  const { history, first } = span;
  const x = placer(span);
  const passes = history.margins.filter(({ commit }) => commit >= first);
  const failures = history.failures.flatMap((failure) =>
    failure.over_bound === null || failure.commit < first ? [] : { failure, ratio: toNumber(failure.over_bound) },
  );
  const margins = passes.map(({ margin }) => margin);
  const axis = logAxis([0.2, 1, ...failures.map(({ ratio }) => ratio)], 5);
  const y = upward(axis);
  const keys = (
    <>
      <MarkKey name="Passed" kind="passed" />
      {failures.length > 0 && <MarkKey name="Failed" kind="failed" />}
      <BoundKey />
    </>
  );
  return (
    <OverTime
      span={span}
      axis={axis}
      label={(tick) => `${tickLabel(tick)}×`}
      heading={rangeOf(margins, percent)}
      note="of its bound, where it passed"
      keys={keys}
    >
      <line class="bound" x2="100%" y1={y(1)} y2={y(1)} />
      {passes.map(({ commit, setup, margin }, position) => (
        <g key={position}>
          <title>{joined([nameOf(span, commit), setupName(history, setup), `${percent(margin)} of its bound`])}</title>
          <Mark x={x(commit + 0.5)} y={y(margin)} kind="passed" />
        </g>
      ))}
      {failures.map(({ failure, ratio }) => (
        <FailureLink key={failure.finding} span={span} failure={failure}>
          <Mark x={x(failure.commit + 0.5)} y={y(ratio)} kind="failed" />
        </FailureLink>
      ))}
    </OverTime>
  );
}
