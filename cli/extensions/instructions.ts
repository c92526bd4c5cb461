import * as z from "zod/mini";
import { head } from "../../shared/agent/prompt/cut.ts";
import { defineTool } from "../../shared/agent/tool.ts";
import { estimateTokens, fits, toolsTokens } from "../../shared/models/tokens.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { withoutFrontMatter } from "./front-matter.ts";
import type { Part } from "./offer.ts";
import { foldLongLines, linesFrom, offsetSchema } from "./offer.ts";
import { child, labelOf, orSkip, type Reading, readSource, type Source, type Sources } from "./sources.ts";

/** Left free for a file's title and for the line that says it goes on. */
const NOTE_TOKENS = 50;
/** Of the room for a file that does not fit, this much lists the headings that were left out. */
const OUTLINE_SHARE = 0.2;

export interface Instructions {
  file: string;
  text: string;
}

/** From the most general to the most specific. A file that only repeats another, such as a link, is left out. */
export async function readInstructions(
  { folders, guides }: Sources,
  reading: Reading,
): Promise<Instructions[]> {
  const inFolders = (scope: Source["scope"]) =>
    folders.flatMap((folder) => (folder.scope === scope && child(folder, "agents.md")) || []);
  return readProse([...inFolders("home"), ...guides, ...inFolders("project")], reading);
}

export async function readSystemPrompt({ folders }: Sources, reading: Reading): Promise<string | undefined> {
  const sources = folders.flatMap((folder) => child(folder, "system-prompt.md") ?? []);
  return (await readProse(sources, reading)).at(-1)?.text;
}

async function readProse(sources: Source[], reading: Reading): Promise<Instructions[]> {
  const files: Instructions[] = [];
  for (const source of sources) {
    const text = await orSkip(source, reading, () => withoutFrontMatter(readSource(source)));
    if (text && !files.some((file) => file.text === text))
      files.push({ file: oneLine(labelOf(source, reading.config), 200), text });
  }
  return files;
}

export function instructionsPart(files: readonly Instructions[]): Part {
  const whole = files.map(titled).join("\n\n");
  return (tokens) => {
    if (fits(whole, tokens)) return { instructions: whole };
    const tools = [readInstructionsTool(files)];
    const shown = shareRoom(files, tokens - toolsTokens(tools));
    const cut = files.filter((file) => !shown.includes(file)).map(({ file }) => file);
    return {
      instructions: shown.map(titled).join("\n\n"),
      tools,
      notice: `Only the start of ${cut.join(" and ")} fits in a request. The model can read the rest on demand.`,
    };
  };
}

function titled({ file, text }: Instructions): string {
  return `Instructions from ${file}:\n${text}`;
}

/** Short files stay whole, and the long ones share the rest equally. */
function shareRoom(files: readonly Instructions[], tokens: number): Instructions[] {
  const shown = [...files];
  let left = tokens;
  files
    .toSorted((a, b) => a.text.length - b.text.length)
    .forEach((file, index) => {
      const room = Math.max(0, left / (files.length - index));
      const fitted = fits(titled(file), room) ? file : beginning(file, Math.max(0, room - NOTE_TOKENS));
      shown[files.indexOf(file)] = fitted;
      left -= estimateTokens(titled(fitted)) + 1;
    });
  return shown;
}

function beginning({ file, text }: Instructions, tokens: number): Instructions {
  const folded = foldLongLines(text);
  const start = head(folded, tokens * (1 - OUTLINE_SHARE));
  const nextLine = start.split("\n").length;
  const headings = folded
    .split("\n")
    .flatMap((line, index) =>
      index + 1 >= nextLine && /^#{1,2} /.test(line) ? `${index + 1}: ${line}\n` : [],
    );
  const outline = head(headings.join(""), tokens * OUTLINE_SHARE);
  const note = `[Cut. read_instructions has the rest, from offset ${nextLine}.]`;
  return { file, text: `${start.trimEnd()}\n${note}\n${outline}`.trim() };
}

function readInstructionsTool(files: readonly Instructions[]) {
  return defineTool({
    name: "read_instructions",
    description: "Read an instruction file from line offset.",
    effects: () => [],
    schema: z.object({ file: z.enum(files.map(({ file }) => file)), offset: offsetSchema }),
    run: async ({ file, offset }) =>
      linesFrom(files.find((each) => each.file === file)?.text ?? "", offset, "read_instructions"),
  });
}
