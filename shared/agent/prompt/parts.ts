import * as z from "zod/mini";
import { estimateTokens, fits } from "../../models/tokens.ts";
import type { Attachment, PromptEvent } from "../events.ts";
import { defineTool, type Tool } from "../tool.ts";
import { head, shorten, tail } from "./cut.ts";

const GLIMPSE_TOKENS = 250;

/** Lays out a prompt within its room. What is too large becomes numbered parts that the model reads in turn. */
export class Parts {
  readonly #parts: string[] = [];
  readonly #read = new Set<number>();
  /** The numbers of the parts that each prompt gave rise to. */
  readonly #numbers = new Map<PromptEvent | undefined, number[]>();
  #tool?: Tool;

  constructor(private readonly partTokens: number) {}

  /** The tool that reads parts, when there are any. */
  get tools(): Tool[] {
    if (this.#parts.length === 0) return [];
    this.#tool ??= defineTool({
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
    return [this.#tool];
  }

  progressOf(prompt?: PromptEvent): { read: number; total: number } {
    const numbers = this.#numbers.get(prompt) ?? [];
    return { read: numbers.filter((part) => this.#read.has(part)).length, total: numbers.length };
  }

  layOut(prompt: PromptEvent, room: number): string {
    const { text, attachments = [] } = prompt;
    const before = this.#parts.length;
    let left = room;
    const place = (input: Attachment) => {
      const placed = fits(input.text, left)
        ? input.text
        : this.#split(input, Math.min(GLIMPSE_TOKENS, left / 3));
      left -= estimateTokens(placed);
      return placed;
    };
    const request = place({ name: "This message", text });
    const attached = attachments.map(
      (input) => `<attachment name=${JSON.stringify(input.name)}>\n${place(input)}\n</attachment>`,
    );
    this.#numbers.set(
      prompt,
      this.#parts.slice(before).map((_, at) => before + at + 1),
    );
    return [...attached, request].join("\n\n");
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
