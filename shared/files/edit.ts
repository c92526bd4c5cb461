import { messageOf } from "../errors.ts";
import { tryParseJson } from "../json.ts";
import { clip, type ToolLimits } from "./limits.ts";
import { findSplices, type Splice } from "./match.ts";
import { BOM, count, decode, encode, isUtf8, splitLines, toLf, withoutBom } from "./text.ts";

export interface Edit {
  old_text: string;
  new_text: string;
  replace_all?: boolean;
}

/** A file's next content, and a few words on what changed. */
export interface Revision {
  bytes: Uint8Array;
  summary: string;
  /** What goes and what comes, wherever in the file that is. An approval holds while this stays the same. */
  gist: string;
}

/** Replaces text in a file. Every byte outside the replaced text stays as it was. */
export function applyEdit(bytes: Uint8Array, edit: Edit, limits: ToolLimits): Revision {
  const [oldText, newText] = [toLf(withoutBom(edit.old_text)), toLf(withoutBom(edit.new_text))];
  if (oldText === "") throw new Error("old_text is empty. Quote the text to replace, or use write_file.");
  if (oldText === newText) throw new Error("old_text and new_text are the same. Put the change in new_text.");

  const { file, utf8, encode } = editableText(bytes, oldText + newText);
  const splices = findSplices(file, oldText, newText, edit.replace_all ?? false);
  const lineAt = ({ start }: { start: number }) => count(file.slice(0, start), "\n") + 1;
  const [first] = splices;
  if (!first) throw new Error(explainMiss(limits.redact(file), oldText, newText));
  if (splices.length > 1 && !edit.replace_all) {
    const lines = [...new Set(splices.map(lineAt))].join(", ");
    throw new Error(
      `old_text matches more than once (lines ${lines}). Add nearby lines, or set replace_all.`,
    );
  }
  const isLegacy = !utf8 || file.includes("\x1b$B");
  const risky = isLegacy && splices.find((splice) => maySplitCharacter(file, splice, utf8));
  if (risky)
    throw new Error(
      `The file is not UTF-8, and the change on line ${lineAt(risky)} may fall inside a character. Quote more of the ASCII text around each place, one at a time.`,
    );
  const growth = splices.reduce((sum, { start, end, text }) => sum + text.length - (end - start), 0);
  checkSize(bytes.length + growth, limits);

  let result = "";
  let copied = 0;
  for (const { start, end, text } of splices) {
    result += file.slice(copied, start) + text;
    copied = end;
  }
  result += file.slice(copied);
  return {
    bytes: encode(result),
    summary: splices.length > 1 ? `${splices.length} places` : `line ${lineAt(first)}`,
    gist: JSON.stringify(splices.map(({ start, end, text }) => [file.slice(start, end), text])),
  };
}

/** A file's text without its BOM, and the way back to bytes. `given` is what a model would find or put there. */
export function editableText(bytes: Uint8Array, given: string) {
  if (isUtf8(bytes)) {
    const whole = decode(bytes);
    const mark = whole.startsWith(BOM) ? BOM : "";
    return { file: withoutBom(whole), utf8: true, encode: (text: string) => encode(mark + text) };
  }
  if (/\P{ASCII}/u.test(given))
    throw new Error("The file is not UTF-8, so the old text and the new must be plain ASCII.");
  // One character for each byte carries an unknown encoding through untouched.
  return {
    file: Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""),
    utf8: false,
    encode: (text: string) => Uint8Array.from(text, (character) => character.charCodeAt(0)),
  };
}

/**
 * In Shift-JIS, GBK and Big5 the second byte of a character can look like ASCII. ISO-2022 spells whole characters
 * that way, after an escape.
 */
function maySplitCharacter(file: string, { start, end }: Splice, utf8: boolean): boolean {
  if (!utf8)
    return (
      /[\x80-\xff]/.test(file.slice(start, end)) ||
      /^[\x80-\xff][0-9@-~]/.test(file.slice(Math.max(start - 1, 0), start + 1))
    );
  const shift = file.lastIndexOf("\x1b", start);
  return shift >= 0 && file[shift + 1] === "$";
}

