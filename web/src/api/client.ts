import { address, BASE_URL, type Params, queryString } from "../address";
import { Store } from "../store";
import type { Reply, Route } from "./types";

export class ApiError extends Error {
  /** The status is 0 when the daemon did not answer. */
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** The only proof of identity. With no cookie, another site has nothing to write with. */
export const bearer = new Store("");

/** Counts the changes that this page knows of; each one makes the views read again. */
export const changes = new Store(0);
export const noteChange = (): void => changes.set(changes.value + 1);

/** Parameters fill the route's `{places}`, and the rest make its query. `project` is by default the one in view. */
export function urlOf(route: Route, params: Params): string {
  const { project = address.value.project, ...rest } = params;
  const path = route.replace(/{(\w+)}/g, (_, name: string) => {
    delete rest[name];
    return encodeURIComponent(String(params[name]));
  });
  const realm = route.startsWith("/") ? "" : `/projects/${encodeURIComponent(String(project))}/`;
  return `${BASE_URL}api/v1${realm}${path}${queryString(rest)}`;
}

export async function send(url: string, init: RequestInit = {}, token = bearer.value): Promise<Response> {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch(url, { ...init, headers, cache: "no-store" }).catch(() => {
    throw new ApiError(0, "The daemon does not answer. Check that opflake serve is running.");
  });
  if (response.ok) return response;
  if (response.status === 401 && token === bearer.value) bearer.set("");
  const problem: { detail?: string } = await response.json().catch(() => ({}));
  throw new ApiError(response.status, problem.detail ?? `The server answered with status ${response.status}.`);
}

export async function write<R extends Route, M extends "post" | "delete">(
  method: M,
  route: R,
  params: Params = {},
  body?: Blob | Params,
): Promise<Reply<R, M>> {
  const init = { method: method.toUpperCase(), body: body instanceof Blob ? body : JSON.stringify(body) };
  const reply = await (await send(urlOf(route, params), init)).json();
  // After the caller's turn, in which it may leave the view of what it has deleted.
  setTimeout(noteChange);
  return reply;
}

/** A long table comes in pages, each with the heading and a link to the next. */
async function pagesFrom(url: string, isFirst = true): Promise<Blob[]> {
  const response = await send(url);
  const next = /^<(\?.*)>; rel="next"/.exec(response.headers.get("link") ?? "")?.[1];
  const page = isFirst ? await response.blob() : new Blob([(await response.text()).replace(/^.*\r\n/, "")]);
  return next ? [page, ...(await pagesFrom(new URL(next, url).href, false))] : [page];
}

/** A plain link would not carry the token. */
export async function download(route: Route, params: Params, name: string): Promise<void> {
  save(await pagesFrom(urlOf(route, params)), name);
}

export function save(parts: BlobPart[], name: string): void {
  const href = URL.createObjectURL(new Blob(parts));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}
