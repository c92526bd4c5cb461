import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import type { Attachment } from "../../../shared/agent/events.ts";
import { UsageError } from "../../../shared/errors.ts";
import { decodeUtf8 } from "../../system/files.ts";
import type { Terminal } from "../terminal.ts";

const MOST_BYTES = 10 * 1024 * 1024;
/** Some callers leave stdin open and never write to it. */
const PATIENCE_MS = 500;

/** The prompt, from the argument or else from stdin. With both, what was piped is attached. */
export async function readInput(
  argument: string | undefined,
  stdinFlag: boolean | undefined,
  terminal: Terminal,
): Promise<{ prompt: string; attachments: Attachment[]; warnings: string[] }> {
  const wanted = stdinFlag ?? (argument === undefined || !(isatty(0) || fstatSync(0).isCharacterDevice()));
  const bytes = wanted ? await readStdin(terminal.stdin, stdinFlag || argument === undefined) : Buffer.of();
  const piped = bytes && decodeUtf8(bytes, "The piped input");
  const warnings = piped === undefined ? ["Nothing came on stdin in time. Pass --stdin to wait for it."] : [];
  if (piped?.includes("\0"))
    throw new UsageError("The piped input is not UTF-8 text. Save it as a file and name that.");

  const prompt = (argument ?? piped ?? "").trim();
  if (!prompt) throw new UsageError("The prompt is empty. Give one as an argument, or pipe one in.");
  const attachments = argument !== undefined && piped?.trim() ? [{ name: "stdin", text: piped }] : [];
  return { prompt, attachments, warnings };
}

/** Undefined when it stayed silent and was not to be waited for. */
function readStdin(stdin: NodeJS.ReadStream, patient: boolean): Promise<Buffer | undefined> {
  return new Promise<Buffer | undefined>((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const giveUp = patient ? undefined : setTimeout(() => size || resolve(undefined), PATIENCE_MS).unref();
    stdin.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MOST_BYTES)
        reject(new UsageError("The piped input is over 10 MB. Save it as a file and name that."));
    });
    stdin.on("error", reject).on("end", () => {
      clearTimeout(giveUp);
      resolve(Buffer.concat(chunks));
    });
  }).finally(() => stdin.isTTY || stdin.destroy());
}
