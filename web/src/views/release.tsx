import type { ComponentChildren, JSX } from "preact";
import { link, navigate, relink, useAddress } from "../address";
import { useGet } from "../api/hooks";
import type { Commit, Gate } from "../api/types";
import { useBranch } from "../branches";
import { joined, sentence, shortCommit, whole } from "../format";
import { Download } from "../parts/exports";
import { FindingList } from "../parts/finding_list";
import { Field } from "../parts/forms";
import { GateBanner, isUnsettled } from "../parts/gate_banner";
import { NotRunList } from "../parts/not_run_list";
import { Card, View } from "../parts/page";
import { QueueNotice } from "../parts/queue";
import { Empty, Loaded } from "../parts/states";
import { Comparison } from "./comparison";
import { WaysOut } from "./ways_out";

const RULINGS_SHOWN = 25;
const MOST_RULINGS_SHOWN = 500;
const MOST_RULINGS_EXPORTED = 10_000;

interface SectionProps {
  title: string;
  note?: string;
  count: number;
  shown: number;
  children: ComponentChildren;
}

function Section({ title, note, count, shown, children }: SectionProps): JSX.Element | null {
  if (!count) return null;
  const more = Math.min(count, MOST_RULINGS_SHOWN) - shown;
  return (
    <Card title={`${title} (${whole(count)})`} note={note}>
      {children}
      {count > shown && (
        <div class="pager">
          {more > 0 ? (
            <a class="button" href={relink({ all: true })}>
              Show {whole(more)} more
            </a>
          ) : (
            <span class="muted">Export the report for the rest.</span>
          )}
        </div>
      )}
    </Card>
  );
}

const Rulings = ({
  rulings,
  ...section
}: { rulings: Gate["blocking"] } & Omit<SectionProps, "shown" | "children">): JSX.Element => (
  <Section {...section} shown={rulings.length}>
    <FindingList
      findings={rulings}
      groupBy={({ reason }) => reason}
      text={({ reason, verdict }) => [<strong key="reason">{sentence(reason)}</strong>, " ", verdict.summary]}
    />
  </Section>
);

const Reasons = ({ gate }: { gate: Gate }): JSX.Element => (
  <div class="stack">
    {gate.ways_out.length > 0 && <WaysOut ways={gate.ways_out} />}
    <Rulings title="Blocking" rulings={gate.blocking} count={gate.blocking_count} />
    <Rulings
      title="Failing at the base too"
      note="They do not block this change, but they do block a release."
      rulings={gate.preexisting}
      count={gate.preexisting_count}
    />
    <Rulings title="Excused" rulings={gate.excused} count={gate.excused_count} />
    <Section title="Not run" note="Earlier commits ran these." count={gate.not_run_count} shown={gate.not_run.length}>
      <NotRunList tests={gate.not_run} />
    </Section>
  </div>
);

function Decision({ commit, main }: { commit: string; main?: string }): JSX.Element {
  const { all, base } = useAddress().query;
  const query = useGet("gate", { commit, base, limit: all ? MOST_RULINGS_SHOWN : RULINGS_SHOWN }, isUnsettled);
  const runs = useGet("runs", { commit, limit: 1 });
  const actionsFor = ({ branch }: Gate): JSX.Element => (
    <>
      {!base && main && branch && branch !== main && (
        <a class="button" href={relink({ commit, base: main })}>
          Compare with {main}
        </a>
      )}
      <a class="button" href={link("runs", { commit })}>
        Its runs
      </a>
      <Download
        route="gate"
        params={{ commit, base, limit: MOST_RULINGS_EXPORTED }}
        format="markdown"
        name={`gate-${shortCommit(commit)}`}
      >
        Export report
      </Download>
    </>
  );
  return (
    <Loaded query={query}>
      {(gate) => (
        <div class="stack">
          <GateBanner gate={gate} actions={actionsFor(gate)} />
          {gate.known && (
            <div class="columns even">
              <Reasons gate={gate} />
              <Loaded query={runs}>{({ items }) => items.length > 0 && <Comparison head={commit} />}</Loaded>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}

function CommitPicker({ commit, commits }: { commit: string; commits: Commit[] }): JSX.Element {
  const { base = "" } = useAddress().query;
  return (
    <form
      key={`${commit} ${base}`}
      class="picker"
      onSubmit={(event) => {
        event.preventDefault();
        const field = (name: string): string => String(new FormData(event.currentTarget).get(name)).trim();
        navigate(link("release", { commit: field("commit"), base: field("base") }));
      }}
    >
      <Field label="Commit, tag or branch">
        <input name="commit" list="commits" defaultValue={commit} placeholder="The main branch" autocomplete="off" />
      </Field>
      <Field label="Compare with">
        <input name="base" list="commits" defaultValue={base} placeholder="The previous" autocomplete="off" />
      </Field>
      <button type="submit">Show</button>
      <datalist id="commits">
        {commits.map(({ commit, branch, tags }) => (
          <option key={commit} value={commit} label={joined([...tags, branch])} />
        ))}
      </datalist>
    </form>
  );
}

export function Release(): JSX.Element {
  const { query } = useAddress();
  const commits = useBranch(20);
  const named = commits.data?.items.filter(({ commit }) => commit) ?? [];
  const commit = query.commit ?? named[0]?.commit;
  const none = (
    <Empty title="No commits yet">
      The gate judges a commit. <a href={link("upload")}>Upload a run</a> that names one.
    </Empty>
  );
  return (
    <View title="Release" actions={<CommitPicker commit={commit ?? ""} commits={named} />}>
      <div class="stack">
        <QueueNotice />
        {commit ? (
          <Decision key={commit} commit={commit} main={commits.data?.main_branch} />
        ) : (
          <Loaded query={commits}>{() => <div class="card">{none}</div>}</Loaded>
        )}
      </div>
    </View>
  );
}
