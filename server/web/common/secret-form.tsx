interface Props {
  label: string;
  action: string;
  problem?: string;
  onSubmit(secret: string): void;
}

export function SecretForm({ label, action, problem, onSubmit }: Props) {
  return (
    <form
      class="secret-form"
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit(String(new FormData(event.currentTarget).get("secret")).trim());
      }}
    >
      <label for="secret">{label}</label>
      <input id="secret" name="secret" type="password" autocomplete="current-password" required autofocus />
      <button type="submit" class="primary">
        {action}
      </button>
      {problem && <p role="alert">{problem}</p>}
    </form>
  );
}
