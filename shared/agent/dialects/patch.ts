import type { JsonObject } from "../../json.ts";
import { CUT_OFF, Unrepairable } from "./arguments.ts";

export interface NamedInput {
  name: string;
  input: JsonObject;
}

export const PATCH_START = "*** Begin Patch";
const PATCH_END = "\n*** End Patch";

/** One side of a hunk: the context lines, and those marked with `sign`. */
function side(lines: readonly string[], sign: "+" | "-"): string {
  return lines
    .filter((line) => line === "" || line[0] === " " || line[0] === sign)
    .map((line) => line.slice(1))
    .join("\n");
}

function callsForFile(section: string): NamedInput[] {
  const [, action, path, body = ""] = /^\*\*\* (\w+) File: (.+)\n?([\s\S]*)$/.exec(section) ?? [];
  const lines = (text: string) => text.replace(/\n$/, "").split("\n");
  if (action === "Add" && path) {
    return [{ name: "write_file", input: { path: path.trim(), content: `${side(lines(body), "+")}\n` } }];
  }
  if (action !== "Update" || !path || body.startsWith("*** Move to:")) {
    throw new Unrepairable("A patch can add and update files. Use bash to move or delete one.");
  }
  const hunks = body.split(/^@@.*\n/m).filter((hunk) => /^[+-]/m.test(hunk));
  return hunks.map(lines).map((hunk) => ({
    name: "edit_file",
    input: { path: path.trim(), old_text: side(hunk, "-"), new_text: side(hunk, "+") },
  }));
}

/** The writes and edits that an `apply_patch` text stands for. */
export function callsForPatch(text: string): NamedInput[] {
  const end = text.lastIndexOf(PATCH_END);
  if (end === -1) throw new Unrepairable(CUT_OFF);
  const body = text.slice(text.indexOf(PATCH_START) + PATCH_START.length, end).trimStart();
  const calls = body.split(/^(?=\*\*\* \w+ File: )/m).flatMap(callsForFile);
  if (calls.length === 0) throw new Unrepairable("The patch changes nothing. Use edit_file.");
  return calls;
}
