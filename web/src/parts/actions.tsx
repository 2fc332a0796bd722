// Buttons and forms that do something, and say so when it fails.
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { address, type Params } from "../address";
import { download } from "../api/client";
import { useAction } from "../api/hooks";
import type { Route } from "../api/types";
import { Icon } from "./icon";
import { Problem } from "./page";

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
  name: string;
  children: ComponentChildren;
}

export function Download({ route, params, format, name, children }: DownloadProps): JSX.Element {
  const { busy, error, run } = useAction();
  const file = `${address.value.project}-${name}.${EXTENSIONS[format]}`;
  const asked = { ...params, cursor: null, limit: null, format: format === "json" ? null : format };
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
  <Download route={route} params={params} format="csv" name={route}>
    Export CSV
  </Download>
);

export interface FormProps {
  submit: string;
  onSubmit: (fields: Record<string, string>) => Promise<unknown>;
  onCancel?: () => void;
  children?: ComponentChildren;
}

export function Form({ submit, onSubmit, onCancel, children }: FormProps): JSX.Element {
  const { busy, error, run } = useAction();
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        const fields = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
        run(() => onSubmit(fields));
      }}
    >
      {children}
      <Problem error={error} />
      <div class="actions">
        <button type="submit" class="primary" aria-disabled={busy}>
          {busy && <span class="spinner" />}
          {submit}
        </button>
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
      </div>
    </form>
  );
}

export const Field = ({ label, children }: { label: string; children: ComponentChildren }): JSX.Element => (
  // biome-ignore lint/a11y/noLabelWithoutControl: the control is its child
  <label class="field">
    <span>{label}</span>
    {children}
  </label>
);

interface AskProps extends Omit<FormProps, "onCancel"> {
  button: ComponentChildren;
  title: string;
}

function Dialog({ title, close, onSubmit, ...form }: Omit<AskProps, "button"> & { close: () => void }): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  const finish = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} onClose={close} aria-labelledby={id}>
      <h2 id={id}>{title}</h2>
      <Form {...form} onSubmit={(fields) => onSubmit(fields).then(finish)} onCancel={finish} />
    </dialog>
  );
}

/** A button that asks in a dialog before it acts. */
export function Ask({ button, ...dialog }: AskProps): JSX.Element {
  const [open, setOpen] = useState(false);
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        {button}
      </button>
      {open && <Dialog {...dialog} close={() => setOpen(false)} />}
    </>
  );
}
