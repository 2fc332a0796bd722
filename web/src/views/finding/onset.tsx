import type { ComponentChildren, JSX } from "preact";
import { link } from "../../address";
import { useGet } from "../../api/hooks";
import type { Finding } from "../../api/types";
import { fromNow, shortCommit } from "../../format";
import { CommitLink } from "../../parts/labels";
import { Fact } from "../../parts/page";

function describe(finding: Finding, oldest?: Finding): [answer: ComponentChildren, note: ComponentChildren] {
  const { commit, first_bad_commit: firstBad } = finding;
  if (finding.verdict.class === "stable") return ["Nothing failed", "There is no failure to trace."];
  if (firstBad === commit) return ["It began here", "The test's history changes at this commit."];
  if (firstBad) {
    return [["It began at ", <CommitLink key={firstBad} commit={firstBad} />], "That is the first bad commit."];
  }
  if (!commit) return ["Can't tell", "The upload named no commit."];
  if (!oldest) return ["…", ""];
  if (oldest.commit === commit || !oldest.commit || Date.parse(oldest.started) >= Date.parse(finding.started)) {
    return ["Possibly", "No earlier commit is known to fail this way."];
  }
  const place = `${shortCommit(oldest.commit)}${oldest.branch && ` on ${oldest.branch}`}`;
  const earlier = (
    <a key="earlier" href={link(`findings/${oldest.id}`)}>
      {place}
    </a>
  );
  return ["Seen before", ["A failure like it, at ", earlier, `, ${fromNow(oldest.started)}.`]];
}

/** Answers from the change point if there is one, and else from the test's oldest failure with the same signature. */
export function Onset({ finding }: { finding: Finding }): JSX.Element {
  const alike = useGet("findings", { test: finding.test, cluster: finding.cluster, sort: "oldest", limit: 1 });
  const [answer, note] = alike.error ? ["Can't tell", alike.error.message] : describe(finding, alike.data?.items[0]);
  return (
    <Fact title="Is it this commit?" note={note}>
      {answer}
    </Fact>
  );
}
