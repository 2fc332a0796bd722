import type { JSX } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { link, navigate, scrollWhenLeft, useAddress } from "./address";
import { Header } from "./header";
import { View } from "./parts/page";
import { Empty, Loading, Problem } from "./parts/states";
import { UploadNotices } from "./parts/upload_notices";
import { session } from "./session";
import { useStore } from "./store";
import { Clusters } from "./views/clusters";
import { FindingView } from "./views/finding/finding";
import { Findings } from "./views/findings";
import { Hardware } from "./views/hardware";
import { Overview } from "./views/overview";
import { Projects } from "./views/projects";
import { Release } from "./views/release";
import { Runs, RunView } from "./views/runs";
import { Settings } from "./views/settings/settings";
import { SignIn } from "./views/sign_in";
import { TestView } from "./views/test";
import { Tests } from "./views/tests";
import { Upload } from "./views/upload";

interface Section {
  path: string;
  /** Its name in the navigation. */
  tab?: string;
  view: () => JSX.Element;
  /** The view of `PATH/ITEM`. */
  item?: () => JSX.Element;
}

const SECTIONS: Section[] = [
  { path: "", tab: "Overview", view: Overview },
  { path: "findings", tab: "Findings", view: Findings, item: FindingView },
  { path: "tests", tab: "Tests", view: Tests, item: TestView },
  { path: "runs", tab: "Runs", view: Runs, item: RunView },
  { path: "clusters", tab: "Clusters", view: Clusters },
  { path: "hardware", tab: "Hardware", view: Hardware },
  { path: "release", tab: "Release", view: Release },
  { path: "settings", tab: "Settings", view: Settings, item: Settings },
  { path: "upload", view: Upload },
];

const NotFound = (): JSX.Element => (
  <View title="No such page">
    <Empty title="Nothing has this address">
      Check the link, or <a href={link("")}>go to the overview</a>.
    </Empty>
  </View>
);

function CurrentView(): JSX.Element {
  const { project, view, item } = useAddress();
  const [error] = useErrorBoundary(console.error);
  if (error) return <Problem error={new Error(`This page could not be drawn (${error}). Reload to try again.`)} />;
  const section = SECTIONS.find(({ path }) => path === view);
  const Shown = project ? ((item ? section?.item : section?.view) ?? NotFound) : Projects;
  return <Shown />;
}

/** `/` goes to the view's search field, or else to the search of tests. */
function searchOnSlash(event: KeyboardEvent): void {
  const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || typing || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const field = document.querySelector<HTMLElement>("input[type=search]");
  if (field) field.focus();
  else navigate(link("tests"));
}

/** The page grows as its data arrives, so this follows it until it gets there, or the reader takes over. */
function scrollBackTo(top: number): () => void {
  const following = new AbortController();
  const growth = new ResizeObserver(() => {
    scrollTo(0, top);
    if (scrollY >= top - 1) stop();
  });
  function stop(): void {
    growth.disconnect();
    following.abort();
  }
  scrollTo(0, top);
  growth.observe(document.body);
  for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, stop, { signal: following.signal });
  return stop;
}

function Workspace(): JSX.Element {
  const { project, view, item, query } = useAddress();
  const main = useRef<HTMLElement>(null);
  const place = [project, view, item, query.cursor, view === "tests" && query.test].join("/");
  const arrived = useRef(place);

  // A new view starts at its top, for the eye and for the keyboard, and one that is gone back to where it was left.
  useLayoutEffect(() => {
    if (arrived.current === place) return;
    arrived.current = place;
    const search = view === "tests" ? main.current?.querySelector("input") : null;
    (search ?? main.current)?.focus({ preventScroll: true });
    return scrollBackTo(scrollWhenLeft());
  }, [place, view]);

  useLayoutEffect(() => {
    if (project) addEventListener("keydown", searchOnSlash);
    return () => removeEventListener("keydown", searchOnSlash);
  }, [project]);

  return (
    <>
      <Header tabs={SECTIONS} skip={() => main.current?.focus()} />
      <main ref={main} tabIndex={-1}>
        <UploadNotices />
        <CurrentView key={place} />
      </main>
    </>
  );
}

export function App(): JSX.Element {
  const now = useStore(session);
  if (now.state === "checking") return <Loading />;
  return now.state === "out" ? <SignIn error={now.error} /> : <Workspace />;
}
