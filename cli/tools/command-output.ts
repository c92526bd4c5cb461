// What the model is shown of a command's output, and where it finds the rest.
import { randomUUID } from "node:crypto";
import { stripVTControlCharacters } from "node:util";
import type { ToolOutput } from "../../shared/agent/tool.ts";
import type { ToolLimits } from "../../shared/files/limits.ts";
import { count, encode } from "../../shared/files/text.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { fits } from "../../shared/models/tokens.ts";
import { OutputEnds } from "./output-ends.ts";
import { tellingLines } from "./telling-lines.ts";

const MOST_SAVED_CHARS = 4_000_000;
const MOST_SAVED_OUTPUTS = 10;
const SAVED_NAME = /^output:[\da-f]{6}$/;
/** Left free for what follows the output: the exit code, and a word from the sandbox. */
const SPARE_TOKENS = 100;
/** Output of fewer lines is long because its lines are, and is cut by characters. */
const FEWEST_LINES = 20;

export interface Capture {
  push(text: string): void;
  /** The output so far, redacted and within `room` tokens. */
  shown(room: number): Pick<ToolOutput, "text" | "keep" | "howToGetRest">;
}

/** Keeps a session's newest long outputs, redacted and in memory, under names that tools take as paths. */
export class CommandOutputs {
  readonly #saved = new Map<string, string>();

  capture({ redact, maxOutputChars }: ToolLimits): Capture {
    const output = new OutputEnds(Math.max(MOST_SAVED_CHARS, maxOutputChars));
    // It cannot be guessed, so a result that a hook withheld stays withheld.
    const name = `output:${randomUUID().slice(0, 6)}`;
    return {
      push: (text) => output.push(text),
      shown: (room) => {
        const text = asDisplayed(output.redacted(redact));
        const howToGetRest = () => {
          this.#save(name, text);
          return `It printed ${output.lines} lines. To see them, give read_file or grep the path ${name}.`;
        };
        const limit = { tokens: room - SPARE_TOKENS, chars: maxOutputChars };
        if (text.length <= limit.chars && fits(text, limit.tokens))
          return { text, keep: "ends", howToGetRest };
        this.#save(name, text);
        const hasLines = count(text, "\n") >= FEWEST_LINES;
        const shown = hasLines ? withGaps(text.split("\n"), limit, name) : endsOf(text, limit.chars);
        return { text: shown, keep: "ends", howToGetRest };
      },
    };
  }

  /** Undefined when the path is not the name of an output. */
  read(path: string): string | undefined {
    const text = this.#saved.get(path);
    if (text === undefined && SAVED_NAME.test(path))
      throw new Error(`${path} is no longer kept. Run the command again.`);
    return text;
  }

  /** A workspace in which the outputs can be read as files too. */
  over(workspace: Workspace): Workspace {
    return {
      ...workspace,
      read: async (path, maxBytes) => {
        const text = this.read(path);
        return text === undefined ? workspace.read(path, maxBytes) : encode(text);
      },
      async resolve(path) {
        if (SAVED_NAME.test(path)) throw new Error(`${path} is a command's output, and can only be read.`);
        return workspace.resolve(path);
      },
    };
  }

  #save(name: string, text: string): void {
    this.#saved.set(name, text);
    for (const old of [...this.#saved.keys()].slice(0, -MOST_SAVED_OUTPUTS)) this.#saved.delete(old);
  }
}

/** The lines worth showing, and a note for each run of the others. */
function withGaps(lines: string[], limit: { tokens: number; chars: number }, name: string): string {
  const shown: string[] = [];
  let next = 0;
  let isFirst = true;
  for (const [at, line] of [...tellingLines(lines, limit), [lines.length, undefined] as const]) {
    if (at > next) {
      const cut = lines.slice(next, at).reduce((sum, each) => sum + OutputEnds.linesIn(each), 0);
      const advice = isFirst ? ` To see them, give read_file or grep the path ${name}.` : "";
      shown.push(`[${cut} line${cut === 1 ? "" : "s"} cut, from line ${next + 1}.${advice}]`);
      isFirst = false;
    }
    if (line !== undefined) shown.push(line);
    next = at + 1;
  }
  return shown.join("\n");
}

function endsOf(redacted: string, maxChars: number): string {
  const ends = new OutputEnds(maxChars);
  ends.push(redacted);
  return ends.redacted((text) => text);
}

/** Drops colours, and all but the last state of a progress bar. */
export function asDisplayed(output: string): string {
  return stripVTControlCharacters(output)
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}
