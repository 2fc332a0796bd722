// Controls whose values live in the address.
import type { ComponentChildren, JSX } from "preact";
import { navigate, relink, useAddress } from "../address";
import { Icon } from "./icon";
import { Empty } from "./states";

export const Filters = ({ children }: { children: ComponentChildren }): JSX.Element => (
  <div class="filters">{children}</div>
);

/** Asks as one types. A question that is still open is dropped for the next. */
export function Search({ name = "q", label }: { name?: string; label: string }): JSX.Element {
  const { query } = useAddress();
  return (
    <label class="search">
      <Icon name="search" />
      <input
        type="search"
        aria-label={label}
        placeholder={label}
        spellcheck={false}
        value={query[name] ?? ""}
        onInput={({ currentTarget }) => navigate(relink({ [name]: currentTarget.value }), "replace")}
      />
    </label>
  );
}

interface ChoiceProps {
  name: string;
  label: string;
  /** What no choice means. */
  unset: string;
  options: Record<string, string | { name: string }>;
}

export function Choice({ name, label, unset, options }: ChoiceProps): JSX.Element {
  const value = useAddress().query[name] ?? "";
  return (
    <select
      aria-label={label}
      class={value && "chosen"}
      value={value}
      onChange={({ currentTarget }) => navigate(relink({ [name]: currentTarget.value }))}
    >
      <option value="">{unset}</option>
      {Object.entries(value && !(value in options) ? { ...options, [value]: value } : options).map(([key, option]) => (
        <option key={key} value={key}>
          {typeof option === "string" ? option : option.name}
        </option>
      ))}
    </select>
  );
}

/** Filters that a link set, and that have no control of their own. */
export function Chips({ names }: { names: string[] }): JSX.Element {
  const { query } = useAddress();
  const chip = (name: string): JSX.Element => (
    <a key={name} class="button chosen chip" href={relink({ [name]: null })}>
      <span class="unseen">Remove the filter </span>
      <span>
        {name}: {query[name]}
      </span>
      <span aria-hidden="true">×</span>
    </a>
  );
  return <>{names.filter((name) => query[name]).map(chip)}</>;
}

/** For a list that is empty: either its filters left nothing, or `children` says how it fills. */
export function NoneFound({ things, children }: { things: string; children: ComponentChildren }): JSX.Element {
  return Object.keys(useAddress().query).length ? (
    <Empty title={`No ${things} match`}>
      Try fewer words, or <a href={location.hash.split("?")[0]}>clear the filters</a>.
    </Empty>
  ) : (
    <Empty title={`No ${things} yet`}>{children}</Empty>
  );
}
