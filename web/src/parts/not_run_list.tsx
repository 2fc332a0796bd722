import type { JSX } from "preact";
import { testLink } from "../address";
import type { Gate } from "../api/types";
import { joined, variantName } from "../format";
import { TestName } from "./labels";

export const NotRunList = ({ tests }: { tests: Gate["not_run"] }): JSX.Element => (
  <ul class="lines">
    {tests.map((test, position) => (
      <li key={position}>
        <a class="name" href={testLink(test.test)}>
          <TestName test={test.test} />
        </a>
        <span class="meta">{joined([variantName(test), test.cap, !test.onednn && "no oneDNN"])}</span>
      </li>
    ))}
  </ul>
);
