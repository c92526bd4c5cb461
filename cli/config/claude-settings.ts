// Claude Code's settings. Deny rules only restrict, so they need no trust. Nothing else is taken over.
import * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { readJsonFile } from "./json-file.ts";
import type { Layer } from "./layers.ts";
import { findPath } from "./paths.ts";

const schema = z.looseObject({
  permissions: z.optional(z.looseObject({ deny: z.optional(z.array(z.string())) })),
});

/** Narrower than the names that our own rules accept: whoever denies `NotebookEdit` still wants other edits. */
const WHOLE_TOOL = /^(?:Bash|Read|Write|Glob|Grep|WebFetch|WebSearch|Task|Agent|Skill|mcp__[\w*-]+)$/;
/** People deny these to save tokens. Our rules bind commands too, so builds and git would stop working. */
const NEEDED_BY_COMMANDS =
  /(?:^|\/)(?:node_modules|vendor|\.?venv|__pycache__|dist|build|out|target|coverage|\.next|\.git)(?:\/\*{0,2}|\/\*\*\/\*)?$|[.-]lock(?:\.json|\.yaml)?$/;
const RESTRICTS = ["permissions.ask", "hooks"];

/** The deny rules of a `.claude` folder. Whatever else its settings hold is named as skipped. */
export function readClaudeSettings(folder: string | undefined, notify: Notify): Layer[] {
  return ["settings.json", "settings.local.json"].flatMap((name) => {
    const source = folder && findPath(folder, name);
    try {
      return source ? layerOf(source, notify) : [];
    } catch (error) {
      notify("warning", `Skipped ${messageOf(error)}`);
      return [];
    }
  });
}

function layerOf(source: string, notify: Notify): Layer[] {
  const { permissions: { deny: written = [], ...permissions } = {}, ...rest } =
    readJsonFile(source, schema) ?? {};
  const unmatched = written.filter((rule) => ourRules(rule).length === 0);
  const keys = Object.entries(rest)
    .concat(Object.entries(permissions).map(([key, value]) => [`permissions.${key}`, value]))
    .filter(([key, value]) => key !== "$schema" && !["[]", "{}"].includes(JSON.stringify(value)))
    .map(([key]) => key);
  const skipped = [...unmatched.map((rule) => `the deny rule ${rule}`), ...keys];
  if (skipped.length > 0)
    notify(
      unmatched.length > 0 || keys.some((key) => RESTRICTS.includes(key)) ? "warning" : "info",
      `${source}: only plain deny rules hold in polycode. Skipped ${oneLine(skipped.join(", "), 500)}.`,
    );
  const deny = written.flatMap(ourRules);
  return deny.length > 0 ? [{ source, settings: { permissions: { deny } } }] : [];
}

/** None, when no rule of ours means the same. */
function ourRules(rule: string): string[] {
  const [, tool = "", inner] = /^([^(]+)(?:\((.+)\))?$/.exec(rule.trim()) ?? [];
  const pattern = inner?.trim();
  if (!pattern || (pattern === "*" && tool !== "Read")) {
    if (tool === "Edit") return ["edit_file", "write_file"];
    return WHOLE_TOOL.test(tool) ? [tool] : [];
  }
  if (tool === "Bash") return [`bash:${pattern.replace(/:\*$/, " *")}`];
  if (tool === "WebFetch")
    return /^domain:[\w*.-]+$/.test(pattern) ? [pattern.replace("domain", "fetch_url")] : [];
  if (!/^(?:Read|Edit|Write)$/.test(tool) || /^!|\[/.test(pattern) || NEEDED_BY_COMMANDS.test(pattern))
    return [];
  // There, one slash starts at the project, and two at the root of the disk.
  const path = pattern.startsWith("//") ? pattern.slice(1) : pattern.replace(/^\//, "./");
  return [`${tool === "Read" ? "read_file" : "edit_file"}:${path}`];
}
