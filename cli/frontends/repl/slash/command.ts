import type { Attachment } from "../../../../shared/agent/events.ts";
import type { Session } from "../../../session/session.ts";
import type { Terminal } from "../../terminal.ts";
import type { Tally, View } from "../view.ts";

/** What a command can say and ask in any frontend. */
export type Dialogue = Pick<View, "say" | "list" | "showDiff" | "confirm" | "pick">;

/** The REPL or an editor, as a command sees it. */
export interface CommandHost {
  readonly session: Session;
  readonly view: Dialogue;
  readonly tally: Tally;
  turn(prompt: string, signal: AbortSignal, attachments?: Attachment[]): Promise<void>;
  /** Tells the model something along with the next prompt. */
  note(note: Attachment): void;
  routeChanged(): void;
}

export interface ReplHost extends CommandHost {
  readonly view: View;
  readonly terminal: Terminal;
  /** Opens a stored session, or else a new one, on the same route and in the same mode. */
  switchTo(id?: string): Promise<void>;
  /** Asks whether to carry out the plan in the last answer, if there is one. */
  offerPlan(signal: AbortSignal): Promise<void>;
  leave(): void;
}

/** Whatever it throws is shown to the user. */
export type Action<Host = CommandHost> = (
  host: Host,
  argument: string,
  signal: AbortSignal,
) => Promise<void> | void;

export interface SlashCommand<Host> {
  description: string;
  /** What may follow its name. */
  takes?: string;
  /** True when it need not wait for a running turn, as it asks nothing and leaves the conversation alone. */
  isInstant?(argument: string): boolean;
  /** True when a project's own command of this name takes its place. */
  isReplaceable?: true;
  run: Action<Host>;
}
