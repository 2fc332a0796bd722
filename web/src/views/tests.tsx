import type { JSX } from "preact";
import { link, testLink, useAddress } from "../address";
import { useCounted } from "../api/hooks";
import type { Test } from "../api/types";
import { whole } from "../format";
import { CsvExport } from "../parts/exports";
import { Choice, Filters, NoneFound, Search } from "../parts/filters";
import { Badge, CommitLink, TestName, VerdictLabel } from "../parts/labels";
import { View } from "../parts/page";
import { Listing, PAGE_SIZE } from "../parts/states";
import { CLASSES } from "../words";

const TestEntry = ({ test, verdict, rate, first_bad_commit, fixed }: Test): JSX.Element => (
  <li>
    {verdict ? (
      <VerdictLabel verdict={verdict} />
    ) : (
      <span class="verdict-label">
        <Badge name="No failures" tone="quiet" />
      </span>
    )}
    <div>
      <p class="entry-title">
        <a class="name" href={testLink(test)}>
          <TestName test={test} />
        </a>
        {fixed && <span class="tag">Fixed</span>}
      </p>
      {verdict && <p class="entry-text">{verdict.summary}</p>}
      <p class="meta">
        {verdict && rate && (
          <span>
            Failed {whole(rate.failures)} of {whole(rate.attempts)}
          </span>
        )}
        {first_bad_commit && (
          <span>
            First bad commit <CommitLink commit={first_bad_commit} />
          </span>
        )}
      </p>
    </div>
  </li>
);

export function Tests(): JSX.Element {
  const { query } = useAddress();
  const tests = useCounted("tests", { limit: PAGE_SIZE, ...query });
  const empty = (
    <NoneFound things="tests">
      They are read from your reports. <a href={link("upload")}>Upload a run</a>.
    </NoneFound>
  );
  return (
    <View
      title="Tests"
      note="Each test, judged over its history. The most recently failed come first."
      actions={<CsvExport route="tests" params={query} />}
    >
      <Filters>
        <Search label="Search by test name" />
        <Choice name="class" label="Cause" unset="Any cause" options={CLASSES} />
        <Choice name="failed" label="Outcome" unset="All tests" options={{ true: "Have failed" }} />
      </Filters>
      <div class="card">
        <Listing query={tests} empty={empty} noun="test">
          {(items) => (
            <ul class="entries">
              {items.map((test) => (
                <TestEntry key={test.test} {...test} />
              ))}
            </ul>
          )}
        </Listing>
      </div>
    </View>
  );
}