/** Replaces a file's whole content. An existing file keeps its BOM and its line endings. */
export function applyWrite(bytes: Uint8Array | undefined, content: string, limits: ToolLimits): Revision {
  if (bytes && !isUtf8(bytes))
    throw new Error(
      "The file is not UTF-8, and this would change its encoding. Use edit_file on its ASCII parts.",
    );
  const before = bytes ? decode(bytes) : "";
  let text = before.includes("\n") ? withEndingsOf(before, content) : content;
  if (before.startsWith(BOM)) text = BOM + withoutBom(text);
  const encoded = encode(text);
  checkSize(encoded.length, limits);
  const lines = splitLines(text).length;
  return { bytes: encoded, summary: lines === 1 ? "1 line" : `${lines} lines`, gist: before };
}

/** Where a file mixes its endings, a line that stays keeps its own, and a new one follows the line above. */
function withEndingsOf(file: string, content: string): string {
  const crlfs = count(file, "\r\n");
  if (crlfs === 0 || crlfs === count(file, "\n"))
    return toLf(content).replaceAll("\n", crlfs ? "\r\n" : "\n");
  const endings = new Map<string, string[]>();
  for (const line of withoutBom(file).split("\n").slice(0, -1).reverse()) {
    const [bare, ending] = line.endsWith("\r") ? [line.slice(0, -1), "\r\n"] : [line, "\n"];
    if (!endings.get(bare)?.push(ending)) endings.set(bare, [ending]);
  }
  let ending = file[file.indexOf("\n") - 1] === "\r" ? "\r\n" : "\n";
  const lines = toLf(content).split("\n");
  const last = lines.pop();
  const ended = lines.map((line) => {
    ending = endings.get(withoutBom(line))?.pop() ?? ending;
    return line + ending;
  });
  return ended.join("") + last;
}

/** Names that say JSON, and names that say nothing. In others, such as `a.js` or `a.yaml`, `{}` may well grow into more. */
const MAY_BE_JSON =
  /\.(?:\w*json|jsonld|ipynb|webmanifest|har|lock|map|avsc|gltf|tfstate|arb)$|(?:^|\/)\.?[^./]+$/i;

/** Throws if a change would leave a valid JSON file invalid. */
export function checkJson(path: string, before: string, after: string): void {
  const isJson =
    MAY_BE_JSON.test(path) && /^\s*[[{]/.test(before) && tryParseJson(withoutBom(before)) !== undefined;
  try {
    if (isJson) JSON.parse(withoutBom(after));
  } catch (error) {
    const advice = /\.ipynb$/i.test(path)
      ? 'In a notebook each line of a cell is a string of its own: "x = 1\\n", "y = 2".'
      : "Make the whole change in one call, and escape quotes and line breaks inside strings.";
    throw new Error(`${path} is valid JSON, and would not be after this (${messageOf(error)}). ${advice}`);
  }
}

export function checkSize(size: number, { maxFileBytes }: ToolLimits): void {
  if (size > maxFileBytes) throw new Error(`The file would be over the limit of ${maxFileBytes} bytes.`);
}

const MAX_HINT_LINES = 12;

function explainMiss(redactedFile: string, oldText: string, newText: string): string {
  const view = toLf(redactedFile);
  if (view.includes(oldText)) return "old_text holds a hidden secret. Edit only the text beside it.";
  const made = oldText.includes(newText) ? -1 : view.indexOf(newText);
  if (made >= 0 && made === view.lastIndexOf(newText)) {
    const line = count(view.slice(0, made), "\n") + 1;
    return `old_text was not found, but line ${line} already has new_text. The change may be made: read it to be sure.`;
  }
  return `old_text was not found. ${nearestLines(redactedFile, oldText) ?? "Read the file and copy the text exactly."}`;
}

/** Shows the text that was probably meant, which saves the model a read. */
export function nearestLines(redactedFile: string, oldText: string): string | undefined {
  const lines = splitLines(redactedFile);
  const bare = lines.map((line) => line.trim());
  const quoted = splitLines(oldText.trim()).slice(0, MAX_HINT_LINES);
  for (const [index, line] of quoted.entries()) {
    const at = bare.indexOf(line.trim());
    if (at < 0 || at !== bare.lastIndexOf(line.trim()) || !/\w/.test(line)) continue;
    const start = Math.max(0, at - index);
    const near = lines.slice(start, start + quoted.length).map((line) => clip(line, 200));
    return `From line ${start + 1} the file reads:\n${near.join("\n")}`;
  }
  return undefined;
}
