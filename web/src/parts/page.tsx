// The frame of a view, and the boxes in it.
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect } from "preact/hooks";
import { address } from "../address";
import { joined } from "../format";
import type { Tone } from "../words";
import { Icon } from "./icon";
import { TestName } from "./labels";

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
