import type { JSX } from "preact";
import { link, useAddress } from "../../address";
import { useGet } from "../../api/hooks";
import { When } from "../../parts/labels";
import { Card, View } from "../../parts/page";
import { Empty, Listing, PAGE_SIZE } from "../../parts/states";
import { Table } from "../../parts/table";
import { Quarantines } from "./quarantines";
import { Tokens } from "./tokens";
import { Webhooks } from "./webhooks";

function Audit(): JSX.Element {
  const entries = useGet("audit", { limit: PAGE_SIZE, cursor: useAddress().query.cursor });
  return (
    <Card title="Audit log" note="Who changed tokens, quarantines and deliveries, and when.">
      <Listing query={entries} empty={<Empty title="Nothing yet">Each such change is recorded here.</Empty>}>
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

const PANELS = [
  { path: "tokens", name: "Tokens", Panel: Tokens },
  { path: "webhooks", name: "Webhooks", Panel: Webhooks },
  { path: "quarantine", name: "Quarantine", Panel: Quarantines },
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
