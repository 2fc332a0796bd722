import type { JSX } from "preact";
import { link, useAddress } from "../../address";
import { useGet } from "../../api/hooks";
import { Choice } from "../../parts/filters";
import { When } from "../../parts/labels";
import { Card, View } from "../../parts/page";
import { Empty, Listing, PAGE_SIZE } from "../../parts/states";
import { Table } from "../../parts/table";
import { currentToken, may } from "../../session";
import { Quarantines } from "./quarantines";
import { Retirements } from "./retirements";
import { Tokens } from "./tokens";
import { Webhooks } from "./webhooks";

function AuditCard({ route, title, note }: { route: "audit" | "/audit"; title: string; note: string }): JSX.Element {
  const entries = useGet(route, { limit: PAGE_SIZE, cursor: useAddress().query.cursor });
  return (
    <Card title={title} note={note} actions={<AuditRealm />}>
      <Listing
        query={entries}
        noun="change"
        empty={<Empty title="Nothing yet">Each such change is recorded here.</Empty>}
      >
        {(items) => (
          <Table
            rows={items}
            columns={[
              {
                title: "What",
                kind: "main",
                cell: ({ action, detail }) => [<code key={action}>{action}</code>, ` ${detail}`],
              },
              { title: "Who", cell: ({ actor }) => actor },
              { title: "When", cell: ({ time }) => <When time={time} /> },
            ]}
          />
        )}
      </Listing>
    </Card>
  );
}

const AuditRealm = (): JSX.Element | null =>
  may("admin") && !currentToken()?.project ? (
    <Choice name="of" label="Audit log of" unset="This project" options={{ all: "All projects' tokens" }} />
  ) : null;

const Audit = (): JSX.Element =>
  useAddress().query.of === "all" ? (
    <AuditCard
      route="/audit"
      title="Audit log for all projects"
      note="Who issued and revoked the tokens that open every project."
    />
  ) : (
    <AuditCard
      route="audit"
      title="Audit log"
      note="Who changed this project's tokens, or what its gate requires, and when."
    />
  );

const PANELS = [
  { path: "tokens", name: "Tokens", Panel: Tokens },
  { path: "webhooks", name: "Webhooks", Panel: Webhooks },
  { path: "quarantine", name: "Quarantine", Panel: Quarantines },
  { path: "retired", name: "Retired jobs", Panel: Retirements },
  { path: "audit", name: "Audit log", Panel: Audit },
] as const;

export function Settings(): JSX.Element {
  const { item } = useAddress();
  const shown = PANELS.find(({ path }) => path === item) ?? PANELS[0];
  return (
    <View title="Settings">
      <div class="sided">
        <nav aria-label="Settings">
          {PANELS.map(({ path, name }) => (
            <a key={path} href={link(`settings/${path}`)} aria-current={path === shown.path ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <div class="stack">
          <shown.Panel />
        </div>
      </div>
    </View>
  );
}
