import type { JSX } from "preact";
import type { Finding } from "../../api/types";
import { Badge } from "../../parts/labels";
import type { Status } from "../../words";

type Experiment = Finding["experiments"][number];

function effectOf({ varied, changes_outcome, changes_bits }: Experiment): Status {
  if (changes_outcome) return { name: "Changes the outcome", tone: "bad" };
  // New seeds give new bits as a matter of course.
  if (changes_bits && varied !== "seeds") return { name: "Changes only the bits", tone: "warn" };
  return { name: "Same outcome", tone: "quiet" };
}

const titleOf = ({ varied }: Experiment): string =>
  varied === "repeats" ? "Repeating it" : `Varying ${varied.replace("-", " ")}`;

export const Experiments = ({ experiments }: { experiments: Experiment[] }): JSX.Element => (
  <ul class="lines experiments">
    {experiments.map((experiment) => (
      <li key={experiment.varied + experiment.detail}>
        <div>
          <strong>{titleOf(experiment)}</strong>
          <p class="muted">{experiment.detail}</p>
        </div>
        <Badge {...effectOf(experiment)} />
      </li>
    ))}
  </ul>
);
