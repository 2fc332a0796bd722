import type { ComponentChildren, JSX } from "preact";
import type { Gate } from "../api/types";
import { sentence, shortCommit } from "../format";
import { DECISIONS, DECISIONS_ON_CHANGE } from "../words";
import { FirstFew } from "./first_few";
import { Banner } from "./page";

export const isUnsettled = (gate: Gate): boolean => gate.blocking.some(({ pending }) => pending);

export function GateBanner({ gate, actions }: { gate: Gate; actions: ComponentChildren }): JSX.Element {
  if (!gate.known) {
    const note = "Check the spelling. If it is right, CI has not tested this commit, or has not reported yet.";
    return <Banner tone="quiet" title={`No run is known for ${gate.commit}`} note={note} />;
  }
  const { name, tone } = (gate.base ? DECISIONS_ON_CHANGE : DECISIONS)[gate.decision];
  const notes = Object.entries({ Blocks: gate.problems, Waiting: gate.waiting }).flatMap(([kind, texts]) =>
    texts.map((text) => ({ kind, text })),
  );
  const summary = notes.some(({ text }) => text === gate.summary) ? "" : gate.summary;
  return (
    <Banner
      tone={tone}
      title={`${name}: ${shortCommit(gate.commit)}${gate.branch && ` on ${gate.branch}`}`}
      note={summary}
      actions={actions}
    >
      {notes.length > 0 && (
        <ul class="banner-notes">
          <FirstFew>
            {notes.map(({ kind, text }) => (
              <li key={text}>
                <strong>{kind}:</strong> {sentence(text)}
              </li>
            ))}
          </FirstFew>
        </ul>
      )}
    </Banner>
  );
}
