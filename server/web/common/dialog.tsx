import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface DialogProps {
  title: string;
  children: ComponentChildren;
  /** With the value of the button that closed it, if one did. */
  onClose(value: string): void;
}

/** It is open for as long as it is rendered. A submit button in it closes it, and focus goes back. */
export function Dialog({ title, children, onClose }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog
      ref={dialog}
      class="card"
      aria-label={title}
      onClose={(event) => onClose(event.currentTarget.returnValue)}
    >
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

interface ConfirmProps extends Omit<DialogProps, "onClose"> {
  action: string;
  onAnswer(confirmed: boolean): void;
}

/** Asks before something is lost. */
export function Confirm({ title, action, children, onAnswer }: ConfirmProps) {
  return (
    <Dialog title={title} onClose={(value) => onAnswer(value === "yes")}>
      <p>{children}</p>
      <form method="dialog" class="actions">
        <button type="submit">Cancel</button>
        <button type="submit" class="danger" value="yes">
          {action}
        </button>
      </form>
    </Dialog>
  );
}
