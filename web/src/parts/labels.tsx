// Small things that stand in a line of text.
import type { JSX } from "preact";
import { link } from "../address";
import type { Verdict } from "../api/types";
import { fromNow, shortCommit } from "../format";
import { CLASSES, harmOf, type Status } from "../words";
import { Icon } from "./icon";

export const Badge = ({ name, tone }: Status): JSX.Element => (
  <span class={`badge ${tone}`}>
    <Icon name={tone} />
    {name}
  </span>
);

export const Working = ({ name }: { name: string }): JSX.Element => (
  <span class="badge quiet">
    <span class="spinner" />
    {name}
  </span>
);

export const VerdictLabel = ({ verdict }: { verdict: Verdict }): JSX.Element => (
  <span class="verdict-label">
    <Badge {...harmOf(verdict)} />
    <span class="muted">{CLASSES[verdict.class].name}</span>
  </span>
);

export const When = ({ time }: { time: string }): JSX.Element => (
  <time dateTime={time} title={new Date(time).toString()}>
    {fromNow(time)}
  </time>
);

/** For a time that people plan by. */
export const Day = ({ time }: { time: string }): JSX.Element => (
  <time dateTime={time} title={new Date(time).toString()}>
    {new Date(time).toLocaleDateString("en", { dateStyle: "medium" })}
  </time>
);

export const CommitLink = ({ commit }: { commit: string }): JSX.Element => (
  <a class="mono" href={link("release", { commit })} title={commit}>
    {shortCommit(commit)}
  </a>
);

/** The address came with an upload, so only a web page's is followed. */
export const CiLink = ({ url }: { url: string }): JSX.Element | null =>
  /^https?:\/\//i.test(url) ? (
    <a href={url} rel="noreferrer">
      Open in CI <Icon name="out" />
    </a>
  ) : null;

/** Long test names break at their separators. */
export const TestName = ({ test }: { test: string }): JSX.Element => (
  <>{test.split(/(?<=::|[/.,])|(?=\[)/).flatMap((piece) => [piece, <wbr key={undefined} />])}</>
);
