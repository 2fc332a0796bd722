import type { JSX } from "preact";
import type { History } from "../api/types";
import { plural, shortCommit } from "../format";
import { Working } from "../parts/labels";
import { Card } from "../parts/page";

export function BisectionCard({ good, bad, conclusion }: History["bisections"][number]): JSX.Element {
  const title = `Bisection from ${shortCommit(good)} to ${shortCommit(bad)}`;
  if (!conclusion) {
    const note = "The daemon is building the commits between them, and running the test at each.";
    return <Card title={title} note={note} actions={<Working name="Under way" />} />;
  }
  const { summary, evidence, suspects, runs, commits_tested } = conclusion;
  return (
    <Card title={title} note={runs > 0 && `It took ${plural(runs, "run")} at ${plural(commits_tested, "commit")}.`}>
      <ul class="evidence">
        <li>
          <strong>{summary || "No other commit lies between them."}</strong>
        </li>
        {evidence.map((fact) => (
          <li key={fact}>{fact}</li>
        ))}
      </ul>
      {suspects.length > 1 && (
        <ul class="lines">
          {suspects.map(({ hash, subject }) => (
            <li key={hash}>
              <span>{subject}</span>
              <span class="mono">{shortCommit(hash)}</span>
            </li>
          ))}
        </ul>
      )}
    </Card>
  );
}
