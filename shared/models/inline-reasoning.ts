const OPEN = "<think>";
const CLOSE = "</think>";

export interface Split {
  reasoning: string;
  text: string;
}

/** Parts a stream that opens with `<think>…</think>`, as Qwen's does on a server that does not do this itself. */
export class InlineReasoning {
  #place: "start" | "inside" | "after" | "answer" = "start";
  /** What may yet turn out to be a tag. */
  #held = "";

  push(piece: string): Split {
    let rest = this.#held + piece;
    let reasoning = "";
    this.#held = "";
    if (this.#place === "start") {
      const start = rest.trimStart();
      if (start.length < OPEN.length && OPEN.startsWith(start)) return this.#hold("", rest);
      this.#place = start.startsWith(OPEN) ? "inside" : "answer";
      if (this.#place === "inside") rest = start.slice(OPEN.length);
    }
    if (this.#place === "inside") {
      const end = rest.indexOf(CLOSE);
      if (end < 0) {
        const tag = rest.slice(rest.lastIndexOf("<"));
        const held = tag.startsWith("<") && CLOSE.startsWith(tag) ? tag : "";
        return this.#hold(rest.slice(0, rest.length - held.length), held);
      }
      [reasoning, rest] = [rest.slice(0, end), rest.slice(end + CLOSE.length)];
      this.#place = "after";
    }
    if (this.#place === "after") rest = rest.trimStart();
    if (rest) this.#place = "answer";
    return { reasoning, text: rest };
  }

  end(): Split {
    return this.#place === "inside"
      ? { reasoning: this.#held, text: "" }
      : { reasoning: "", text: this.#held };
  }

  #hold(reasoning: string, held: string): Split {
    this.#held = held;
    return { reasoning, text: "" };
  }
}
