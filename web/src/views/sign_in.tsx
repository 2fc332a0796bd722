import type { JSX } from "preact";
import { Brand } from "../header";
import { Field, Form } from "../parts/forms";
import { useTitle } from "../parts/page";
import { Problem } from "../parts/states";
import { session, signIn } from "../session";

export function SignIn({ error }: { error?: Error }): JSX.Element {
  useTitle("Sign in");
  function submit({ token = "" }: Record<string, string>): Promise<void> {
    session.set({ state: "out" });
    return signIn(token);
  }
  return (
    <main class="alone">
      <Brand />
      <div class="card padded">
        <h1>Sign in</h1>
        <p class="muted">
          The daemon prints a sign-in link when it first starts, and keeps the token in <code>admin.token</code> in its
          data folder. An admin can issue you one under Settings.
        </p>
        <Problem error={error} />
        <Form submit="Sign in" onSubmit={submit}>
          <Field label="Token">
            <input name="token" type="password" autocomplete="current-password" required />
          </Field>
        </Form>
      </div>
    </main>
  );
}
