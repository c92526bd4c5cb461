import { sha256 } from "../../system/sha256.ts";

/** What providers accept in a tool's name. */
const MAX_LENGTH = 64;
const NOT_ALLOWED = /[^A-Za-z0-9_-]/g;
const MAX_SERVER_LENGTH = 32;

/** The length keeps the server `a` with the tool `b__c` apart from the server `a__b` with the tool `c`. */
export function mcpToolPrefix(server: string): string {
  const name = acceptable(server, MAX_SERVER_LENGTH);
  return `mcp__${name.length}_${name}__`;
}

export function mcpToolName(server: string, tool: string): string {
  const prefix = mcpToolPrefix(server);
  return prefix + acceptable(tool, MAX_LENGTH - prefix.length);
}

/** A name that had to change ends in a hash of the original, so that two of them never meet. */
function acceptable(name: string, length: number): string {
  const plain = name.replace(NOT_ALLOWED, "_");
  if (plain === name && name.length <= length) return name;
  const hash = `_${sha256(name).slice(0, 6)}`;
  return plain.slice(0, length - hash.length) + hash;
}
