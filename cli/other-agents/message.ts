import { createReadStream } from "node:fs";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { codeOf, UsageError } from "../../shared/errors.ts";

const MAX_MESSAGE_BYTES = 8 * 2 ** 20;

export function requireSize(bytes: number): void {
  if (bytes > MAX_MESSAGE_BYTES)
    throw new UsageError("The message is over 8 MiB. Name a file for the agent to read instead.");
}

/** The text of a file, or of standard input for `-`. */
export async function readMessage(
  file: string,
  { cwd, stdin }: { cwd: string; stdin: Readable },
): Promise<string> {
  const source = file === "-" ? "standard input" : file;
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of file === "-" ? stdin : createReadStream(resolve(cwd, file))) {
      bytes += chunk.length;
      requireSize(bytes);
      chunks.push(chunk);
    }
    return new TextDecoder("utf-8", { fatal: true }).decode(Buffer.concat(chunks));
  } catch (error) {
    const code = codeOf(error);
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA")
      throw new UsageError(`The message in ${source} is not UTF-8 text. Save it as UTF-8.`);
    if (code === "ENOENT") throw new UsageError(`There is no file ${source}.`);
    throw code ? new UsageError(`Cannot read the message from ${source} (${code}).`) : error;
  }
}
