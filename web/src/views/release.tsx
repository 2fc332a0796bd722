import type { JSX } from "preact";
import { link, navigate, relink, useAddress } from "../address";
import { useGet } from "../api/hooks";
import type { Commit, Gate } from "../api/types";
import { joined, sentence, shortCommit, whole } from "../format";
import { Download } from "../parts/exports";
import { FindingList } from "../parts/finding_list";
import { Field } from "../parts/forms";
import { GateBanner, isUnsettled } from "../parts/gate_banner";
import { Card, View } from "../parts/page";
import { QueueNotice } from "../parts/queue";
import { Empty, Loaded } from "../parts/states";
import { Comparison } from "./comparison";

const RULINGS_SHOWN = 10;
const MOST_RULINGS_SHOWN = 500;

function Rulings({ title, rulings, count }: { title: string; rulings: Gate["blocking"]; count: number }): JSX.Element {
  const shown = Math.min(count, MOST_RULINGS_SHOWN);
  return (
    <Card title={`${title} (${whole(count)})`}>
      <FindingList
        findings={rulings}
        text={({ reason, verdict }) => [<strong key="reason">{sentence(reason)}</strong>, " ", verdict.summary]}
      />
      {count > rulings.length && (
        <div class="pager">
          {shown > rulings.length ? (
            <a class="button" href={relink({ all: true })}>
              Show {whole(shown - rulings.length)} more
            </a>
          ) : (
            <a class="button" href={link("findings", { commit: rulings[0]?.commit })}>
              All findings of this commit
            </a>
          )}
        </div>
      )}
    </Card>
  );
}

function Decision({ commit }: { commit: string }): JSX.Element {
  const limit = useAddress().query.all ? MOST_RULINGS_SHOWN : RULINGS_SHOWN;
  const query = useGet("gate", { commit, limit }, isUnsettled);
  const runs = useGet("runs", { commit, limit: 1 });
  const actions = (
    <>
      <a class="button" href={link("runs", { commit })}>
        Its runs
      </a>
      <Download route="gate" params={{ commit, limit: 10_000 }} format="markdown" name={`gate-${shortCommit(commit)}`}>
        Export report
      </Download>
    </>
  );
  return (
    <Loaded query={query}>
      {(gate) => (
        <div class="stack">
          <GateBanner gate={gate} actions={actions} />
          <div class="columns even">
            <div class="stack">
              {gate.blocking_count > 0 && (
                <Rulings title="Blocking" rulings={gate.blocking} count={gate.blocking_count} />
              )}
              {gate.excused_count > 0 && <Rulings title="Excused" rulings={gate.excused} count={gate.excused_count} />}
            </div>
            <Loaded query={runs}>{({ items }) => items.length > 0 && <Comparison head={commit} />}</Loaded>
          </div>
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
        <input name="commit" list="commits" defaultValue={commit} placeholder="The latest" autocomplete="off" />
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
  const commits = useGet("commits", { limit: 20 });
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
          <Decision key={commit} commit={commit} />
        ) : (
          <Loaded query={commits}>{() => <div class="card">{none}</div>}</Loaded>
        )}
      </div>
    </View>
  );
}
