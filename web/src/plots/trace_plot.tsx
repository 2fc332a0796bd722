import type { JSX } from "preact";
import type { Culprit, WholeFinding } from "../api/types";
import { figure, joined, plural, toNumber } from "../format";
import { logAxis, upward } from "./log_axis";
import { Key, Levels, Mark, MarkKey } from "./marks";

type Point = WholeFinding["trace"][number];

// Below this, differences between sound ops are noise, and would take most of a log scale.
const LEAST_SHOWN = 0.01;
// This near an end of the axis, the name of the op at fault takes the place of that end's label.
const END_SHARE = 0.3;

const shortOp = (op: string): string => op.replace(/^\w+\./, "");

const anchorAt = (share: number) => (share < END_SHARE / 2 ? "start" : share > 1 - END_SHARE / 2 ? "end" : "middle");

const describe = ({ op, line, floors, amplification }: Point): string =>
  joined([op, line > 0 && `line ${line}`, `${figure(floors)} floors`, `amplifies ${figure(amplification)}×`]);

/** In a long trace a point stands for its neighbours too, so the culprit's is the nearest. */
function positionOf(culprit: Culprit, trace: Point[]): number {
  const distances = trace.map(({ index }) => Math.abs(index - culprit.index));
  return distances.indexOf(Math.min(...distances));
}

export function TracePlot({ trace, culprit }: { trace: Point[]; culprit: Culprit | null }): JSX.Element {
  // An op that cancels is sound by itself. What marks it out is how it amplifies the errors before it.
  const cancels = culprit?.fault === "cancellation";
  const values = trace.map((point) => Math.max(LEAST_SHOWN, toNumber(cancels ? point.amplification : point.floors)));
  const axis = logAxis([...values, 1], 5);
  const guilty = culprit ? positionOf(culprit, trace) : -1;
  const x = (position: number): string => `${((position + 0.5) / trace.length) * 100}%`;
  const y = upward(axis);
  const share = (guilty + 0.5) / trace.length;
  return (
    <div class="stack tight">
      <div class="timeline trace">
        <div class="tall">
          <span />
          <svg role="img">
            <title>{`${cancels ? "The amplification" : "The own error"} of ${plural(trace.length, "op")}, in order`}</title>
            <Levels axis={axis} />
            <rect class="envelope" width="100%" y={y(1)} height={`${axis.at(1)}%`} opacity={0.6} />
            {trace.map((point, position) => (
              <g key={point.index}>
                <title>{describe(point)}</title>
                <Mark x={x(position)} y={y(values[position] ?? 0)} kind={position === guilty ? "failed" : "neutral"} />
              </g>
            ))}
          </svg>
        </div>
        <div class="axis" aria-hidden="true">
          <span />
          <svg class="mono" aria-hidden="true">
            {(!culprit || share > END_SHARE) && <text y={16}>first op</text>}
            {culprit && (
              <text class="named" x={x(guilty)} y={16} text-anchor={anchorAt(share)}>
                {shortOp(culprit.op)}
              </text>
            )}
            {(!culprit || share < 1 - END_SHARE) && (
              <text x="100%" y={16} text-anchor="end">
                last op
              </text>
            )}
          </svg>
        </div>
      </div>
      <p class="legend">
        {culprit && <MarkKey name="The op at fault" kind="failed" />}
        <MarkKey
          name={cancels ? "How much an op amplifies earlier errors" : "An op's own error, in floors"}
          kind="neutral"
        />
        <Key name={cancels ? "Not amplified" : "One floor: about what a sound kernel errs"}>
          <rect class="envelope" y="15%" width="100%" height="70%" />
        </Key>
      </p>
    </div>
  );
}
