import { distance } from "fastest-levenshtein";
import type { Tool } from "../tool.ts";
import { plain } from "./arguments.ts";

/** What other agents call our tools, after `plain`. */
const ALIASES: Record<string, readonly string[]> = {
  bash: [
    "shell",
    "sh",
    "run",
    "exec",
    "execute",
    "terminal",
    "runshell",
    "runcommand",
    "runshellcommand",
    "executecommand",
  ],
  read_file: ["read", "cat", "view", "open", "viewfile", "readtextfile"],
  write_file: ["write", "createfile", "savefile", "writetofile"],
  edit_file: ["edit", "replace", "strreplace", "replaceinfile", "searchreplace"],
  glob: ["findfiles", "filesearch"],
  grep: ["rg", "ripgrep", "searchfiles", "searchcode", "grepsearch"],
  fetch_url: ["fetch", "webfetch", "openurl"],
  web_search: ["searchweb", "browsersearch"],
  describe_image: ["viewimage", "readimage"],
};

/** A name without the control tokens and the namespace that some models leave in it. */
export function bareName(name: string): string {
  return (name.split("<|")[0] ?? "").trim().replace(/^(functions?|tools?)[.:/]/, "");
}

/** The one tool that `name` can mean. */
export function findTool(name: string, tools: readonly Tool[]): Tool | undefined {
  const exact = tools.find((tool) => tool.name === name);
  if (exact) return exact;
  const spellings = [plain(name), plain(name.slice(name.lastIndexOf(".") + 1))];
  for (const spelling of spellings) {
    const known = tools.find(
      (tool) => plain(tool.name) === spelling || ALIASES[tool.name]?.includes(spelling),
    );
    if (known) return known;
  }
  // Tools of one MCP server differ by a letter or two and do different things, so they are never guessed at.
  const near = tools.filter((tool) => {
    const slips = tool.name.length > 5 ? 2 : 1;
    return !tool.name.startsWith("mcp__") && distance(plain(tool.name), plain(name)) <= slips;
  });
  return near.length === 1 ? near[0] : undefined;
}
