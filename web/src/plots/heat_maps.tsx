import { scaleLinear } from "d3-scale";
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Tensors } from "../api/types";
import { figure, whole } from "../format";
import { type Element, elementsOf, indexOf, worstOf } from "../tensors";

type Side = "expected" | "actual" | "difference";

// Each ramp runs from light to dark, so it reads in grey too.
const VALUE_RAMP = ["#f3f8d8", "#97d6b9", "#3aa6c2", "#2a5ea8", "#17245c"];
const DIFFERENCE_RAMP = ["#f6f3ef", "#f9c9a0", "#ee7b51", "#c22f2f", "#660d25"];
const NON_FINITE = "#e020e0";
const WIDEST_ASPECT = 8;
const CANVAS_PIXELS = 720;

/** The tensor's own rows, unless that would make a sliver. */
function columnsOf(shape: number[], count: number): number {
  const last = shape.at(-1) ?? count;
  const aspect = (last * last) / count;
  if (shape.length > 1 && aspect <= WIDEST_ASPECT && aspect >= 1 / WIDEST_ASPECT) return last;
  return count <= WIDEST_ASPECT ? count : Math.ceil(Math.sqrt(count * 2));
}

interface Colours {
  ramp: string[];
  low: number;
  high: number;
  of: (value: number) => string;
}

function coloursOf(ramp: string[], values: number[]): Colours {
  const finite = values.filter(Number.isFinite);
  const [low, high] = finite.length ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
  const scale = scaleLinear(
    ramp.map((_, stop) => stop / (ramp.length - 1)),
    ramp,
  );
  return {
    ramp,
    low,
    high,
    of: (value) => (Number.isFinite(value) ? scale((value - low) / (high - low || 1)) : NON_FINITE),
  };
}

interface MapProps {
  side: Side;
  elements: Element[];
  columns: number;
  colours: Colours;
  chosen: Element;
  choose: (position: number) => void;
}

function HeatMap({ side, elements, columns, colours, chosen, choose }: MapProps): JSX.Element {
  const canvas = useRef<HTMLCanvasElement>(null);
  const rows = Math.ceil(elements.length / columns);
  const size = Math.ceil(CANVAS_PIXELS / columns);
  useLayoutEffect(() => {
    const pen = canvas.current?.getContext("2d");
    if (!pen) return;
    pen.reset();
    const drawn = size - Math.floor(size / 24);
    for (const { position, [side]: value } of elements) {
      const [x, y] = [(position % columns) * size, Math.floor(position / columns) * size];
      pen.fillStyle = colours.of(value);
      pen.fillRect(x, y, drawn, drawn);
      if (!Number.isFinite(value)) pen.clearRect(x + drawn / 3, y + drawn / 3, drawn / 3, drawn / 3);
    }
  }, [side, elements, columns, size, colours]);
  function point({ offsetX, offsetY }: PointerEvent): void {
    const cell = (canvas.current?.clientWidth ?? 1) / columns;
    choose(Math.floor(offsetY / cell) * columns + Math.min(columns - 1, Math.floor(offsetX / cell)));
  }
  const cursor = {
    left: `${((chosen.position % columns) / columns) * 100}%`,
    top: `${(Math.floor(chosen.position / columns) / rows) * 100}%`,
    width: `${100 / columns}%`,
    height: `${100 / rows}%`,
  };
  return (
    <figure style={{ "--aspect": columns / rows }}>
      <figcaption>
        <span>{side}</span>
        <span class="mono">{figure(chosen[side], side === "difference" ? 3 : 7)}</span>
      </figcaption>
      <div class="heat">
        <canvas ref={canvas} width={columns * size} height={rows * size} onPointerMove={point} onPointerDown={point} />
        <span class="cursor" style={cursor} />
      </div>
      <p class="ramp">
        {figure(colours.low)}
        <span style={{ background: `linear-gradient(to right, ${colours.ramp.join()})` }} />
        {figure(colours.high)}
      </p>
    </figure>
  );
}

export function HeatMaps({ tensors }: { tensors: Tensors }): JSX.Element | null {
  const { elements, values, differences } = useMemo(() => {
    const elements = elementsOf(tensors);
    return {
      elements,
      values: coloursOf(
        VALUE_RAMP,
        elements.flatMap(({ expected, actual }) => [expected, actual]),
      ),
      differences: coloursOf(DIFFERENCE_RAMP, [0, ...elements.map(({ difference }) => difference)]),
    };
  }, [tensors]);
  const [position, setPosition] = useState(-1);
  const worst = worstOf(elements);
  const chosen = elements[position] ?? worst;
  if (!chosen) return null;
  const columns = columnsOf(tensors.shape, elements.length);
  const choose = (next: number): void => setPosition((last) => (elements[next] ? next : last));
  const shared = { elements, columns, chosen, choose };
  const steps: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns };
  const index = indexOf(chosen.position, tensors.shape);
  const nonFinite = elements.some(({ expected, actual }) => !Number.isFinite(expected) || !Number.isFinite(actual));
  return (
    <div class="padded stack tight">
      <div
        class="heat-maps"
        role="slider"
        tabIndex={0}
        aria-label="Element"
        aria-valuemin={0}
        aria-valuemax={elements.length - 1}
        aria-valuenow={chosen.position}
        aria-valuetext={`${index}: expected ${figure(chosen.expected, 7)}, actual ${figure(chosen.actual, 7)}`}
        onPointerLeave={({ pointerType }) => pointerType === "mouse" && setPosition(-1)}
        onKeyDown={(event) => {
          const step = steps[event.key];
          if (!step) return;
          event.preventDefault();
          choose(chosen.position + step);
        }}
      >
        <HeatMap side="expected" colours={values} {...shared} />
        <HeatMap side="actual" colours={values} {...shared} />
        <HeatMap side="difference" colours={differences} {...shared} />
      </div>
      <p class="footnotes">
        The figures are of element {index} of these {whole(elements.length)}
        {chosen === worst && ", where the difference is greatest"}. Point at another, or use the arrow keys.
        {nonFinite && " A hollow square is NaN or infinite."}
      </p>
    </div>
  );
}
