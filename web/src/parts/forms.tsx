// Forms and dialogs, which say why when they fail.
import type { ComponentChildren, JSX } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import { Problem } from "./states";

interface FormProps {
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
