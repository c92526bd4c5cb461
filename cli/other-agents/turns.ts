import { messageOf, UsageError } from "../../shared/errors.ts";
import { MAX_TIMER_MS } from "../../shared/timers.ts";
import type { Env } from "../config/config.ts";
import type { Host } from "./host.ts";
import { Mailbox, openChannel, type TurnReport } from "./mailbox.ts";
import { type Binding, saveName } from "./names.ts";
import type { Claim } from "./running.ts";
import { bind, type Selected } from "./target.ts";

const DEFAULT_TIMEOUT_MS = 600_000;

export interface Opening {
  message: string;
  instructions?: string;
  /** Called when the agent names the session, which may be long before the answer. */
  onSession?(id: string): void;
}

export interface Ending {
  binding: Binding;
  /** The answer, or what was thrown. */
  result: { text: string } | { failure: unknown };
}

export function turnTimeout({ POLYCODE_TURN_TIMEOUT_MS: text }: Env): number {
  const ms = text?.trim() ? Number(text) : DEFAULT_TIMEOUT_MS;
  if (Number.isInteger(ms) && ms > 0 && ms <= MAX_TIMER_MS) return ms;
  throw new UsageError(
    `POLYCODE_TURN_TIMEOUT_MS must be a number of milliseconds, from 1 to ${MAX_TIMER_MS}.`,
  );
}

/** Runs the opening message and then all that other senders deliver meanwhile. TurnReports on the first. */
export async function runTurns(host: Host, claim: Claim, start: Selected, opening: Opening): Promise<Ending> {
  let { binding, session } = start;
  const driver = host.drivers[binding.provider];
  const timeoutMs = turnTimeout(host.env);
  const mailbox = new Mailbox(driver.capabilities);
  const channel = await openChannel((letter) => mailbox.post(letter));

  function announce(sessionId: string | undefined): void {
    binding = { ...binding, sessionId };
    saveName(host, binding);
    claim.publish(binding, channel.address);
    if (sessionId) opening.onSession?.(sessionId);
  }

  async function runTurn(message: string): Promise<Ending["result"]> {
    const timeout = new AbortController();
    const late = `${binding.provider} timed out after ${timeoutMs} ms. POLYCODE_TURN_TIMEOUT_MS sets the limit.`;
    const timer = setTimeout(() => timeout.abort(new Error(late)), timeoutMs);
    const result = await driver
      .run({
        ...host,
        ...binding,
        session,
        message,
        instructions: !session || driver.capabilities.instructionsOnResume ? opening.instructions : undefined,
        signal: AbortSignal.any([host.signal, timeout.signal]),
        onSession: announce,
        onInbox: (inbox) => mailbox.open(inbox),
        onLine(line) {
          host.onLine?.(line);
          mailbox.broadcast(line);
        },
      })
      .then(
        (text) => ({ text }),
        (failure: unknown) => ({ failure }),
      );
    clearTimeout(timer);
    ({ binding, session } = bind(host, binding));
    const outcome: TurnReport = "text" in result ? result : { error: messageOf(result.failure) };
    await mailbox.endTurn({ ...outcome, sessionId: binding.sessionId });
    return result;
  }

  try {
    announce(binding.sessionId);
    const result = await runTurn(opening.message);
    while (!host.signal.aborted) {
      const message = mailbox.next();
      if (message === undefined) break;
      await runTurn(message);
    }
    return { binding, result };
  } finally {
    channel.close();
  }
}
