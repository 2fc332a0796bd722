import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { BASE_URL, useAddress } from "../../address";
import { useGet } from "../../api/hooks";
import type { Provider, Reply } from "../../api/types";
import { joined, sentence } from "../../format";
import { distinct, keysOf } from "../../lists";
import { Copyable } from "../../parts/exports";
import { Choice } from "../../parts/filters";
import { Badge, When } from "../../parts/labels";
import { Card } from "../../parts/page";
import { Loaded } from "../../parts/states";
import { PROVIDERS, type Status } from "../../words";
import { Deliveries } from "./deliveries";

type Hooks = Reply<"webhooks">;
type Call = Hooks["calls"][number];

const SET_UPS: Record<Provider, { repository: string; token: string; where: string }> = {
  github: {
    repository: "owner/name",
    token: "a token with Actions: read",
    where: "Under the repository's Settings, Webhooks, add this address and the secret, and tick Workflow runs.",
  },
  gitlab: {
    repository: "group/project",
    token: "a token with read_api",
    where: "Under the project's Settings, Webhooks, add this address and the secret token, and tick Pipeline events.",
  },
  jenkins: {
    repository: "folder/job",
    token: "user:api-token",
    where: "Give the job a Notification endpoint with this address, as JSON, for Job Finalized. Put in your secret.",
  },
  buildkite: {
    repository: "organisation/pipeline",
    token: "a token that reads builds, logs and artifacts",
    where: "Under Notification Services, add a webhook with this address and the token, and tick build.finished.",
  },
};

const OUTCOMES: Record<Call["outcome"], Status> = {
  stored: { name: "Taken", tone: "good" },
  duplicate: { name: "Duplicate", tone: "quiet" },
  ignored: { name: "Ignored", tone: "quiet" },
  refused: { name: "Refused", tone: "bad" },
};

function HookAddress({ provider, hooks }: { provider: Provider; hooks: Hooks }): JSX.Element {
  const base = (hooks.public_url || BASE_URL).replace(/\/$/, "");
  const secret = provider === "jenkins" ? "?token=SECRET" : "";
  return (
    <>
      <p>{SET_UPS[provider].where}</p>
      <Copyable
        label="Address"
        text={`${base}/api/v1/projects/${useAddress().project}/webhooks/${provider}${secret}`}
      />
    </>
  );
}

function ProviderCard({ provider, hooks }: { provider: Provider; hooks: Hooks }): JSX.Element {
  const hook = hooks.items.find((item) => item.provider === provider);
  const calls = hooks.calls.filter((call) => call.provider === provider);
  const note = hook ? joined([hook.repository, hook.post_status && "posts the gate as a status"]) : "Not set up";
  return (
    <Card title={PROVIDERS[provider]} note={note}>
      <div class="padded stack tight">
        {hook && <HookAddress provider={provider} hooks={hooks} />}
        <h3>{calls.length ? "Its last calls" : "It has not called since the daemon started."}</h3>
      </div>
      <ul class="lines">
        {calls.map(({ outcome, detail, received }, position) => (
          <li key={position}>
            <p>
              <Badge {...OUTCOMES[outcome]} /> {sentence(detail)}
            </p>
            <span class="number muted">
              <When time={received} />
            </span>
          </li>
        ))}
      </ul>
    </Card>
  );
}

function ConfigFile({ file }: { file: string | null }): JSX.Element {
  if (file) return <code>{file}</code>;
  return (
    <>
      {file === null ? "the file that the daemon is given with " : "a new file, name it with "}
      <code>opflake serve --config FILE</code>
    </>
  );
}

const randomSecret = (): string =>
  Array.from(crypto.getRandomValues(new Uint8Array(20)), (byte) => byte.toString(16).padStart(2, "0")).join("");

function NewProvider({ hooks }: { hooks: Hooks }): JSX.Element {
  const { project, query } = useAddress();
  const first = hooks.items.length ? undefined : "github";
  const provider = keysOf(PROVIDERS).find((name) => name === query.add) ?? first;
  const others = Object.fromEntries(Object.entries(PROVIDERS).filter(([name]) => name !== first));
  // A placeholder that was left in would be a secret that everybody knows.
  const [secret] = useState(randomSecret);
  const settings = provider && [
    `[projects."${project}".providers.${provider}]`,
    `secret = "${secret}"`,
    `repository = "${SET_UPS[provider].repository}"`,
    `token = "${SET_UPS[provider].token}"`,
    ...(provider === "jenkins" ? ['api = "https://jenkins.example.org"'] : []),
  ];
  return (
    <Card
      title="Add a provider"
      note="CI calls a webhook when a job ends, and opflake fetches its reports and log."
      actions={<Choice name="add" label="Provider" unset={first ? PROVIDERS[first] : "Choose one"} options={others} />}
    >
      {provider && settings && (
        <div class="padded stack tight">
          <p>
            Put this in <ConfigFile file={hooks.config_file} />, and restart the daemon.
          </p>
          <Copyable label={`Configuration for ${PROVIDERS[provider]}`} text={settings.join("\n")} />
          <HookAddress provider={provider} hooks={hooks} />
        </div>
      )}
    </Card>
  );
}

export const Webhooks = (): JSX.Element => (
  <>
    <Loaded query={useGet("webhooks")}>
      {(hooks) => (
        <div class="stack">
          {distinct([...hooks.items, ...hooks.calls].map(({ provider }) => provider)).map((provider) => (
            <ProviderCard key={provider} provider={provider} hooks={hooks} />
          ))}
          <NewProvider hooks={hooks} />
        </div>
      )}
    </Loaded>
    <Deliveries />
  </>
);
