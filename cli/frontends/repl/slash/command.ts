import type { Attachment } from "../../../../shared/agent/events.ts";
import type { Session } from "../../../session/session.ts";
import type { Tally, View } from "../view.ts";

/** The REPL, as a command sees it. */
export interface CommandHost {
  readonly session: Session;
  readonly view: View;
  readonly tally: Tally;
  turn(prompt: string, signal: AbortSignal): Promise<void>;
  /** Tells the model something along with the next prompt. */
  note(note: Attachment): void;
  /** Opens a stored session, or else a new one, on the same route and in the same mode. */
  switchTo(id?: string): Promise<void>;
  routeChanged(): void;
  leave(): void;
}

/** Whatever it throws is shown to the user. */
export type Action = (host: CommandHost, argument: string, signal: AbortSignal) => Promise<void> | void;

export interface SlashCommand {
  description: string;
  /** What may follow its name. */
  takes?: string;
  /** True when it need not wait for a running turn, as it asks nothing and leaves the conversation alone. */
  isInstant?(argument: string): boolean;
  run: Action;
}
