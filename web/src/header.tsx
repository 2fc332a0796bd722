import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { link, storageKey, useAddress } from "./address";
import { Icon } from "./parts/icon";
import { may, signOut } from "./session";

const THEME_KEY = storageKey("theme");
const root = document.documentElement;
root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";

/** Switching back to the system's theme follows the system again. */
function switchTheme(): void {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === other ? "" : other;
  localStorage.setItem(THEME_KEY, root.dataset.theme);
}

export const Brand = (): JSX.Element => (
  <span class="brand">
    <img src="assets/icon.svg" alt="" width={22} height={22} />
    opflake
  </span>
);

interface HeaderProps {
  tabs: { path: string; tab?: string }[];
  skip: () => void;
}

export function Header({ tabs, skip }: HeaderProps): JSX.Element {
  const { project, view } = useAddress();
  const current = useRef<HTMLAnchorElement>(null);
  useLayoutEffect(() => current.current?.parentElement?.scrollTo(current.current.offsetLeft - innerWidth / 3, 0));
  return (
    <header>
      <button type="button" class="skip" onClick={skip}>
        Skip to the content
      </button>
      <div class="bar">
        <a href="#/">
          <Brand />
        </a>
        {project && (
          <a class="project" href="#/?all=1" title="All projects">
            {project}
          </a>
        )}
        <div class="actions">
          {project && (
            <a class="button finder" href={link("tests")} aria-keyshortcuts="/">
              <Icon name="search" />
              <span class="wide-only">Search tests</span>
              <kbd>/</kbd>
            </a>
          )}
          {project && may("upload") && (
            <a class="button" href={link("upload")}>
              <Icon name="upload" />
              <span class="wide-only">Upload</span>
            </a>
          )}
          <button type="button" class="plain" onClick={switchTheme} title="Switch between light and dark">
            <Icon name="theme" />
            <span class="unseen">Switch between light and dark</span>
          </button>
          <button type="button" class="plain" onClick={signOut}>
            Sign out
          </button>
        </div>
      </div>
      {project && (
        <nav class="tabs" aria-label="Project">
          {tabs.map(
            ({ path, tab }) =>
              tab && (
                <a key={path} href={link(path)} {...(path === view && { "aria-current": "page", ref: current })}>
                  {tab}
                </a>
              ),
          )}
        </nav>
      )}
    </header>
  );
}
