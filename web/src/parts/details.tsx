import type { JSX } from "preact";

/** Names and their texts, without those that have none. */
export const Details = ({ details }: { details: Record<string, string | false> }): JSX.Element => (
  <dl class="details">
    {Object.entries(details).map(([name, text]) => text && [<dt key={name}>{name}</dt>, <dd key={text}>{text}</dd>])}
  </dl>
);
