/** How a tool call starts when a model writes it into its text. */
const CALL_START =
  /<tool_call>|<function=|<\|(?:start|channel)\|>|(?:```\w{0,9}\s{1,4})?\[?\s{0,4}\{\s{0,8}["']?(?:name|tool|type)\b/;
/** Enough of what follows a `<`, `{` or fence to tell. */
const LOOKAHEAD = 32;

export function mayHoldCall(text: string): boolean {
  return CALL_START.test(text);
}

/** Lets streamed text through, but holds back what may turn out to be a tool call. */
export class CallTextGate {
  #held = "";
  #closed = false;
  #shown = 0;

  /** The text that can be shown now. */
  push(chunk: string): string {
    this.#held += chunk;
    if (this.#closed) return "";
    const callAt = this.#held.search(CALL_START);
    this.#closed = callAt !== -1;
    const doubtFrom = Math.max(0, this.#held.length - LOOKAHEAD);
    const doubtAt = this.#held.slice(doubtFrom).search(/[<{]|```|`+$/);
    const end = this.#closed ? callAt : doubtAt === -1 ? this.#held.length : doubtFrom + doubtAt;
    const free = this.#held.slice(0, end);
    this.#held = this.#held.slice(end);
    this.#shown += end;
    return free;
  }

  /** The part of the message's final text that has not been shown. */
  rest(text: string): string {
    return text.slice(this.#shown);
  }
}
