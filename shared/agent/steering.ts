import { oneLine } from "../terminal-text.ts";
import type { Attachment, Outcome } from "./events.ts";
import type { Scope } from "./scope.ts";

/** What the user types while a turn runs. It passes the same checks as a prompt. */
export class Steering {
  readonly #queue: string[] = [];

  constructor(
    private readonly scope: Scope,
    private readonly admit: (text: string) => Promise<Attachment[] | Outcome>,
  ) {}

  get waiting(): boolean {
    return this.#queue.length > 0;
  }

  add(text: string): void {
    this.#queue.push(text);
  }

  async deliver(): Promise<void> {
    const { record, guard } = this.scope;
    for (const text of this.#queue.splice(0)) {
      const admitted = await this.admit(text);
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
