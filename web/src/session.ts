import { storageKey } from "./address";
import { ApiError, bearer, send, urlOf } from "./api/client";
import type { Scope, Token } from "./api/types";
import { Store } from "./store";

const KEY = storageKey("token");
const WEAKEST_FIRST: Scope[] = ["worker", "read", "upload", "admin"];

const REFUSALS: Record<number, string> = {
  401: "This token is not accepted. It may be mistyped or revoked, or belong to another daemon.",
  403: "This is a worker's token, which can't open the dashboard. Ask an admin for one with the read scope.",
};

type Session = { state: "checking" } | { state: "out"; error?: Error } | { state: "in"; token: Token };

export const session = new Store<Session>({ state: "checking" });

bearer.subscribe((token) => {
  if (token || session.value.state !== "in") return;
  localStorage.removeItem(KEY);
  session.set({ state: "out", error: new Error("Your token is no longer accepted. It may have been revoked.") });
});

/** Takes a token as it is pasted: alone, after "Bearer", or in a sign-in link. It is kept only once it has worked. */
export async function signIn(pasted: string): Promise<void> {
  const secret = /(?:token=|bearer\s+|^\s*)([\w.~+/-]+)(?:#\S*)?\s*$/i.exec(pasted)?.[1];
  if (!secret) throw new Error("That is not a token. Paste the token alone, or the whole sign-in link.");
  const reply = await send(urlOf("/session", {}), {}, secret).catch((error) => {
    throw error instanceof ApiError ? new Error(REFUSALS[error.status] ?? error.message) : error;
  });
  const token: Token = await reply.json();
  localStorage.setItem(KEY, secret);
  bearer.set(secret);
  session.set({ state: "in", token });
}

export function signOut(): void {
  localStorage.removeItem(KEY);
  session.set({ state: "out" });
  bearer.set("");
}

/** Signs in with the link's token, which leaves the address bar and the history first, or else with the kept one. */
export function resumeSession(): void {
  const linked = new URLSearchParams(location.search).get("token");
  if (linked !== null) history.replaceState(history.state, "", location.pathname + location.hash);
  const secret = linked || localStorage.getItem(KEY);
  if (!secret) session.set({ state: "out" });
  else signIn(secret).catch((error: Error) => session.set({ state: "out", error }));
}

addEventListener("storage", ({ key }) => key === KEY && location.reload());

export const currentToken = (): Token | undefined => (session.value.state === "in" ? session.value.token : undefined);

export function may(scope: Scope): boolean {
  const token = currentToken();
  return token !== undefined && WEAKEST_FIRST.indexOf(token.scope) >= WEAKEST_FIRST.indexOf(scope);
}
