// How what the user types enters a turn: as its prompt, or while it runs.
import { findSecret } from "../secrets.ts";
import { oneLine } from "../terminal-text.ts";
import type { Attachment, Outcome } from "./events.ts";
import type { Scope } from "./scope.ts";

/** The context that hooks add to a prompt, or why it goes no further: not to a model, and not to the log. */
export async function admit(prompt: string, { guard, signal }: Scope): Promise<Attachment[] | Outcome> {
  const kind = findSecret(prompt);
  if (kind) {
    const result =
      `That message holds a secret (${kind}), so it was neither sent nor stored. ` +
      "Remove it and try again. To use a provider's key, run `polycode login`.";
    return { stop_reason: "secret_blocked", result };
  }
  const { blocked, context } = await guard.admitPrompt(prompt, signal);
  if (blocked !== undefined) return { stop_reason: "hook_blocked", result: `Blocked by a hook: ${blocked}` };
  return context ? [{ name: "hook context", text: context }] : [];
}

/** What the user types while a turn runs. It passes the same checks as a prompt. */
export class Steering {
  readonly #queue: string[] = [];

  constructor(private readonly scope: Scope) {}

  get waiting(): boolean {
    return this.#queue.length > 0;
  }

  add(text: string): void {
    this.#queue.push(text);
  }

  async deliver(): Promise<void> {
    const { record, guard } = this.scope;
    for (const text of this.#queue.splice(0)) {
      const admitted = await admit(text, this.scope);
      if ("stop_reason" in admitted) this.#warn(admitted.result);
      else record({ type: "prompt", text: guard.redact(text), substrate: "agent", steering: true });
    }
  }

  reportUndelivered(): void {
    for (const text of this.#queue) {
      this.#warn(`The turn ended before this was sent: ${oneLine(this.scope.guard.redact(text), 500)}`);
    }
  }

  #warn(text: string): void {
    this.scope.show({ type: "notice", level: "warning", text });
  }
}
