import type { JsonObject } from "../../json.ts";
import type { ToolResultEvent } from "../events.ts";
import { editBetween, mergeCode } from "./code-edits.ts";
import type { CallTool } from "./groundwork.ts";

/** Puts a model's blocks of code into their file by an ordinary edit, and can take those edits back. */
export class Drafts {
  /** The reverse of each edit that stands. */
  readonly #edits: JsonObject[] = [];

  constructor(
    private readonly call: CallTool,
    /** Redacted, as the model saw it. An edit that reaches a secret then fails, and does not overwrite it. */
    private readonly textOf: (path: string) => Promise<string>,
  ) {}

  /** Undefined when the code changes nothing. */
  async apply(
    blocks: readonly string[],
    files: readonly string[],
    adds: boolean,
  ): Promise<ToolResultEvent | undefined> {
    for (const path of files) {
      const before = await this.textOf(path);
      const after = mergeCode(before, blocks, adds);
      if (!before || after === before) continue;
      const result = await this.call("edit_file", { path, ...editBetween(before, after) });
      if (result?.change) this.#edits.push({ path, ...editBetween(after, before) });
      return result;
    }
    return undefined;
  }

  /** Each edit is reversed on its own, so whatever the user has saved meanwhile stays. False when one could not be. */
  async takeBack(): Promise<boolean> {
    for (const reversal of this.#edits.splice(0).reverse())
      if (!(await this.call("edit_file", reversal))?.change) return false;
    return true;
  }
}
