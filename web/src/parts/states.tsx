// What stands in place of data: while it loads, where there is none, and when reading it fails.
import type { ComponentChildren, JSX } from "preact";
import { address, link, relink } from "../address";
import { isRefusal, type Query } from "../api/hooks";
import type { Page } from "../api/types";
import { plural, sentence } from "../format";
import { Icon } from "./icon";

export const PAGE_SIZE = 25;

export const Empty = ({ title, children }: { title: string; children: ComponentChildren }): JSX.Element => (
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

interface LoadedProps<T> {
  query: Query<T>;
  children: (data: T) => ComponentChildren;
}

/** Shows what a query has read. If reading it again fails, the last answer stays, under the error. */
export function Loaded<T>({ query: { data, error, stale, retry }, children }: LoadedProps<T>): JSX.Element {
  return (
    <div class="loaded" aria-busy={stale}>
      <Problem error={error}>
        {isRefusal(error) ? (
          <WayOut />
        ) : (
          <button type="button" onClick={retry}>
            Try again
          </button>
        )}
      </Problem>
      {data !== undefined ? children(data) : !error && <Loading />}
    </div>
  );
}

interface ListingProps<Item> {
  query: Query<Page<Item>>;
  empty: ComponentChildren;
  /** What the list's total counts. */
  noun: string;
  children: (items: Item[]) => ComponentChildren;
}

/** The daemon counts only the long lists. One that fits its page counts itself. */
function totalOf({ items, next, total }: Page<unknown>, noun: string): string {
  const count = total ?? (next || address.value.query.cursor ? null : items.length);
  return count === null ? "" : plural(count, noun);
}

/** A page of a list, with links to the others. The page's cursor is in the address. */
export function Listing<Item>({ query, empty, noun, children }: ListingProps<Item>): JSX.Element {
  const { cursor } = address.value.query;
  return (
    <Loaded query={query}>
      {({ items, next, total }) => (
        <>
          {items.length ? children(items) : empty}
          {(cursor || next || items.length > 0) && (
            <div class="pager">
              <span class="total muted">{totalOf({ items, next, total }, noun)}</span>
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
