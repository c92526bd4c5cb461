import * as z from "zod/mini";
import { estimateTokens, fits } from "../../models/tokens.ts";
import type { Attachment, PromptEvent } from "../events.ts";
import { defineTool, type Tool } from "../tool.ts";
import { head, shorten, tail } from "./cut.ts";

const GLIMPSE_TOKENS = 250;

export function withAttachments({
  text,
  attachments = [],
}: Pick<PromptEvent, "text" | "attachments">): string {
  const attached = attachments.map(
    ({ name, text }) => `<attachment name=${JSON.stringify(name)}>\n${text}\n</attachment>`,
  );
  return [...attached, text].join("\n\n");
}

/** A prompt that is too large for its room. What does not fit becomes numbered parts that the model reads in turn. */
export class Parts {
  /** What the model is shown in place of the prompt. */
  readonly abridged: string;
  readonly tool: Tool;
  readonly #parts: string[] = [];
  readonly #read = new Set<number>();

  constructor(
    readonly prompt: PromptEvent,
    room: number,
    private readonly partTokens: number,
  ) {
    let left = room;
    const place = (input: Attachment) => {
      const text = fits(input.text, left)
        ? input.text
        : this.#split(input, Math.min(GLIMPSE_TOKENS, left / 3));
      left -= estimateTokens(text);
      return { ...input, text };
    };
    const { text } = place({ name: "This message", text: prompt.text });
    this.abridged = withAttachments({ text, attachments: prompt.attachments?.map(place) });

    this.tool = defineTool({
      name: "read_part",
      description:
        "Read one part of a long input. Old parts get dropped, so put what you learnt from the last in notes.",
      effects: () => [],
      schema: z.object({ part: z.int(), notes: z.optional(z.string()) }),
      subject: ({ part }) => `${part} of ${this.#parts.length}`,
      run: async ({ part }) => {
        const text = this.#parts[part - 1];
        if (text === undefined) throw new Error(`The parts are 1 to ${this.#parts.length}.`);
        this.#read.add(part);
        return { text: `[Part ${part} of ${this.#parts.length}]\n${text}` };
      },
    });
  }

  get progress(): { read: number; total: number } {
    return { read: this.#read.size, total: this.#parts.length };
  }

  /** Both ends stay in view, since that is where people put the question. */
  #split({ name, text }: Attachment, glimpse: number): string {
    const first = this.#parts.length + 1;
    for (let rest = text; rest; ) {
      const part = head(rest, this.partTokens) || rest.slice(0, 2);
      this.#parts.push(part);
      rest = rest.slice(part.length);
    }
    const note = `[${name} is too long to show at once. Call read_part for parts ${first} to ${this.#parts.length}, in order, before you answer.]`;
    return glimpse < 10 ? note : `${shorten(text, glimpse)}\n${note}\n…${tail(text, glimpse)}`;
  }
}
