import * as z from "zod/mini";
import type { Attachment } from "../../shared/agent/events.ts";
import { head } from "../../shared/agent/prompt/cut.ts";
import { defineTool } from "../../shared/agent/tool.ts";
import { estimateTokens, fits, toolsTokens } from "../../shared/models/tokens.ts";
import type { Part } from "./offer.ts";
import { foldLongLines, linesFrom, offsetSchema } from "./offer.ts";

/** Left free for a file's title and for the line that says it goes on. */
const NOTE_TOKENS = 50;
/** Of the room for a file that does not fit, this much lists the headings that were left out. */
const OUTLINE_SHARE = 0.2;

export function instructionsPart(files: readonly Attachment[]): Part {
  const whole = files.map(titled).join("\n\n");
  return (tokens) => {
    if (fits(whole, tokens)) return { instructions: whole };
    const tools = [readInstructionsTool(files)];
    const shown = shareRoom(files, tokens - toolsTokens(tools));
    const cut = files.filter((file) => !shown.includes(file)).map(({ name }) => name);
    return {
      instructions: shown.map(titled).join("\n\n"),
      tools,
      notice: `Only the start of ${cut.join(" and ")} fits in a request. The model can read the rest on demand.`,
    };
  };
}

function titled({ name, text }: Attachment): string {
  return `Instructions from ${name}:\n${text}`;
}

/** Short files stay whole, and the long ones share the rest equally. */
function shareRoom(files: readonly Attachment[], tokens: number): Attachment[] {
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

function beginning({ name, text }: Attachment, tokens: number): Attachment {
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
  return { name, text: `${start.trimEnd()}\n${note}\n${outline}`.trim() };
}

function readInstructionsTool(files: readonly Attachment[]) {
  return defineTool({
    name: "read_instructions",
    description: "Read an instruction file from line offset.",
    effects: () => [],
    schema: z.object({ file: z.enum(files.map(({ name }) => name)), offset: offsetSchema }),
    run: async ({ file, offset }) =>
      linesFrom(files.find((each) => each.name === file)?.text ?? "", offset, "read_instructions"),
  });
}
