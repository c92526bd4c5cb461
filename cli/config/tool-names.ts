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

/** The tool, or pattern of tools, that a name in a user's file stands for, in lower case. */
export function toolMeant(written: string): string {
  const name = written.trim().toLowerCase();
  return ALIASES.get(name) ?? name;
}
