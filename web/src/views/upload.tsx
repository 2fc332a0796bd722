import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { address, BASE_URL, link, navigate, type Params } from "../address";
import { write } from "../api/client";
import { useAction } from "../api/hooks";
import { shellWord } from "../format";
import { Copyable } from "../parts/exports";
import { Field, Form } from "../parts/forms";
import { Icon } from "../parts/icon";
import { Card, View } from "../parts/page";
import { Empty, Problem } from "../parts/states";
import { may } from "../session";

/** Each file is a run. One that is refused stops the rest, and is named. */
async function upload(files: File[], labels: Params): Promise<void> {
  let target = link("runs");
  for (const file of files) {
    const run = await write("post", "runs", labels, file).catch((error: Error) => {
      const stored = files.indexOf(file) ? ", but the files before it were" : "";
      throw new Error(`The upload of ${file.name} was not stored${stored}: ${error.message}`);
    });
    if (files.length === 1) target = link(`runs/${run.id}`);
  }
  navigate(target);
}

function UploadForm(): JSX.Element {
  const { busy, error, run } = useAction();
  const [over, setOver] = useState(false);
  const [labels, setLabels] = useState<Params>({});
  const take = (files?: FileList | null): void => {
    const taken = [...(files ?? [])];
    if (taken.length) run(() => upload(taken, labels));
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
        {busy ? <span class="spinner" /> : <Icon name="upload" />}
        <strong>{busy ? "Uploading…" : "Drop a file here, or choose one"}</strong>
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
      <Problem error={error} />
      <Form submit="Analyse" onSubmit={({ log = "" }) => upload([new File([log], "the pasted text")], labels)}>
        <Field label="Or paste a log">
          <textarea name="log" rows={6} required spellcheck={false} />
        </Field>
      </Form>
    </div>
  );
}

export function UploadWays(): JSX.Element {
  const { project } = address.value;
  const command = [
    `export OPFLAKE_URL=${shellWord(BASE_URL.slice(0, -1))}`,
    `opflake upload --project ${shellWord(project)} report.xml`,
  ];
  const curl = [
    "curl --fail-with-body --data-binary @report.xml",
    '-H "Authorization: Bearer $OPFLAKE_TOKEN"',
    '--url-query "commit=$(git rev-parse HEAD)"',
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
            Put an <a href={link("settings/tokens")}>upload token</a> in <code>OPFLAKE_TOKEN</code>, and send the report
            after every job, passed or failed: the passes make a test's history.
          </p>
          <Copyable label="With the client" text={command.join("\n")} />
          <Copyable label="With curl" text={curl.join(" \\\n  ")} />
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
