import { spawn } from "node:child_process";
import type { Env } from "../../config/config.ts";
import { OWN_TREE, ProcessTrees } from "../../system/process/process-tree.ts";
import { type Checker, lspChecker, tsserverChecker } from "./protocols.ts";
import type { Server } from "./servers.ts";
import type { Fault } from "./syntax-errors.ts";

/** One file's change. A new file has no text before. */
export interface Edit {
  file: string;
  before?: string;
  after: string;
}

/** A language server's process, and the files that it has been shown. */
export class RunningServer {
  readonly #trees = new ProcessTrees();
  readonly #shown = new Map<string, string>();
  readonly #ended: Promise<never>;
  /** Checks take turns, since one that ran out of time goes on. */
  #idle: Promise<Checker>;

  constructor({ protocol, root }: Server, [program = "", ...args]: string[], env: Env) {
    const child = spawn(program, args, { ...OWN_TREE, cwd: root, env, stdio: ["pipe", "pipe", "ignore"] });
    if (child.pid) this.#trees.add(child.pid);
    child.stdin.on("error", () => {});
    this.#ended = new Promise((_resolve, reject) =>
      child.on("error", reject).on("exit", (code) => reject(new Error(`it ended with code ${code}`))),
    );
    this.#idle = Promise.race([
      this.#ended,
      (protocol === "lsp" ? lspChecker : tsserverChecker)(child, root),
    ]);
    this.#idle.catch(() => {});
  }

  /** Each file's errors before all the edits, and after them all. `read` gives a file's present text. */
  compare(edits: Edit[], read: (file: string) => Promise<string | undefined>) {
    const idle = this.#idle;
    const comparing = idle.then(async (checker) => {
      const others = [...this.#shown.keys()].filter((file) => !edits.some((edit) => edit.file === file));
      for (const file of others) await this.#show(checker, file, (await read(file)) ?? "");
      const before = await this.#errors(checker, edits, "before");
      return { before, after: await this.#errors(checker, edits, "after") };
    });
    const result = Promise.race([this.#ended, comparing]);
    this.#idle = result.then(() => idle);
    this.#idle.catch(() => {});
    return result;
  }

  close(): Promise<void> {
    return this.#trees.close();
  }

  async #errors(checker: Checker, edits: Edit[], when: "before" | "after"): Promise<Fault[][]> {
    if (edits.length > 1) for (const edit of edits) await this.#show(checker, edit.file, edit[when] ?? "");
    const errors: Fault[][] = [];
    for (const { file, [when]: text } of edits) {
      errors.push(text === undefined ? [] : await checker.errorsIn(file, text));
      if (text !== undefined) this.#shown.set(file, text);
    }
    return errors;
  }

  async #show(checker: Checker, file: string, text: string): Promise<void> {
    if (this.#shown.get(file) !== text) await checker.show(file, text);
    this.#shown.set(file, text);
  }
}
