// Chooses what a read shows of a file: all of it, a range, one definition, or an outline.
import type { ToolOutput } from "../agent/tool.ts";
import { fits } from "../models/tokens.ts";
import { oneLine } from "../terminal-text.ts";
import type { ToolLimits } from "./limits.ts";
import { type Definition, type DefinitionsOf, definitionsNamed, outline } from "./outline.ts";
import { showLines, showLinesOfLarge } from "./read.ts";
import { isUtf8, readTextBytes, splitLines, TooLarge } from "./text.ts";
import type { Workspace } from "./workspace.ts";

export interface FilePart {
  path: string;
  offset?: number;
  limit?: number;
  symbol?: string;
}

export interface Viewer {
  workspace: Workspace;
  limits: ToolLimits;
  /** The tokens that it may take. */
  room: number;
  definitionsOf?: DefinitionsOf;
}

export interface FileView extends ToolOutput {
  isOutline?: boolean;
}

const MOST_OUTLINE_TOKENS = 3000;
/** Left free for the notes after an outline. */
const NOTE_TOKENS = 70;

const NOT_UTF8 =
  "[This file is not UTF-8, and \uFFFD stands for what could not be shown. edit_file keeps its encoding, and takes ASCII only.]";

/** Undefined when there is no such file. */
export async function viewFile(part: FilePart, viewer: Viewer): Promise<FileView | undefined> {
  const { workspace, limits } = viewer;
  const bytes = await readTextBytes(workspace, part.path, limits.maxFileBytes).catch((error) => {
    const hasRange = part.offset !== undefined || part.limit !== undefined;
    const chunks = error instanceof TooLarge && hasRange && workspace.stream?.(part.path);
    if (!chunks) throw error;
    return showLinesOfLarge(chunks, part, limits);
  });
  if (!bytes || "text" in bytes) return bytes;
  const view = await viewText(new TextDecoder().decode(bytes), part, viewer);
  return isUtf8(bytes) ? view : noting(view, NOT_UTF8);
}

async function viewText(text: string, part: FilePart, viewer: Viewer): Promise<FileView> {
  const { path, offset = 0, limit, symbol } = part;
  const { limits, room, definitionsOf } = viewer;
  const canShow = (lines: string) => lines.length <= limits.maxOutputChars && fits(lines, room);
  // A model that reads on through a long definition may well repeat its name.
  const isRange = symbol ? offset > 1 : offset > 0 || limit;
  if (isRange || !definitionsOf || (!symbol && canShow(text))) return showLines(text, part, limits);

  const lines = splitLines(text);
  const outlineOf = (definitions: Definition[], why: string): FileView => {
    const tokens = Math.min(room - NOTE_TOKENS, MOST_OUTLINE_TOKENS, limits.maxOutputChars / 4);
    const note = `[${why}, so this is an outline with line ranges. Read a part by symbol, or by offset and limit.]`;
    return { text: `${outline(definitions, tokens, limits.redact)}\n${note}`, isOutline: true };
  };
  /** All of these lines, unless they are too many and an outline can stand for them. */
  const whole = ({ start, end, members }: Omit<Definition, "name" | "kind">): FileView =>
    members.length < 2 || canShow(lines.slice(start - 1, end).join("\n"))
      ? showLines(text, { offset: start, limit: end - start + 1 }, limits)
      : outlineOf(members, `Lines ${start}-${end} are too many to show`);

  const definitions = await definitionsOf(path, text);
  const named = symbol ? definitionsNamed(definitions, symbol) : [];
  if (named.length > 1) {
    const choices = named.map((each) => ({ ...each, members: [] }));
    return outlineOf(choices, "Several definitions have that name");
  }
  if (named[0]) return whole(named[0]);
  const file = whole({ start: 1, end: lines.length, members: definitions });
  return symbol ? noting(file, `[No definition named ${oneLine(symbol)} was found.]`) : file;
}

function noting(view: FileView, note: string): FileView {
  return { ...view, text: `${view.text}\n${note}` };
}
