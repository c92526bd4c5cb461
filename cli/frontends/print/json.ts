import { Ledger } from "../../../shared/agent/ledger.ts";
import type { RunResult } from "../../session/session.ts";
import type { OutputFormat } from "../flags.ts";

type Reported = Omit<RunResult, Unknown> & { [Key in Unknown]: RunResult[Key] | null };
type Unknown = "session_id" | "substrate" | "provider" | "model";

/** The last thing on stdout. In a stream it has a type, like the events before it. */
export function resultLine(result: Reported, format: OutputFormat): string {
  return `${JSON.stringify(format === "stream-json" ? { type: "result", ...result } : result)}\n`;
}

/** Scripts get the same object whether or not a session could be opened. */
export function failureBeforeTurn(message: string): Reported {
  const unknown = { session_id: null, substrate: null, provider: null, model: null };
  return {
    result: message,
    is_error: true,
    stop_reason: "error",
    persisted: false,
    ...new Ledger().totals(),
    ...unknown,
  };
}
