import { join } from "node:path";
import { isJsonObject, type Json, type JsonObject, tryParseObject } from "../../shared/json.ts";
import type { LearnedLimits, LimitMemory } from "../../shared/models/budget.ts";
import { readText, writePrivate } from "../system/files.ts";

/** Plans change, and a limit that is too low would never be corrected by a refusal. */
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;

const positive = (value: Json | undefined) => (typeof value === "number" && value > 0 ? value : undefined);

/** Limits that providers have named, in a cache file that may be deleted or lose a race at no cost. */
export function limitMemory(home: string): LimitMemory {
  const path = join(home, "cache", "limits.json");

  function current(): Record<string, JsonObject> {
    const stored = tryParseObject(readText(path) ?? "") ?? {};
    const isFresh = (entry: [string, Json]): entry is [string, JsonObject] =>
      isJsonObject(entry[1]) && Number(entry[1].until) > Date.now();
    return Object.fromEntries(Object.entries(stored).filter(isFresh));
  }

  return {
    get(key): LearnedLimits | undefined {
      const entry = current()[key];
      return entry && { request: positive(entry.request), output: positive(entry.output) };
    },
    set(key, limits) {
      try {
        writePrivate(
          path,
          JSON.stringify({ ...current(), [key]: { ...limits, until: Date.now() + KEPT_MS } }),
        );
      } catch {
        // A home that cannot be written only means learning the limit again next time.
      }
    },
  };
}
