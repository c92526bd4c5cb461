import { createHash, randomUUID } from "node:crypto";
import { createReadStream, readdirSync, renameSync, rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { ifExists, makeFolder } from "../../system/files.ts";
import { sha256 } from "../../system/sha256.ts";
import type { Sequence } from "./engine-api.ts";

/** A token's state takes 70 to 150 KB in the default models, so this holds several prefixes. */
const MOST_BYTES = 1e9;

/**
 * The model's state after a system prompt and its tools, kept on disk so that a later run need not evaluate them.
 * A file's name ends with the hash of its bytes, because the engine ends the process on one that was cut short.
 */
export class PrefixCache {
  /** `owner` names all else that a state depends on: the weights and the engine. */
  constructor(
    private readonly folder: string,
    private readonly owner: string,
    private readonly mostBytes = MOST_BYTES,
  ) {}

  /** Leaves `sequence` holding `prefix`, if that has been kept. A damaged file is dropped. */
  async restore(prefix: number[], sequence: Sequence): Promise<void> {
    const key = this.#keyOf(prefix);
    const name = ifExists(() => readdirSync(this.folder))?.find((name) => name.startsWith(key));
    if (!name) return;
    const path = join(this.folder, name);
    try {
      if (name !== (await nameFor(key, path))) throw new Error("The state is damaged.");
      // The risk is a state from other weights, which the key rules out.
      await sequence.loadStateFromFile(path, { acceptRisk: true });
      utimesSync(path, new Date(), new Date());
    } catch {
      rmSync(path, { force: true });
    }
  }

  /** `sequence` must hold `prefix` and no more. */
  async keep(prefix: number[], sequence: Sequence): Promise<void> {
    makeFolder(this.folder, 0o700);
    const temporary = join(this.folder, `${randomUUID()}.tmp`);
    try {
      await sequence.saveStateToFile(temporary);
      renameSync(temporary, join(this.folder, await nameFor(this.#keyOf(prefix), temporary)));
    } finally {
      rmSync(temporary, { force: true });
    }
    this.#dropOldest();
  }

  #dropOldest(): void {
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

  #keyOf(prefix: number[]): string {
    return sha256(JSON.stringify([this.owner, prefix])).slice(0, 32);
  }
}

async function nameFor(key: string, path: string): Promise<string> {
  const hash = createHash("sha256");
  await pipeline(createReadStream(path), hash);
  return `${key}.${hash.digest("hex").slice(0, 32)}.state`;
}
