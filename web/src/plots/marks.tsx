import type { ComponentChildren, JSX } from "preact";
import { type LogAxis, tickLabel, upward } from "./log_axis";

export type MarkKind = "failed" | "passed" | "neutral";

/** A failure is a diamond, a pass a dot and anything else a ring. Its place is in percent, so plots fit any width. */
export const Mark = ({ x, y, kind }: { x: string; y: string; kind: MarkKind }): JSX.Element => (
  <svg x={x} y={y} overflow="visible" aria-hidden="true">
    {kind === "failed" ? (
      <path class="mark failed" d="M0-6.5 6.5 0 0 6.5-6.5 0z" />
    ) : (
      <circle class={`mark ${kind}`} r={4.5} />
    )}
  </svg>
);

export const Key = ({ name, children }: { name: string; children: ComponentChildren }): JSX.Element => (
  <span class="key">
    <svg width={16} height={14} aria-hidden="true">
      {children}
    </svg>
    {name}
  </span>
);

export const MarkKey = ({ name, kind }: { name: string; kind: MarkKind }): JSX.Element => (
  <Key name={name}>
    <Mark x="50%" y="50%" kind={kind} />
  </Key>
);

/** A rule across the plot at each tick of a rising axis. */
export function Levels({ axis, label = tickLabel }: { axis: LogAxis; label?: (tick: number) => string }): JSX.Element {
  const y = upward(axis);
  return (
    <>
      {axis.ticks.map((tick) => (
        <g key={tick}>
          <line class="rule" x2="100%" y1={y(tick)} y2={y(tick)} />
          <text x={-8} y={y(tick)} dy={4} text-anchor="end">
            {label(tick)}
          </text>
        </g>
      ))}
    </>
  );
}
