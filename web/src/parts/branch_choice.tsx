import type { JSX } from "preact";
import type { Reply } from "../api/types";
import { Choice } from "./filters";

export function BranchChoice({ commits }: { commits?: Reply<"commits"> }): JSX.Element | null {
  if (!commits?.main_branch) return null;
  const others = commits.branches.filter((branch) => branch !== commits.main_branch);
  const options = Object.fromEntries(others.map((branch) => [branch, branch]));
  return <Choice name="branch" label="Branch" unset={commits.main_branch} options={options} />;
}
