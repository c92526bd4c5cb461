// What servers have said of their models, in a cache file that may be deleted or lose a race at no cost.
import { join } from "node:path";
import { isJsonObject, type Json, type JsonObject, tryParseObject } from "../../shared/json.ts";
import type { LimitMemory } from "../../shared/models/budget.ts";
import type { Serving } from "../../shared/models/hosted.ts";
import { readText, writePrivate } from "../system/files.ts";

/** Plans change, and a limit that is too low would never be corrected by a refusal. */
const KEPT_MS = 7 * 24 * 60 * 60 * 1000;

const positive = (value: Json | undefined) => (typeof value === "number" && value > 0 ? value : undefined);
const pathIn = (home: string) => join(home, "cache", "limits.json");

export function limitMemory(home: string): LimitMemory {
  return {
    get(key) {
      const entry = freshEntries(home)[key];
      return entry && { request: positive(entry.request), output: positive(entry.output) };
    },
    set: (key, limits) => save(home, key, limits),
  };
}

/** What last answered when the server at `baseUrl` was asked for `id`. */
export function servingMemory(home: string, baseUrl: string, id: string) {
  const key = `served ${baseUrl} ${id}`;
  return {
    get(): Serving | undefined {
      const { model, budget } = freshEntries(home)[key] ?? {};
      return typeof model === "string" ? { model, budget: positive(budget) } : undefined;
    },
    set: (serving: Serving) => save(home, key, serving),
  };
}

function freshEntries(home: string): Record<string, JsonObject> {
  const stored = tryParseObject(readText(pathIn(home)) ?? "") ?? {};
  const isFresh = (entry: [string, Json]): entry is [string, JsonObject] =>
    isJsonObject(entry[1]) && Number(entry[1].until) > Date.now();
  return Object.fromEntries(Object.entries(stored).filter(isFresh));
}

function save(home: string, key: string, entry: object): void {
  const entries = { ...freshEntries(home), [key]: { ...entry, until: Date.now() + KEPT_MS } };
  try {
    writePrivate(pathIn(home), JSON.stringify(entries));
  } catch {
    // A home that cannot be written only means learning it again next time.
  }
}
