import type { JSX } from "preact";
import type { Real, WholeFinding } from "../../api/types";
import { elementsOf, lacksTheWorst, worstOf } from "../../tensors";

// Splitting on it leaves the figures at the odd positions.
const FIGURE = /((?<![\w.])-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf(?:inity)?)(?!\w|\.\d))/i;
const SAME_FIGURE = 1e-5;

function namedFigures(finding: WholeFinding): Record<string, Real | null | undefined> {
  const { error, tensors } = finding;
  const worst = tensors && !lacksTheWorst(finding) ? worstOf(elementsOf(tensors)) : undefined;
  return { error: error?.value, bound: error?.bound, expected: worst?.expected, actual: worst?.actual };
}

/** As a share of the figure. */
function distance(text: string, real: Real | null | undefined): number {
  if (typeof real === "number") return Math.abs(Number(text) / real - 1);
  return real && text.toLowerCase().startsWith(real) ? 0 : Number.POSITIVE_INFINITY;
}

/** The figures that the verdict rests on are marked and named; other measurements are only set off from the words. */
export function Excerpt({ finding }: { finding: WholeFinding }): JSX.Element {
  const named = Object.entries(namedFigures(finding));
  function nameOf(text: string): string | undefined {
    // A single digit is more often an index or a count than the figure that it equals.
    if (/^-?\d$/.test(text)) return undefined;
    // The two sides of a comparison often agree in all but their last digits.
    const [nearest] = named
      .map(([name, real]) => ({ name, off: distance(text, real) }))
      .filter(({ off }) => off < SAME_FIGURE)
      .sort((a, b) => a.off - b.off);
    return nearest?.name;
  }
  function mark(text: string, position: number): JSX.Element | string {
    if (position % 2 === 0) return text;
    const name = nameOf(text);
    if (!name) return /^-?\d+$/.test(text) ? text : <b key={position}>{text}</b>;
    return (
      <mark key={position} class={name} data-name={name}>
        {text}
      </mark>
    );
  }
  return <pre class="excerpt">{finding.excerpt.split(FIGURE).map(mark)}</pre>;
}
