// What servers have said of their models, in a cache file that may be deleted or lose a race at no cost.
import { join } from "node:path";
import { isJsonObject, type Json, type JsonObject, tryParseObject } from "../../shared/json.ts";
import type { LimitMemory } from "../../shared/models/budget.ts";
import type { Serving } from "../../shared/models/hosted.ts";
import { readText, writePrivate } from "../system/files.ts";

/** Plans change, and a limit that is too low would never be corrected by a refusal. */
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;

const positive = (value: Json | undefined) => (typeof value === "number" && value > 0 ? value : undefined);
const pathIn = (cacheHome: string) => join(cacheHome, "limits.json");

export function limitMemory(cacheHome: string): LimitMemory {
  return {
    get(key) {
      const entry = freshEntries(cacheHome)[key];
      return entry && { request: positive(entry.request), output: positive(entry.output) };
    },
    set: (key, limits) => save(cacheHome, key, limits),
  };
}

/** What last answered when the server at `baseUrl` was asked for `id`. */
export function servingMemory(cacheHome: string, baseUrl: string, id: string) {
  const key = `served ${baseUrl} ${id}`;
  return {
    get(): Serving | undefined {
      const { model, budget } = freshEntries(cacheHome)[key] ?? {};
      return typeof model === "string" ? { model, budget: positive(budget) } : undefined;
    },
    set: (serving: Serving) => save(cacheHome, key, serving),
  };
}

function freshEntries(cacheHome: string): Record<string, JsonObject> {
  const stored = tryParseObject(readText(pathIn(cacheHome)) ?? "") ?? {};
  const isFresh = (entry: [string, Json]): entry is [string, JsonObject] =>
    isJsonObject(entry[1]) && Number(entry[1].until) > Date.now();
  return Object.fromEntries(Object.entries(stored).filter(isFresh));
}

function save(cacheHome: string, key: string, entry: object): void {
  const entries = { ...freshEntries(cacheHome), [key]: { ...entry, until: Date.now() + KEPT_MS } };
  try {
    writePrivate(pathIn(cacheHome), JSON.stringify(entries));
  } catch {
    // A home that cannot be written only means learning it again next time.
  }
}
