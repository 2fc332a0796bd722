// The frame of a view, and its loading, empty and error states.
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";
import { address, link, relink } from "../address";
import { isRefusal, type Query } from "../api/hooks";
import type { Page } from "../api/types";
import { joined, sentence } from "../format";
import type { Tone } from "../words";
import { Icon } from "./icon";
import { TestName } from "./labels";

export const PAGE_SIZE = 25;

interface Framed {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

export function useTitle(title: string): void {
  useLayoutEffect(() => {
    document.title = joined([title, address.value.project, "opflake"]);
  }, [title]);
}

/** With `above`, the title is a name from the user's tests, and `above` says of what. */
export function View({ title, above, note, actions, children }: Framed & { above?: ComponentChildren }): JSX.Element {
  useTitle(title);
  return (
    <>
      <div class="view-head">
        <div>
          {above && <p class="crumbs">{above}</p>}
          <h1 class={above ? "name" : undefined}>
            <TestName test={title} />
          </h1>
          {note && <p class="meta">{note}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </>
  );
}

export function Card({ title, note, actions, children }: Framed): JSX.Element {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <div>
          <h2 id={id}>{title}</h2>
          {note && <p class="muted">{note}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

/** A view's answer, before its details. */
export function Banner(props: Framed & { tone: Tone }): JSX.Element {
  return (
    <section class={`banner ${props.tone}`}>
      <div class="banner-head">
        <Icon name={props.tone} />
        <div aria-live="polite">
          <h2>{props.title}</h2>
          <p>{props.note}</p>
        </div>
        {props.actions && <div class="actions">{props.actions}</div>}
      </div>
      {props.children}
    </section>
  );
}

export const Facts = ({ children }: { children: ComponentChildren }): JSX.Element => <dl class="facts">{children}</dl>;

export const Fact = ({ title, note, children }: Framed): JSX.Element => (
  <div>
    <dt>{title}</dt>
    <dd>
      <strong>{children}</strong>
      <span class="muted">{note}</span>
    </dd>
  </div>
);

export const Empty = ({ title, children }: Framed): JSX.Element => (
  <div class="empty">
    <strong>{title}</strong>
    <p class="muted">{children}</p>
  </div>
);

export const Problem = ({ error, children }: { error?: Error; children?: ComponentChildren }): JSX.Element | null =>
  error ? (
    <div class="notice bad" role="alert">
      <Icon name="bad" />
      <p>{sentence(error.message)}</p>
      {children}
    </div>
  ) : null;

export const Loading = (): JSX.Element => (
  <p class="loading" role="status">
    <span class="spinner" /> Loading…
  </p>
);

/** The nearest address that may work, when the daemon refuses this one. */
function WayOut(): JSX.Element {
  const { view, item, query } = address.value;
  if (!item && Object.keys(query).length) return <a href={link(view)}>Start over</a>;
  return view ? <a href={link("")}>Go to the overview</a> : <a href="#/?all=1">See all projects</a>;
}

/** Shows what a query has read. If reading it again fails, the last answer stays, under the error. */
export function Loaded<T>({
  query,
  children,
}: {
  query: Query<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  const { data, error, stale, retry } = query;

  return (
    <div class="loaded" aria-busy={stale}>
      <Problem error={error}>
        {!isRefusal(error) ? (
          <button type="button" onClick={retry}>
            Try again
          </button>
        ) : (
          <WayOut />
        )}
      </Problem>
      {data !== undefined ? children(data) : !error && <Loading />}
    </div>
  );
}

interface ListingProps<Item> {
  query: Query<Page<Item>>;
  empty: ComponentChildren;
  children: (items: Item[]) => ComponentChildren;
}

/** A page of a list, with links to the others. The page's cursor is in the address. */
export function Listing<Item>({ query, empty, children }: ListingProps<Item>): JSX.Element {
  const { cursor } = address.value.query;
  return (
    <Loaded query={query}>
      {({ items, next }) => (
        <>
          {items.length ? children(items) : empty}
          {(cursor || next) && (
            <div class="pager">
              {cursor && (
                <a class="button" href={relink({})}>
                  First page
                </a>
              )}
              {next && (
                <a class="button" href={relink({ cursor: next })}>
                  Next page
                </a>
              )}
            </div>
          )}
        </>
      )}
    </Loaded>
  );
}
