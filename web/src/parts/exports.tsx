// Ways to take something out of the page.
import type { ComponentChildren, JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { address, type Params } from "../address";
import { download } from "../api/client";
import { useAction } from "../api/hooks";
import type { Route } from "../api/types";
import { Icon } from "./icon";
import { Problem } from "./states";

const EXTENSIONS = { csv: "csv", markdown: "md", json: "json" };
const COPIED_MS = 2000;

export function Copyable({ label, text }: { label: string; text: string }): JSX.Element {
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState(false);
  // navigator.clipboard is missing on plain HTTP, which is how a daemon is often reached inside a network.
  function copy(): void {
    if (code.current) getSelection()?.selectAllChildren(code.current);
    setCopied(document.execCommand("copy"));
    setTimeout(() => setCopied(false), COPIED_MS);
  }
  return (
    <div class="copyable">
      <h3>{label}</h3>
      <div>
        <code ref={code}>{text}</code>
        <button type="button" class="plain" onClick={copy} aria-live="polite">
          <Icon name={copied ? "good" : "copy"} />
          {copied ? "Copied" : "Copy"}
          <span class="unseen">: {label}</span>
        </button>
      </div>
    </div>
  );
}

interface DownloadProps {
  route: Route;
  params: Params;
  format: keyof typeof EXTENSIONS;
  /** Of the file, without its extension. */
  name: string;
  children: ComponentChildren;
}

export function Download({ route, params, format, name, children }: DownloadProps): JSX.Element {
  const { busy, error, run } = useAction();
  const file = `${name}.${EXTENSIONS[format]}`;
  const asked = { ...params, cursor: null, format: format === "json" ? null : format };
  return (
    <>
      <button type="button" aria-disabled={busy} onClick={() => run(() => download(route, asked, file))}>
        <Icon name="download" />
        {children}
      </button>
      <Problem error={error} />
    </>
  );
}

export const CsvExport = ({ route, params }: { route: Route; params: Params }): JSX.Element => (
  <Download route={route} params={{ ...params, limit: null }} format="csv" name={`${address.value.project}-${route}`}>
    Export CSV
  </Download>
);
