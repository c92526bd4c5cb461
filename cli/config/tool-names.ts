import type { Settings } from "./settings-schema.ts";

/** What files written for other agents call our tools. */
const ALIASES = new Map([
  ["run_shell", "bash"],
  ["execute_command", "bash"],
  ["read", "read_file"],
  ["write", "write_file"],
  ["edit", "edit_file"],
  ["webfetch", "fetch_url"],
  ["websearch", "web_search"],
]);

/** Every tool that a session may be offered, but for those of MCP servers. */
const TOOLS = new Set(
  `bash read_file write_file edit_file glob grep describe_image fetch_url web_search
  read_part read_instructions use_skill search_memories delegate llm compact embed
  find_mcp_tools call_mcp_tool`.split(/\s+/),
);

/** The tool, or pattern of tools, that a name in a user's file stands for, in lower case. */
export function toolMeant(written: string): string {
  const name = written.trim().toLowerCase();
  return ALIASES.get(name) ?? name;
}

/** Names in rules and hooks that no call will ever have, so that the rule or hook guards nothing. */
export function unknownTools({ permissions = {}, hooks = {} }: Settings): string[] {
  const inRules = [permissions.allow, permissions.deny].flatMap((rules = []) =>
    rules.map((rule) => rule.replace(/:.*/s, "")),
  );
  const inHooks = Object.values(hooks).flatMap((list = []) => list.flatMap(({ tools = [] }) => tools));
  const isKnown = (name: string) => TOOLS.has(name) || /\*|^mcp__\d+_.+__./.test(name);
  return [...new Set([...inRules, ...inHooks])].filter((name) => !isKnown(toolMeant(name)));
}
