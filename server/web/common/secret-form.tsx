import { useLayoutEffect, useRef } from "preact/hooks";

interface Props {
  label: string;
  action: string;
  problem?: string;
  onSubmit(secret: string): void;
}

export function SecretForm({ label, action, problem, onSubmit }: Props) {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => field.current?.focus(), []);
  return (
    <form
      class="secret-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(field.current?.value.trim() ?? "");
        // Ready to be typed over, should it be wrong.
        field.current?.focus();
        field.current?.select();
      }}
    >
      <label for="secret">{label}</label>
      <input ref={field} id="secret" name="secret" type="password" autocomplete="current-password" required />
      <button type="submit" class="primary">
        {action}
      </button>
      {problem && <p role="alert">{problem}</p>}
    </form>
  );
}
