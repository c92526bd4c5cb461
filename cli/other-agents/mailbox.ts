import type { Capabilities, Delivery, Inbox } from "./driver.ts";

/** How a turn ended. It crosses between processes, so a failure is its message. */
export type Outcome = { sessionId?: string } & ({ text: string } | { error: string });

export type Progress = { state: "queued" | "delivered" } | { line: string } | { outcome: Outcome };

/** A message from another sender, who waits for the outcome of the turn that carries it. */
export interface Letter {
  message: string;
  delivery: Delivery;
  isWithdrawn(): boolean;
  report(progress: Progress): void;
}

/**
 * The messages that arrive while a session runs. Each is carried by exactly one turn: the running one if the
 * provider takes it, or else one of its own, in order of arrival. Its sender is told before the provider is
 * given it, so a sender who was not told may safely send it again.
 */
export class Mailbox {
  #letters: Letter[] = [];
  /** The letters in the running turn, each with the provider's word on whether it took it. */
  readonly #carried = new Map<Letter, Promise<unknown>>();
  #inbox: Inbox | undefined;

  constructor(private readonly capabilities: Pick<Capabilities, "followUp">) {}

  post(letter: Letter): void {
    this.#letters.push(letter);
    if (!this.#offer(letter)) letter.report({ state: "queued" });
  }

  /** The running turn can now take messages. */
  open(inbox: Inbox): void {
    this.#inbox = inbox;
    for (const letter of this.#letters) this.#offer(letter);
  }

  broadcast(line: string): void {
    for (const letter of this.#carried.keys()) letter.report({ line });
  }

  async endTurn(outcome: Outcome): Promise<void> {
    this.#inbox = undefined;
    await Promise.all(this.#carried.values());
    for (const letter of this.#carried.keys()) letter.report({ outcome });
    this.#letters = this.#letters.filter((letter) => !this.#carried.has(letter));
    this.#carried.clear();
  }

  /** The message for the next turn, if any is waiting. */
  next(): string | undefined {
    const letter = this.#letters.find((waiting) => !waiting.isWithdrawn());
    if (!letter) return undefined;
    letter.report({ state: "delivered" });
    this.#carried.set(letter, Promise.resolve());
    return letter.message;
  }

  #offer(letter: Letter): boolean {
    const canJoin = letter.delivery === "steer" || this.capabilities.followUp === "native";
    if (!this.#inbox || !canJoin || this.#carried.has(letter) || letter.isWithdrawn()) return false;
    letter.report({ state: "delivered" });
    const answered = this.#inbox(letter.message, letter.delivery).then((taken) => {
      if (taken) return;
      this.#carried.delete(letter);
      letter.report({ state: "queued" });
    });
    this.#carried.set(letter, answered);
    return true;
  }
}
