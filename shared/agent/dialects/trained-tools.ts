import { PATCH_END, PATCH_START } from "../../files/patch.ts";
import type { Json, JsonObject } from "../../json.ts";
import type { PlainCall } from "../tool.ts";
import { CUT_OFF, Unrepairable } from "./arguments.ts";

const text = (value: Json | undefined) => (typeof value === "string" ? value : "");

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function commandLine(command: Json | undefined): string {
  if (!Array.isArray(command)) return text(command);
  const words = command.map(String);
  const [program = "", flag = "", script] = words;
  const wrapsScript = words.length === 3 && /(^|\/)(ba|z)?sh$/.test(program) && /^-l?c$/.test(flag);
  return wrapsScript && script ? script : words.map(quoted).join(" ");
}

function exec(input: JsonObject): PlainCall {
  const given = input.cmd ?? input.command;
  const line = commandLine(given);
  if (/^apply_?patch\b/.test(line))
    return patch({ patch: Array.isArray(given) ? (given.at(-1) ?? "") : line });
  const { workdir, timeout } = input;
  const command = text(workdir) ? `cd ${quoted(text(workdir))} && ${line}` : line;
  // Its timeouts are in milliseconds.
  const seconds: JsonObject =
    typeof timeout === "number" && timeout >= 1000 ? { timeout: Math.ceil(timeout / 1000) } : {};
  return { name: "bash", input: { command, ...seconds } };
}

function patch(input: JsonObject): PlainCall {
  const given = text(Object.values(input).find((value) => text(value).includes(PATCH_START)));
  if (given && !given.includes(`\n${PATCH_END}`)) throw new Unrepairable(CUT_OFF);
  return { name: "apply_patch", input: given ? { patch: given } : input };
}

function openFile({ line_start, line_end, ...rest }: JsonObject): PlainCall {
  const offset = Math.max(1, Number(line_start) || 1);
  const limit: JsonObject = Number(line_end) >= offset ? { limit: Number(line_end) - offset + 1 } : {};
  return { name: "read_file", input: { ...rest, offset, ...limit } };
}

function printTree({ path }: JsonObject): PlainCall {
  const folder = text(path).replace(/^\.(\/|$)|\/$/g, "");
  return { name: "glob", input: { pattern: folder ? `${folder}/**` : "**" } };
}

function search({ query, pattern, path }: JsonObject): PlainCall {
  const literal = text(query).replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return { name: "grep", input: { pattern: pattern ?? literal, ...(path ? { path } : {}) } };
}

/** The tools that gpt-oss was trained on, which it calls even when they are not offered, in terms of ours. */
const TRAINED = new Map<string, (input: JsonObject) => PlainCall>([
  ["container.exec", exec],
  ["apply_patch", patch],
  ["open_file", openFile],
  ["print_tree", printTree],
  ["list_files", printTree],
  ["list_dir", printTree],
  ["search", search],
  ["browser.search", ({ query = "" }) => ({ name: "web_search", input: { query } })],
  ["browser.open", ({ url, id = "" }) => ({ name: "fetch_url", input: { url: url ?? id } })],
]);

export function trainedTool(name: string): ((input: JsonObject) => PlainCall) | undefined {
  return TRAINED.get(name.replace(/^repo_browser\./, ""));
}

/** gpt-oss also sends our own `bash` a command in the shapes of `container.exec`. */
export function asTrainedExec(name: string, input: JsonObject): PlainCall | undefined {
  const command = input.cmd ?? input.command;
  const trained = Array.isArray(command) || /^apply_?patch\b/.test(text(command));
  return name === "bash" && trained ? exec(input) : undefined;
}
