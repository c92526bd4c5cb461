import * as z from "zod/mini";
import { defineTool, nonEmpty, type Tool, type ToolOutput } from "../../shared/agent/tool.ts";
import { linesThatFit } from "../../shared/files/limits.ts";
import { count } from "../../shared/files/text.ts";
import { nearMiss } from "../../shared/files/workspace.ts";
import type { ToolHost } from "./host.ts";
import { IGNORED_TOO, ripgrep } from "./ripgrep.ts";

const MAX_FILES = 200;

export function globTool(host: ToolHost): Tool {
  return defineTool({
    name: "glob",
    description: "Find files by name, such as *.py or src/**/*.ts. * lists the project.",
    onlyReads: true,
    schema: z.object({ pattern: nonEmpty }),
    effects: () => [{ type: "read", path: "." }],
    run: ({ pattern }, { signal }) => glob(pattern, host, signal),
  });
}

/**
 * Flags that spare ripgrep work which cannot match: other names, and folders that part from the pattern's at some
 * character. File types and negated globs leave .gitignore in force.
 */
async function narrowing(pattern: string, { workspace }: ToolHost): Promise<string[]> {
  const [, base, rest = ""] = /^((?:[\w.-]+\/)*)([\w./-]*\*[\w.*/-]*)$/.exec(pattern) ?? [];
  const name = rest.slice(rest.lastIndexOf("/") + 1);
  const flags = /\w/.test(name) && !name.includes("**") ? [`--type-add=wanted:${name}`, "--type=wanted"] : [];
  const folder = base ? await workspace.resolve(base) : ".";
  if (folder === "." || /[^\w./-]/.test(folder)) return flags;
  return [...flags, ...[...folder].map((character, at) => `--glob=!/${folder.slice(0, at)}[!${character}]*`)];
}

interface Found {
  path: string;
  depth: number;
}

/** Shallow files say most about a project, so they are the ones to survive a cut. */
function shallowFirst(a: Found, b: Found): number {
  return a.depth - b.depth || (a.path < b.path ? -1 : 1);
}

async function glob(pattern: string, host: ToolHost, signal: AbortSignal): Promise<ToolOutput> {
  const { namedPart, pathMatcher } = await import("../../shared/files/glob.ts");
  const matches = await pathMatcher(pattern, host);
  const named = await namedPart(pattern, host);
  const found =
    (await listFiles(await narrowing(pattern, host), matches, host, signal)) ??
    (named === "." ? undefined : await listFiles([...IGNORED_TOO, "--", named], matches, host, signal));
  return (
    found ?? { text: `No files match. ${nearMiss(host.workspace, named) ?? "Ignored files are left out."}` }
  );
}

async function listFiles(
  flags: string[],
  matches: (path: string) => boolean,
  host: ToolHost,
  signal: AbortSignal,
): Promise<ToolOutput | undefined> {
  const args = ["--files", ...flags];
  let best: Found[] = [];
  let total = 0;
  for await (const paths of ripgrep(host.config, args, "\0", signal)) {
    const worst = best[MAX_FILES - 1];
    for (const path of paths) {
      if (!matches(path)) continue;
      const found = { path, depth: count(path, "/") };
      if (worst && shallowFirst(found, worst) > 0) total++;
      else if (host.canRead(path)) {
        total++;
        best.push(found);
      }
    }
    best = best.sort(shallowFirst).slice(0, MAX_FILES);
  }
  if (total === 0) return undefined;

  const paths = best.map(({ path }) => path);
  const shown = linesThatFit(paths, host.limits.maxOutputChars);
  const howToGetRest = () => `${total} files match. Narrow the pattern.`;
  return { text: shown.join("\n") + (shown.length < total ? `\n[${howToGetRest()}]` : ""), howToGetRest };
}
