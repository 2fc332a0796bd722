import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { whole } from "../format";

const FEW = 4;

/** A list's items, of which a large matrix could give a page full. The rest wait behind a button. */
export function FirstFew({ children }: { children: JSX.Element[] }): JSX.Element {
  const [all, setAll] = useState(false);
  if (all || children.length <= FEW + 1) return <>{children}</>;
  return (
    <>
      {children.slice(0, FEW)}
      <li class="more">
        <button type="button" onClick={() => setAll(true)}>
          Show {whole(children.length - FEW)} more
        </button>
      </li>
    </>
  );
}
