// What commands, undos and redos changed, as the log records it: enough for a replay, and no secret.
import { structuredPatch } from "diff";
import type { EventOf } from "../../shared/agent/events.ts";
import { FOLDER, type LoggedChange } from "../../shared/files/changes.ts";
import { decode, isUtf8 } from "../../shared/files/text.ts";
import type { Redact } from "../../shared/history/row.ts";
import { isSecretFile } from "../../shared/secret-files.ts";
import { type Change, type FileState, readCopy, readState, UNKNOWN } from "../workspace/file-state.ts";
import { ifReadable } from "../workspace/walk.ts";

type LoggedChanges = Pick<EventOf<"changes">, "files" | "more">;

export const IGNORED = "it is ignored";
const MOST_FILES = 5000;
const MOST_FILE_BYTES = 2 ** 20;
const MOST_TEXT_CHARS = 4 * 2 ** 20;
/** Finding the shortest diff takes time quadratic in this many changed lines. */
const MAX_EDIT_LENGTH = 300;

export interface ContentSource {
  cwd: string;
  store: string;
  redact: Redact;
  canRead(path: string): boolean;
}

export function hashOf(state: FileState): string | null {
  return state?.kind === "folder" && state.hash !== UNKNOWN ? FOLDER : (state?.hash ?? null);
}

/**
 * In the order in which they can be made again. Without a `source` there is no content, as for an undo: a replay has
 * met those versions already, and the user's own work stays out of the log.
 */
export function describeChanges(changes: readonly Change[], source?: ContentSource): LoggedChanges {
  const ordered = [
    ...changes.filter(({ after }) => !after).reverse(),
    ...changes.filter(({ after }) => after),
  ];
  const moved = new Set(changes.flatMap(({ before, after }) => (after ? [] : (before?.hash ?? []))));
  let room = MOST_TEXT_CHARS;
  const files = ordered.slice(0, MOST_FILES).map((change): LoggedChange => {
    const { path, before, after } = change;
    const isUsual =
      after?.kind !== "file" ||
      (before?.kind === "file" ? before.mode === after.mode : ((after.mode ?? 0) & 0o755) === 0o644);
    const file = {
      path,
      before: hashOf(before),
      after: hashOf(after),
      ...(!isUsual && { mode: after.mode }),
    };
    if (change.isIgnored || (before?.kind === "folder" && before.hash === UNKNOWN))
      return { ...file, withheld: IGNORED };
    if (!source || !after || after.kind === "folder" || after.hash === before?.hash || moved.has(after.hash))
      return file;
    const content = room > 0 ? contentOf(change, source) : { withheld: "the command changed too much" };
    for (const { text } of content.edits ?? []) room -= text.length;
    return { ...file, ...content };
  });
  return { files, ...(ordered.length > files.length && { more: ordered.length - files.length }) };
}

function contentOf(
  { path, before, after }: Change,
  source: ContentSource,
): Pick<LoggedChange, "link" | "edits" | "withheld"> {
  const { cwd, store, redact, canRead } = source;
  const secret = { withheld: "it may hold a secret" };
  if (isSecretFile(path) || !canRead(path)) return secret;
  const { state, bytes } = ifReadable(() => readState(cwd, path)) ?? {};
  const old = before?.kind === "file" ? readCopy(store, before) : Buffer.alloc(0);
  if (!bytes || !old || Math.max(bytes.length, old.length) > MOST_FILE_BYTES)
    return { withheld: "it is too large" };
  if (state?.hash !== after?.hash) return { withheld: "it was still changing" };
  if ([old, bytes].some((side) => side.includes(0) || !isUtf8(side)))
    return { withheld: "it is not UTF-8 text" };
  const text = decode(bytes);
  if (after?.kind === "link") return redact(text) === text ? { link: text } : secret;

  const edits = editsBetween(decode(old), text);
  // A line alone may not look like a secret, so the whole file is redacted, and only what is added must survive that.
  const redacted = redact(text);
  return edits.every(({ text }) => redacted.includes(text) && redact(text) === text) ? { edits } : secret;
}

/** Lines with their endings. */
const linesOf = (text: string) => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** Each replaces `removed` lines of the old text, from the one numbered `line`. What was removed is not kept. */
export function editsBetween(before: string, after: string): NonNullable<LoggedChange["edits"]> {
  const hunks = structuredPatch("", "", before, after, "", "", {
    context: 0,
    maxEditLength: MAX_EDIT_LENGTH,
  })?.hunks;
  const lines = linesOf(after);
  return (
    hunks?.map(({ oldStart, oldLines, newStart, newLines }) => ({
      line: oldStart,
      removed: oldLines,
      text: lines.slice(newStart - 1, newStart - 1 + newLines).join(""),
    })) ?? [{ line: 1, removed: linesOf(before).length, text: after }]
  );
}

export function applyEdits(before: string, edits: NonNullable<LoggedChange["edits"]>): string {
  const lines = linesOf(before);
  let [result, copied] = ["", 0];
  for (const { line, removed, text } of edits) {
    result += lines.slice(copied, line - 1).join("") + text;
    copied = Math.max(copied, line - 1 + removed);
  }
  return result + lines.slice(copied).join("");
}
