import { Writable } from "node:stream";

export interface Terminal {
  stdin: NodeJS.ReadStream;
  stderr: NodeJS.WriteStream;
}

/** The user pressed Ctrl-C or Ctrl-D at a question. Exit code 130. */
export class Cancelled extends Error {
  override readonly name = "Cancelled";
}

export function canAsk({ stdin, stderr }: Terminal): boolean {
  return Boolean(stdin.isTTY && stderr.isTTY);
}

/** Asks on stderr, so that stdout keeps only the answer to the prompt. */
export function askLine(question: string, terminal: Terminal, signal?: AbortSignal): Promise<string> {
  return readLine(question, terminal.stdin, terminal.stderr, signal);
}

/** Like `askLine`, but what is typed or pasted never shows. */
export async function askMasked(question: string, terminal: Terminal): Promise<string> {
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  // Shown only once echo is off, so that a quick paste cannot land on the screen.
  const show = () => terminal.stderr.write(question);
  try {
    return await readLine("", terminal.stdin, nowhere, undefined, show);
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
  signal?: AbortSignal,
  onReady?: () => void,
): Promise<string> {
  const { createInterface } = await import("node:readline/promises");
  const reader = createInterface({ input, output, terminal: Boolean(input.isTTY), historySize: 0 });
  try {
    onReady?.();
    const closed = new Promise<never>((_resolve, reject) => {
      reader.once("close", () => reject(new Cancelled("Cancelled.")));
    });
    reader.once("SIGINT", () => reader.close());
    return (await Promise.race([reader.question(question, { signal }), closed])).trim();
  } finally {
    reader.close();
  }
}
