import type { JSX } from "preact";
import { BASE_URL } from "../address";
import { noteChange, send } from "../api/client";
import type { Gate } from "../api/types";
import { FirstFew } from "../parts/first_few";
import { Ask, Field } from "../parts/forms";
import { Card } from "../parts/page";
import { may } from "../session";

type WayOut = Gate["ways_out"][number];
type AdminCall = NonNullable<WayOut["request"]>;

const ACTS: [route: RegExp, name: string, effect: string][] = [
  [/retirements$/, "Retire the job", "No commit will wait for this job, until it is required again under Settings."],
  [/acceptances$/, "Accept the smaller suite", "Each job of this commit, and of those after it, may run as few tests."],
  [/./, "Dismiss", "The gate will judge the commit without the results that are missing."],
];

function AdminAct({ method, path, body }: AdminCall): JSX.Element {
  const [, name = "", effect] = ACTS.find(([route]) => route.test(path)) ?? [];
  async function act(fields: Record<string, string>): Promise<void> {
    await send(BASE_URL + path.slice(1), { method, body: body && JSON.stringify({ ...body, ...fields }) });
    noteChange();
  }
  return (
    <Ask button={name} title={`${name}?`} submit="Do it" onSubmit={act}>
      <p class="muted">{effect} The audit log will name you.</p>
      {body && (
        <Field label="Reason">
          <input name="reason" required />
        </Field>
      )}
    </Ask>
  );
}

export const WaysOut = ({ ways }: { ways: WayOut[] }): JSX.Element => (
  <Card title="What to do">
    <ul class="lines">
      <FirstFew>
        {ways.map(({ text, request }) => (
          <li key={text}>
            <p>{text}</p>
            {request && may("admin") && (
              <span class="actions">
                <AdminAct {...request} />
              </span>
            )}
          </li>
        ))}
      </FirstFew>
    </ul>
  </Card>
);
