import type { Workspace } from "./workspace.ts";

export const BOM = "\uFEFF";

export class TooLarge extends Error {}

/** A text file's bytes, or undefined when there is no such file. Refuses binary and oversized files. */
export async function readTextBytes(
  workspace: Workspace,
  path: string,
  maxBytes: number,
): Promise<Uint8Array | undefined> {
  const bytes = await workspace.read(path, maxBytes + 1);
  if (bytes && bytes.length > maxBytes)
    throw new TooLarge(
      `${path} is over the limit of ${maxBytes} bytes. Read a range of it, or use grep or bash.`,
    );
  if (bytes?.subarray(0, 8000).includes(0))
    throw new Error(
      `${path} is binary or UTF-16, not UTF-8 text. Use bash, or describe_image for a picture.`,
    );
  return bytes;
}

/** Keeps a BOM. Bytes that are not UTF-8 become U+FFFD. */
export function decode(bytes: Uint8Array): string {
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}

export function encode(text: string): Uint8Array {
  return new TextEncoder().encode(text);
}

export function withoutBom(text: string): string {
  return text.startsWith(BOM) ? text.slice(1) : text;
}

export function toLf(text: string): string {
  return text.replaceAll("\r\n", "\n");
}

export function isUtf8(bytes: Uint8Array): boolean {
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}

export function count(text: string, part: string): number {
  let found = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) found++;
  return found;
}

/** Lines without their endings. A final newline does not start another line. */
export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}
