import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { useAddress } from "../../address";
import { write } from "../../api/client";
import { useGet } from "../../api/hooks";
import type { Token } from "../../api/types";
import { keysOf } from "../../lists";
import { Copyable } from "../../parts/exports";
import { Ask, Field } from "../../parts/forms";
import { When } from "../../parts/labels";
import { Card } from "../../parts/page";
import { Empty, Loaded } from "../../parts/states";
import { type Column, Table } from "../../parts/table";
import { currentToken, may } from "../../session";
import { SCOPES } from "../../words";

type TokenRoute = "tokens" | "/tokens";

function Revoke({ route, token }: { route: TokenRoute; token: Token }): JSX.Element {
  const own = token.id === currentToken()?.id;
  return (
    <Ask
      button={["Revoke", <span key="name" class="unseen">{` ${token.name}`}</span>]}
      title={`Revoke ${token.name} (token ${token.id})?`}
      submit="Revoke it"
      onSubmit={() => write("delete", `${route}/{id}`, { id: token.id })}
    >
      <p class="muted">
        {own ? "You are signed in with it, and will be signed out." : "Whatever uses it is refused from now on."} This
        can't be undone.
      </p>
    </Ask>
  );
}

function TokenCard({ route, title }: { route: TokenRoute; title: string }): JSX.Element {
  const tokens = useGet(route, { limit: 1000 });
  const [issued, setIssued] = useState<{ id: number; name: string; token: string }>();
  const scopes = keysOf(SCOPES).filter((scope) => scope !== "worker" || route === "/tokens");
  const columns: Column<Token>[] = [
    {
      title: "Name",
      kind: "main",
      cell: ({ name, id }) => (
        <p class="entry-title">
          <strong>{name}</strong>
          <span class="muted">token {id}</span>
          {id === currentToken()?.id && <span class="tag">Yours</span>}
        </p>
      ),
    },
    { title: "Scope", cell: ({ scope }) => SCOPES[scope].name },
    { title: "Created", cell: ({ created }) => <When time={created} /> },
    {
      title: "State",
      kind: "action",
      cell: (token) =>
        token.revoked ? <span class="muted">Revoked</span> : <Revoke key={token.id} route={route} token={token} />,
    },
  ];
  const issue = (
    <Ask
      button="New token"
      title="Issue a token"
      submit="Issue it"
      onSubmit={async (fields) => setIssued(await write("post", route, {}, fields))}
    >
      <Field label="Name">
        <input name="name" required placeholder="Who or what will use it" />
      </Field>
      <Field label="Scope">
        <select name="scope">
          {scopes.map((scope) => (
            <option key={scope} value={scope}>
              {SCOPES[scope].name}: {SCOPES[scope].meaning}
            </option>
          ))}
        </select>
      </Field>
    </Ask>
  );
  return (
    <Card title={title} actions={issue}>
      {issued && (
        <div class="padded" role="status">
          <Copyable
            label={`The token for ${issued.name} (token ${issued.id}). Copy it now: it is not shown again.`}
            text={issued.token}
          />
        </div>
      )}
      <Loaded query={tokens}>
        {({ items }) =>
          items.length ? (
            <Table rows={items} columns={columns} />
          ) : (
            <Empty title="No tokens yet">Issue one with the upload scope for CI, and read ones for people.</Empty>
          )
        }
      </Loaded>
    </Card>
  );
}

export function Tokens(): JSX.Element {
  const { project } = useAddress();
  if (!may("admin")) {
    return (
      <Card title="Tokens">
        <Empty title="Only an admin manages tokens">Ask one, or sign out and sign in with an admin token.</Empty>
      </Card>
    );
  }
  return (
    <>
      <TokenCard route="tokens" title={`Tokens for ${project}`} />
      {!currentToken()?.project && <TokenCard route="/tokens" title="Tokens for all projects" />}
    </>
  );
}
