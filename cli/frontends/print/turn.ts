import { resolve } from "node:path";
import { isatty } from "node:tty";
import type { AgentEvent, StopReason } from "../../../shared/agent/events.ts";
import { TurnCounts } from "../../../shared/agent/scope.ts";
import { harmless } from "../../../shared/terminal-text.ts";
import { openSession } from "../../session/open.ts";
import type { RunResult } from "../../session/session.ts";
import { openingQuestions, terminalApprover } from "../questions.ts";
import { EXIT, type ExitCode, type OutputFormat, type RunFlags, type Terminal } from "../terminal.ts";
import { Activity } from "./activity.ts";
import { AnswerWriter } from "./answer.ts";
import { readInput } from "./input.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

const EXIT_FOR: Partial<Record<StopReason, ExitCode>> = {
  done: EXIT.done,
  needs_input: EXIT.needsInput,
  rate_limited: EXIT.rateLimited,
  interrupted: EXIT.interrupted,
};

const RESUME_TO: Partial<Record<StopReason, string>> = {
  needs_input: "<your answer>",
  max_steps: "continue",
  rate_limited: "continue",
  interrupted: "continue",
};

/** Runs one turn, with the answer on stdout and all else on stderr. */
export async function printTurn(
  argument: string | undefined,
  flags: RunFlags,
  terminal: Terminal,
): Promise<ExitCode> {
  const { stdout, stderr, env } = terminal;
  const format = flags.outputFormat ?? "text";
  const { outputSchema } = flags;
  const shape =
    outputSchema === undefined
      ? undefined
      : (await import("../../session/output-schema.ts")).readOutputSchema(
          resolve(terminal.cwd, outputSchema),
        );
  // Once the turn is over the answer is whole, so its line can be ended in a file that both streams share.
  let hasEnded = false;
  const activity = new Activity(stderr, env, () => (stdout.isTTY || hasEnded) && answer.endLine());
  const answer: AnswerWriter = new AnswerWriter(stdout, (text) => activity.say(text));
  const onEvent = (event: AgentEvent) => {
    if (format === "stream-json") stdout.write(`${JSON.stringify(event)}\n`);
    hasEnded ||= event.type === "turn_end";
    // Text must not land on a line that a countdown is drawn on, and narration comes before its calls.
    activity.onEvent(event);
    // An answer that must fit a schema is printed only once it is known to.
    if (format === "text" && !shape) answer.onEvent(event);
  };

  const { prompt, attachments, warnings } = await readInput(argument, flags.stdin, terminal);
  for (const text of warnings) onEvent({ type: "notice", level: "warning", text });

  const turn = new AbortController();
  const interactive = !flags.print && isatty(0) && stderr.isTTY;
  const questions = interactive && {
    ...openingQuestions(terminal),
    approve: terminalApprover(terminal, () => turn.abort()),
  };
  const session = await openSession({ cwd: terminal.cwd, env, flags }, { onEvent, ...questions });

  let readerLeft = false;
  const onReaderGone = () => {
    readerLeft = true;
    turn.abort();
  };
  const onSignal = () => (turn.signal.aborted ? process.exit(EXIT.interrupted) : turn.abort());
  stdout.on("error", onReaderGone);
  for (const signal of SIGNALS) process.on(signal, onSignal);
  try {
    const result = await session.run(prompt, { signal: turn.signal, attachments, format: shape });
    if (readerLeft) return EXIT.done;
    if (format !== "text")
      stdout.write(resultLine({ ...result, warnings: [...warnings, ...result.warnings] }, format));
    else if (shape && !result.is_error) stdout.write(`${harmless(result.result)}\n`);
    sayHowItEnded(result, activity, terminal.programName);
    if (result.stop_reason === "done") terminal.onTurnDone(result);
    return EXIT_FOR[result.stop_reason] ?? EXIT.failed;
  } finally {
    await session.close();
    stdout.off("error", onReaderGone);
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
}

function sayHowItEnded(result: RunResult, activity: Activity, programName: string): void {
  const { is_error, stop_reason, persisted, session_id } = result;
  if (is_error) activity.say(result.result, { dim: false });
  if (!persisted) return;
  const next = RESUME_TO[stop_reason];
  if (next) activity.say(`To go on: ${programName} --resume ${session_id} "${next}"`);
  activity.say(`session: ${session_id}`);
}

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
    changed_files: [],
    warnings: [],
    sandboxed: false,
    ...new TurnCounts().totals(),
    ...unknown,
  };
}
