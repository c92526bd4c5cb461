import canonicalize from "canonicalize";
import { isJsonObject, type Json, type JsonObject, tryParseJson } from "../json.ts";

/** One line of history, format 1. */
export interface Row {
  v: 1;
  time: string;
  /** Null for the chain's own rows. */
  session: string | null;
  type: string;
  data: JsonObject;
  /** The row before this one in the log. */
  prev: string | null;
  /** The row before this one in its session. */
  parent: string | null;
  hash: string;
}

export type RowContent = Pick<Row, "type" | "data">;
export type Redact = (text: string) => string;

/** SHA-256 of a text's UTF-8 bytes, in hex. Browsers have only an asynchronous one. */
export type AsyncSha256 = (text: string) => string | Promise<string>;

export const MAX_ROW_BYTES = 64 * 1024 * 1024;
export const MAX_DEPTH = 100;
const LAST_DIGIT = "9".charCodeAt(0);

/** A row that lacks only its hash, with the fields in the order that they are written. */
export function draftRow(fields: Omit<Row, "v" | "hash">): Omit<Row, "hash"> {
  const { time, session, type, data, prev, parent } = fields;
  return { v: 1, time, session, type, data, prev, parent };
}

/** The text that is hashed: every field but `hash`, known or not, in RFC 8785 form. */
export function canonicalForm(row: Omit<Row, "hash">): string {
  // For plain JSON, RFC 8785 is JSON.stringify with the keys in order, which takes half the library's time.
  let isInOrder = true;
  const sorted = (value: unknown, except?: string): unknown => {
    if (Array.isArray(value)) return value.map((item) => sorted(item));
    if (!isJsonObject(value)) return value;
    const copy: Record<string, unknown> = {};
    for (const key of Object.keys(value).sort()) {
      // An object puts numeric keys first whatever the order given, and cannot be assigned this name.
      if (key.charCodeAt(0) <= LAST_DIGIT || key === "__proto__") isInOrder = false;
      else if (key !== except) copy[key] = sorted(value[key]);
    }
    return copy;
  };
  const copy = sorted(row, "hash");
  return isInOrder ? JSON.stringify(copy) : (canonicalize({ ...row, hash: undefined }) ?? "");
}

export function toLine(row: Row): string {
  return `${JSON.stringify(row)}\n`;
}

/** The row on a line, or undefined when it holds none. The hash is not checked. */
export function parseRow(line: string): Row | undefined {
  const value = tryParseJson(line);
  return isRow(value) && isCanonicalizable(value, MAX_DEPTH) ? value : undefined;
}

function isRow(value: unknown): value is Row & JsonObject {
  return (
    isJsonObject(value) &&
    value.v === 1 &&
    isJsonObject(value.data) &&
    [value.time, value.type, value.hash].every((field) => typeof field === "string") &&
    [value.session, value.prev, value.parent].every((field) => field === null || typeof field === "string")
  );
}

function isCanonicalizable(value: Json, depthLeft: number): boolean {
  if (typeof value === "string") return value.isWellFormed();
  if (typeof value === "number") return Number.isFinite(value);
  if (typeof value !== "object" || value === null) return true;
  if (depthLeft === 0) return false;
  if (Array.isArray(value)) return value.every((item) => isCanonicalizable(item, depthLeft - 1));
  for (const key in value)
    if (!key.isWellFormed() || !isCanonicalizable(value[key] ?? null, depthLeft - 1)) return false;
  return true;
}
