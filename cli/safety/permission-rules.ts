import { isAbsolute, relative } from "node:path";
import type { Effect } from "../../shared/agent/tool.ts";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Paths } from "../config/config.ts";
import { expandHome } from "../config/paths.ts";
import { toolMeant } from "../config/tool-names.ts";
import { foldersDownTo, isInside } from "../system/file-tree.ts";
import { fold, withSlashes } from "./places.ts";
import { globMatcher, matchesText } from "./wildcards.ts";

export type PathUse = "read" | "write";

/** A path rule for one of these tools holds for the others too, and for the paths that commands use. */
const PATH_TOOLS: Record<PathUse, string[]> = {
  read: ["read_file", "grep", "glob", "describe_image"],
  write: ["write_file", "edit_file"],
};

/** Rules and hooks name an effect after the built-in tool that has it, and so hold for every tool that does. */
export function ruleName(effect: Exclude<Effect, { type: "read" | "unknown" }>): string {
  if (effect.type === "write") return effect.partial ? "edit_file" : "write_file";
  return effect.type === "command" ? "bash" : "fetch_url";
}

interface Rule {
  text: string;
  tool: string;
  pattern?: string;
  matchesPath?(path: string): boolean;
}

/** A list of `tool` and `tool:pattern` rules. Each method gives the text of the first rule that matches. */
export class PermissionRules {
  readonly #rules: Rule[] = [];

  /** Deny rules are read broadly and allow rules narrowly. */
  constructor(
    readonly kind: "allow" | "deny",
    readonly paths: Paths,
    texts: readonly string[],
  ) {
    for (const text of texts) this.add(text);
  }

  add(text: string): void {
    const [, name, pattern] = /^\s*([\w*.-]+)\s*(?::\s*(\S[\s\S]*))?$/.exec(text.trimEnd()) ?? [];
    if (!name)
      throw new UsageError(
        `permissions.${this.kind}: "${oneLine(text)}" is not a rule. Write tool or tool:pattern, such as "bash:git *".`,
      );
    const matchesPath = pattern ? pathMatcher(pattern, this.paths, this.kind === "deny") : undefined;
    this.#rules.push({ text, tool: toolMeant(name), pattern, matchesPath });
  }

  /** The rule that names the whole tool, or a subject of it that `matches` accepts. */
  forTool(name: string, matches?: (pattern: string) => boolean): string | undefined {
    return this.#rules.find(
      ({ tool, pattern }) => matchesText(tool, name.toLowerCase()) && (!pattern || matches?.(pattern)),
    )?.text;
  }

  patternsFor(use: PathUse): string[] {
    return this.#rules.flatMap(({ tool, pattern }) => (pattern && isFor(use, tool) ? pattern : []));
  }

  forPath(use: PathUse, path: string): string | undefined {
    return this.#rules.find(({ tool, matchesPath }) => isFor(use, tool) && matchesPath?.(path))?.text;
  }
}

function isFor(use: PathUse, tool: string): boolean {
  return PATH_TOOLS[use].some((name) => matchesText(tool, name));
}

/** Tests absolute paths. As in .gitignore, a pattern with no slash before its end matches at any depth. */
export function pathMatcher(pattern: string, paths: Paths, broad: boolean): (path: string) => boolean {
  const spell = broad ? fold : withSlashes;
  const full = expandHome(pattern, paths.userHome);
  const glob = spell(full);
  const anchored = glob.slice(0, -1).includes("/");
  const matches = globMatcher(anchored ? glob.replace(/^\.\//, "") : `**/${glob}`);
  // A rule that forbids holds wherever in the repository the session was started.
  const bases = broad ? foldersDownTo(paths.cwd, paths.root) : [paths.cwd];
  return (path) => {
    if (isAbsolute(full)) return matches(spell(path));
    const holding = bases.filter((base) => isInside(base, path));
    if (holding.length > 0) return holding.some((base) => matches(spell(relative(base, path))));
    return broad && (!anchored || glob.startsWith("**")) && matches(spell(path));
  };
}

/** A final ` *` also matches no arguments at all. As a `prefix`, the pattern may be followed by any. */
export function matchesCommand(written: string, command: string, prefix: boolean): boolean {
  // Words stand one space apart in a command, however they were typed or pasted in the rule.
  return [written.trim(), written.trim().replace(/\s+/g, " ")].some((pattern) => {
    const start = pattern.endsWith(" *") ? pattern.slice(0, -2) : pattern;
    return (
      matchesText(start, command) || ((prefix || start !== pattern) && matchesText(`${start} *`, command))
    );
  });
}

/** The host is matched on its own, so that `*.example.com` cannot match a path on another host. */
export function matchesUrl(pattern: string, address: string): boolean {
  const url = new URL(address);
  const [, scheme = "*", host = "", path = "*"] =
    /^(?:([^/]*):\/\/)?([^/]*)(\/[\s\S]*)?$/.exec(pattern) ?? [];
  const hosts = [url.host, url.hostname.replace(/\.$/, "")];
  return (
    matchesText(scheme, url.protocol.slice(0, -1)) &&
    hosts.some((name) => matchesText(host.toLowerCase(), name)) &&
    matchesText(path, url.pathname + url.search)
  );
}
