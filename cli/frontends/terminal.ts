import { PassThrough, Writable } from "node:stream";
import type { Env } from "../config/config.ts";
import type { RunResult, SessionFlags } from "../session/session.ts";

/** The process, as a frontend sees it. */
export interface Terminal {
  env: Env;
  /** After `-C`. */
  cwd: string;
  /** The name to use in help and hints. */
  programName: string;
  stdin: NodeJS.ReadStream;
  stdout: NodeJS.WriteStream;
  stderr: NodeJS.WriteStream;
  /** Tells whoever started the program that a turn has ended with an answer. */
  onTurnDone(result: RunResult): void;
}

export const OUTPUT_FORMATS = ["text", "json", "stream-json"] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

/** The flags of a run: those that shape the session, and those that say how it is shown. */
export interface RunFlags extends SessionFlags {
  print?: boolean;
  outputFormat?: OutputFormat;
  /** A JSON Schema file that the result must fit. */
  outputSchema?: string;
  /** True waits for piped input; false leaves stdin alone. */
  stdin?: boolean;
}

export const EXIT = {
  done: 0,
  failed: 1,
  usage: 2,
  needsInput: 3,
  rateLimited: 4,
  interrupted: 130,
} as const;
export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** The user pressed Ctrl-C or Ctrl-D at a question. Exit code 130. */
export class Cancelled extends Error {
  override readonly name = "Cancelled";
}

export function canAsk({ stdin, stderr }: Terminal): boolean {
  return Boolean(stdin.isTTY && stderr.isTTY);
}

interface LineOptions {
  signal?: AbortSignal;
  /** Drops what came together with the answer, which would otherwise be left for the next reader. */
  dropsRest?: boolean;
}

/** Asks on stderr, so that stdout keeps only the answer to the prompt. */
export function askLine(question: string, terminal: Terminal, options: LineOptions = {}): Promise<string> {
  return readLine(question, terminal.stdin, terminal.stderr, options);
}

/** Like `askLine`, but what is typed or pasted never shows. */
export async function askMasked(question: string, terminal: Terminal): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  // Shown only once echo is off, so that a quick paste cannot land on the screen.
  const show = () => terminal.stderr.write(question);
  try {
    return await readLine("", terminal.stdin, nowhere, {}, show);
  } finally {
    terminal.stderr.write("\n");
  }
}

export async function askYesNo(question: string, terminal: Terminal): Promise<boolean> {
  return /^y(es)?$/i.test(await askLine(`${question} [y/N] `, terminal));
}

async function readLine(
  question: string,
  input: NodeJS.ReadStream,
  output: NodeJS.WritableStream,
  { signal, dropsRest }: LineOptions,
  onReady?: () => void,
): Promise<string> {
  // Loading it would add a millisecond to every turn that asks nothing.
  const { createInterface } = await import("node:readline/promises");
  // Given the terminal itself, it would swallow and echo whatever follows the line in the same read.
  const line = Object.assign(new PassThrough(), { setRawMode: (raw: boolean) => input.setRawMode(raw) });
  const onEnd = () => line.end();
  const onData = (text: string) => {
    const first = /^.*?(?:\r\n?|\n)/s.exec(text)?.[0];
    if (first) input.off("data", onData).pause();
    if (first && !dropsRest) input.unshift(text.slice(first.length));
    line.write(first ?? text);
  };
  const reader = createInterface({ input: line, output, terminal: Boolean(input.isTTY), historySize: 0 });
  try {
    input.setEncoding("utf8").on("data", onData).on("end", onEnd).resume();
    onReady?.();
    const closed = new Promise<never>((_resolve, reject) => {
      reader.once("close", () => reject(new Cancelled("Cancelled.")));
    });
    reader.once("SIGINT", () => reader.close());
    return (await Promise.race([reader.question(question, { signal }), closed])).trim();
  } finally {
    reader.close();
    input.off("data", onData).off("end", onEnd).pause();
  }
}
