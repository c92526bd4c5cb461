/** What files written for other agents call our tools. */
const OTHER_NAMES = {
  bash: ["run_shell", "execute_command", "shell", "run_shell_command", "runcommands", "execute"],
  read_file: ["read", "view", "notebookread", "read_many_files"],
  write_file: ["write", "write_to_file"],
  edit_file: [
    "edit",
    "multiedit",
    "multi_edit",
    "notebookedit",
    "replace",
    "patch",
    "apply_patch",
    "editfiles",
  ],
  glob: ["ls", "list", "list_files", "list_directory"],
  grep: ["search", "search_files", "search_file_content", "grep_search"],
  fetch_url: ["webfetch", "web_fetch", "fetch"],
  web_search: ["websearch", "google_web_search"],
  delegate: ["task", "agent"],
  use_skill: ["skill"],
};
const ALIASES = new Map(
  Object.entries(OTHER_NAMES).flatMap(([tool, names]) => names.map((name) => [name, tool])),
);

/** `mcp__server__tool` or `mcp__server`, which lack the length that our names give the server's. */
const PLAIN_MCP_NAME = /^mcp__(?!\d+_)([\w-]+?)(?:__(.+))?$/;

/** The tool, or pattern of tools, that a name in a user's file stands for, in lower case. */
export function toolMeant(written: string): string {
  const name = written.trim().toLowerCase();
  const [, server, tool = "*"] = PLAIN_MCP_NAME.exec(name) ?? [];
  return server ? `mcp__${server.length}_${server}__${tool}` : (ALIASES.get(name) ?? name);
}
