import { Store, useStore } from "./store";

/** The daemon's own address. It may sit behind a proxy, under a path. */
export const BASE_URL = new URL(".", location.href).href;

/** Daemons under one host share an origin, and so a localStorage. */
export const storageKey = (name: string): string => `opflake.${name} ${BASE_URL}`;

export type Params = Record<string, string | number | boolean | null | undefined>;

/** `#/p/PROJECT/VIEW/ITEM?QUERY`. Every filter is in the query, so any state of any view can be linked to. */
interface Address {
  project: string;
  view: string;
  item: string;
  query: Record<string, string>;
}

function parse(): Address {
  const [, path = "", search] = /^#?([^?]*)(.*)/s.exec(location.hash) ?? [];
  const [, , project = "", view = "", item = ""] = path.split("/");
  return { project, view, item, query: Object.fromEntries(new URLSearchParams(search)) };
}

export const address = new Store(parse());

// Each entry of the tab's history has a key, under which its scroll position is kept.
const scrolled = new Map<number, number>();
let entry = 0;
/** The filters and page that each list last had. */
const lastQueries = new Map<string, Params>();

function arrive(): void {
  scrolled.set(entry, scrollY);
  if (!history.state) history.replaceState(Math.random(), "");
  entry = history.state;
  const now = parse();
  if (!now.item) lastQueries.set(`${now.project}/${now.view}`, now.query);
  address.set(now);
}
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
arrive();

/** Where this entry of the history was left; the top for a new one. */
export const scrollWhenLeft = (): number => scrolled.get(entry) ?? 0;

export const useAddress = (): Address => useStore(address);

/** With its question mark, and without the parameters that are empty. */
export function queryString(params: Params): string {
  const given = Object.entries(params).filter(([, value]) => value !== "" && value != null);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

export const projectLink = (project: string): string => `#/p/${project}`;

/** A view of the current project. */
export const link = (path: string, params: Params = {}): string =>
  `${projectLink(address.value.project)}${path && "/"}${path}${queryString(params)}`;

/** A list as it was last seen. */
export const linkBack = (view: string): string => link(view, lastQueries.get(`${address.value.project}/${view}`));

export const testLink = (test: string): string => link("tests/history", { test });

/** This view with other parameters, from its first page. */
export function relink(changes: Params): string {
  const { view, item, query } = address.value;
  return link(item ? `${view}/${item}` : view, { ...query, cursor: null, ...changes });
}

export function navigate(href: string, how: "push" | "replace" = "push"): void {
  history[`${how}State`](how === "replace" ? entry : null, "", href);
  arrive();
}
