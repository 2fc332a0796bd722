import type { ComponentChildren, JSX } from "preact";
import type { Verdict } from "../api/types";
import { BASES, CLASSES, harmOf, headlineOf } from "../words";
import { Banner, Card, Fact, Facts } from "./page";

interface VerdictProps {
  verdict: Verdict;
  children?: ComponentChildren;
}

/** `children` is a first fact, of the view's own. */
export function VerdictBanner({ verdict, children }: VerdictProps): JSX.Element {
  const harm = harmOf(verdict);
  const cause = CLASSES[verdict.class];
  const basis = BASES[verdict.basis];
  const source = verdict.source && verdict.source !== "unknown" && ` Source: ${verdict.source}.`;
  const also = verdict.also.length > 0 && ` Also: ${verdict.also.map((other) => CLASSES[other].name).join(", ")}.`;
  return (
    <Banner tone={harm.tone} title={headlineOf(verdict)} note={verdict.summary}>
      <Facts>
        {children}
        <Fact title="Cause" note={[cause.meaning, source, also]}>
          {cause.name}
        </Fact>
        <Fact title="Harm" note={harm.meaning}>
          {harm.name}
        </Fact>
        <Fact title="Known from" note={basis.meaning}>
          {basis.name}
        </Fact>
      </Facts>
    </Banner>
  );
}

export const Evidence = ({ facts, children }: { facts: string[]; children?: ComponentChildren }): JSX.Element | null =>
  facts.length > 0 || children ? (
    <Card title="Evidence">
      <ul class="evidence">
        {facts.map((fact) => (
          <li key={fact}>{fact}</li>
        ))}
      </ul>
      {children}
    </Card>
  ) : null;
