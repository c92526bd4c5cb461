import { UsageError } from "../../../../shared/errors.ts";
import type { Image } from "../../../../shared/models/model.ts";
import { printable } from "./paint.ts";

const MARKER = /\[(?:Pasted #\d+ \(\d+ lines?\)|Image #\d+)\]/g;
const LONGEST_UNFOLDED = 1_000;
const LONGEST = 10_000_000;

/** Keeps each long paste and each image exactly as it came, while a short marker stands for it in the editor. */
export class Pastes {
  readonly #texts = new Map<string, string>();
  readonly #images = new Map<string, Image>();

  /** What to put in the editor for a paste. */
  fold(pasted: string): string {
    if (pasted.length > LONGEST)
      throw new UsageError("That paste is over 10 MB. Save it as a file and name that.");
    const text = pasted.replace(/\r\n?/g, "\n");
    const lines = text.trimEnd().split("\n").length;
    if (lines === 1 && text.length <= LONGEST_UNFOLDED) return printable(text.replace(/\n+$/, ""));
    const marker = `[Pasted #${this.#texts.size + 1} (${lines} ${lines === 1 ? "line" : "lines"})]`;
    this.#texts.set(marker, text);
    return marker;
  }

  foldImage(image: Image): string {
    const marker = `[Image #${this.#images.size + 1}]`;
    this.#images.set(marker, image);
    return marker;
  }

  imagesIn(text: string): Image[] {
    return [...new Set(text.match(MARKER))].flatMap((marker) => this.#images.get(marker) ?? []);
  }

  unfold(typed: string): string {
    return typed.replace(MARKER, (marker) => this.#texts.get(marker) ?? marker);
  }

  /** How many characters one step from `column` covers: a whole marker, or one. */
  stride(line: string, column: number, direction: "back" | "forward"): number {
    const touches = ({ 0: marker, index }: RegExpExecArray) =>
      (this.#texts.has(marker) || this.#images.has(marker)) &&
      column === (direction === "back" ? index + marker.length : index);
    return [...line.matchAll(MARKER)].find(touches)?.[0].length ?? 1;
  }
}
