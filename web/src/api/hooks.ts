import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Params } from "../address";
import { useStore } from "../store";
import { ApiError, changes, send, urlOf } from "./client";
import type { Page, Reply, Route } from "./types";

const LIVE_MS = 700;
const IDLE_MS = 15_000;
// A busy daemon answers slowly, and is then left alone for this many times as long.
const REST = 4;

export interface Query<T> {
  /** While `stale`, this answers the parameters before, so that a list does not blink as one types. */
  data: T | undefined;
  stale: boolean;
  error: Error | undefined;
  retry: () => void;
}

/** Reads a route, and keeps it fresh while the tab is in view: quickly while `isLive` says that work is under way. */
export function useGet<R extends Route>(
  route: R,
  params: Params = {},
  isLive?: (data: Reply<R>) => boolean,
): Query<Reply<R>> {
  const url = urlOf(route, params);
  const [state, setState] = useState<{ url: string; data?: Reply<R>; error?: Error }>({ url: "" });
  const [retries, setRetries] = useState(0);
  const changed = useStore(changes);
  const live = useRef(isLive);
  live.current = isLive;

  // A change or a retry is a reason to read again.
  useLayoutEffect(() => {
    const reading = new AbortController();
    const { signal } = reading;
    let timer = 0;
    // A hidden tab gets no animation frames, so it stops asking.
    const readAgainIn = (ms: number) => setTimeout(() => requestAnimationFrame(read), ms);
    async function read(): Promise<void> {
      const start = performance.now();
      try {
        const data: Reply<R> = await (await send(url, { signal })).json();
        if (signal.aborted) return;
        setState({ url, data });
        timer = readAgainIn(Math.max(live.current?.(data) ? LIVE_MS : IDLE_MS, REST * (performance.now() - start)));
      } catch (error) {
        if (signal.aborted) return;
        setState((last) => ({ url, data: last.url === url ? last.data : undefined, error: error as Error }));
        if (!isRefusal(error)) timer = readAgainIn(IDLE_MS);
      }
    }
    read();
    return () => {
      reading.abort();
      clearTimeout(timer);
    };
  }, [url, changed, retries]);

  const stale = state.url !== url;
  return { data: state.data, stale, error: stale ? undefined : state.error, retry: () => setRetries(retries + 1) };
}

/** A list whose length takes counting. That is asked for apart, so that the page never waits for it. */
export function useCounted<R extends "findings" | "runs" | "tests">(
  route: R,
  params: Params,
  isLive?: (data: Reply<R>) => boolean,
): Query<Reply<R>> {
  const page = useGet(route, params, isLive);
  const counted = useGet(route, { ...params, cursor: null, sort: null, limit: 1, total: true });
  const total = counted.stale ? null : ((counted.data as Page<unknown> | undefined)?.total ?? null);
  return { ...page, data: page.data && Object.assign({}, page.data, { total }) };
}

/** The daemon understood and said no, so asking again would change nothing. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof ApiError && error.status >= 400 && error.status < 500 && error.status !== 429;

interface Action {
  busy: boolean;
  error: Error | undefined;
  run: (work: () => Promise<unknown>) => Promise<void>;
}

/** The state of something that the user asked for. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  async function run(work: () => Promise<unknown>): Promise<void> {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
  }
  return { busy: state.busy, error: state.error, run };
}
