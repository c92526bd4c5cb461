import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { ifExists, makeFolder } from "../../system/files.ts";
import { sha256 } from "../../system/sha256.ts";
import type { Sequence } from "./engine-api.ts";

/** A token's state takes 70 to 150 KB in the default models, so this holds several prefixes. */
const MOST_BYTES = 1e9;

/** The model's state after a system prompt and its tools, kept on disk so that a later run need not evaluate them. */
export class PrefixCache {
  /** `owner` names all else that a state depends on: the weights and the engine. */
  constructor(
    private readonly folder: string,
    private readonly owner: string,
    private readonly mostBytes = MOST_BYTES,
  ) {}

  /** Leaves `sequence` holding `prefix`, if that has been kept. A damaged file is dropped. */
  async restore(prefix: number[], sequence: Sequence): Promise<void> {
    const path = this.#pathOf(prefix);
    if (!existsSync(path)) return;
    try {
      // The risk is a state from other weights, which the file's name rules out.
      await sequence.loadStateFromFile(path, { acceptRisk: true });
      utimesSync(path, new Date(), new Date());
    } catch {
      rmSync(path, { force: true });
    }
  }

  /** `sequence` must hold `prefix` and no more. The files that were used longest ago make room. */
  async keep(prefix: number[], sequence: Sequence): Promise<void> {
    makeFolder(this.folder, 0o700);
    const temporary = join(this.folder, `${randomUUID()}.tmp`);
    try {
      await sequence.saveStateToFile(temporary);
      renameSync(temporary, this.#pathOf(prefix));
    } finally {
      rmSync(temporary, { force: true });
    }
    const files = readdirSync(this.folder).flatMap((name) => {
      const path = join(this.folder, name);
      const stats = ifExists(() => statSync(path));
      return stats ? [{ path, size: stats.size, used: stats.mtimeMs }] : [];
    });
    let total = 0;
    for (const { path, size } of files.sort((a, b) => b.used - a.used)) {
      total += size;
      if (total > this.mostBytes) rmSync(path, { force: true });
    }
  }

  #pathOf(prefix: number[]): string {
    return join(this.folder, `${sha256(JSON.stringify([this.owner, prefix]))}.state`);
  }
}
