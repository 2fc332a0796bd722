import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { address, BASE_URL, link, type Params } from "../address";
import { shellWord } from "../format";
import { Copyable } from "../parts/exports";
import { Field, Form } from "../parts/forms";
import { Icon } from "../parts/icon";
import { Card, View } from "../parts/page";
import { Empty } from "../parts/states";
import { may } from "../session";
import { useStore } from "../store";
import { drafts, upload } from "../uploads";

/** In the shell's words: the first of these variables that is set. */
const firstOf = (variables: string, otherwise: string): string =>
  variables.split(" ").reduceRight((rest, name) => `\${${name}:-${rest}}`, otherwise);

// Without a job's name, two jobs would read as one that flakes. Without a branch, a pull request would speak for main.
const JOB_IN_CI = firstOf("GITHUB_JOB CI_JOB_NAME BUILDKITE_LABEL JOB_NAME", "tests");
const BRANCH_IN_CI = firstOf(
  "GITHUB_HEAD_REF CI_COMMIT_REF_NAME BUILDKITE_BRANCH BRANCH_NAME",
  "$(git branch --show-current)",
);

function UploadForm(): JSX.Element {
  const { project } = address.value;
  const [over, setOver] = useState(false);
  const [labels, setLabels] = useState<Params>({});
  const draft = useStore(drafts)[project] ?? "";
  const setDraft = (text: string): void => drafts.set({ ...drafts.value, [project]: text });
  const take = (files?: FileList | null): void => {
    if (files?.length) upload([...files], labels);
  };
  const label = (name: string, title: string): JSX.Element => (
    <Field label={title}>
      <input onInput={({ currentTarget }) => setLabels({ ...labels, [name]: currentTarget.value.trim() })} />
    </Field>
  );
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: the file input inside does the same by keyboard
    <div
      class="padded stack"
      onDragOver={(event) => {
        event.preventDefault();
        setOver(true);
      }}
      onDragLeave={() => setOver(false)}
      onDrop={(event) => {
        event.preventDefault();
        setOver(false);
        take(event.dataTransfer?.files);
      }}
    >
      <div class="fields">
        {label("commit", "Commit (optional)")}
        {label("branch", "Branch (optional)")}
        {label("job", "Job (optional)")}
      </div>
      <label class={over ? "drop over" : "drop"}>
        <Icon name="upload" />
        <strong>Drop a file here, or choose one</strong>
        <span class="muted">A console log, a test report, an op case, or an archive of them</span>
        <input
          class="unseen"
          type="file"
          multiple
          onChange={({ currentTarget }) => {
            take(currentTarget.files);
            currentTarget.value = "";
          }}
        />
      </label>
      <Form
        submit="Analyse"
        onSubmit={() => upload([new File([draft], "the pasted text")], labels, () => setDraft(""))}
      >
        <Field label="Or paste a log">
          <textarea
            rows={6}
            required
            spellcheck={false}
            value={draft}
            onInput={({ currentTarget }) => setDraft(currentTarget.value)}
          />
        </Field>
      </Form>
    </div>
  );
}

export function UploadWays(): JSX.Element {
  const { project } = address.value;
  const command = [
    `export OPFLAKE_URL=${shellWord(BASE_URL.slice(0, -1))}`,
    `opflake run --project ${shellWord(project)} -- python -m pytest`,
  ];
  const curl = [
    "curl --fail-with-body --data-binary @report.xml",
    '-H "Authorization: Bearer $OPFLAKE_TOKEN"',
    '--url-query "commit=$(git rev-parse HEAD)"',
    '--url-query "branch=$branch" --url-query "job=$job"',
    shellWord(`${BASE_URL}api/v1/projects/${project}/runs`),
  ];
  return (
    <div class="columns even">
      <Card title="From this browser">
        {may("upload") ? (
          <UploadForm />
        ) : (
          <Empty title="Your token can only read">Ask an admin for one with the upload scope.</Empty>
        )}
      </Card>
      <Card title="From CI">
        <div class="padded stack">
          <p>
            Put an <a href={link("settings/tokens")}>upload token</a> in <code>OPFLAKE_TOKEN</code>, and send the
            results of every job, passed or failed: the gate passes only on proof.
          </p>
          <Copyable label="With the client" text={command.join("\n")} />
          <Copyable label="With curl" text={`branch=${BRANCH_IN_CI}\njob=${JOB_IN_CI}\n${curl.join(" \\\n  ")}`} />
          <p class="muted">
            Give each job a name of its own, and each leg of a matrix a <code>variant</code>.
          </p>
        </div>
      </Card>
    </div>
  );
}

export const Upload = (): JSX.Element => (
  <View title="Upload a run" note="opflake reads each failure, replays what it can, and says why it failed.">
    <UploadWays />
  </View>
);
