import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import {
  defineTool,
  nonEmpty,
  type Tool,
  type ToolContext,
  type ToolOutput,
} from "../../shared/agent/tool.ts";
import { linesThatFit } from "../../shared/files/limits.ts";
import { nearMiss } from "../../shared/files/workspace.ts";
import { diskWorkspace } from "../workspace/disk.ts";
import { type Hit, inContext } from "./grep-context.ts";
import type { ToolHost } from "./host.ts";
import { IGNORED_TOO, ripgrep } from "./ripgrep.ts";

const MAX_MATCHES = 200;
const MAX_LINE_CHARS = 300;
/** ripgrep leaves out a longer line whole. Were it to cut one, it could cut through a secret. */
const MAX_LINE_BYTES = 100_000;
const FORMAT = ["--with-filename", "--line-number", "--column", "--crlf", `--max-columns=${MAX_LINE_BYTES}`];
const RECORD = /^(?:\.\/)?([^\0]+)\0(\d+):(\d+):(.*?)\r?$/s;
const BASE64 = /[A-Za-z0-9+/]{48}/;
const NARROW = "There are more matches. Narrow the pattern or the path.";

interface Match {
  path: string;
  line: number;
  column: number;
  text: string;
}

export function grepTool(host: ToolHost): Tool {
  return defineTool({
    name: "grep",
    description: "Search inside files with a regex. path narrows it to a file or folder.",
    onlyReads: true,
    schema: z.object({ pattern: nonEmpty, path: z.optional(z.string()) }),
    effects: ({ path }) => [{ type: "read", path: path || "." }],
    run: ({ pattern, path }, context) => grep(host, context, pattern, path),
  });
}

async function grep(
  host: ToolHost,
  { signal, room }: ToolContext,
  pattern: string,
  path = "",
): Promise<ToolOutput> {
  const output = host.outputs.read(path);
  const { root, named, includes } = await whereToSearch((output === undefined && path) || ".", host);

  async function search(syntax: string): Promise<Match[]> {
    const matches = await searchWith([syntax], root);
    return matches.length > 0 || named === "." ? matches : searchWith([syntax, ...IGNORED_TOO], named);
  }

  async function searchWith(flags: string[], root: string): Promise<Match[]> {
    const matches: Match[] = [];
    const target = output !== undefined ? "-" : root === "." ? root : `./${root}`;
    const args = [...FORMAT, ...flags, `--regexp=${pattern}`, "--", target];
    for await (const records of ripgrep(host.config, args, "\n", signal, output)) {
      for (const record of records) {
        const [, found, line, column, text = ""] = RECORD.exec(record) ?? [];
        if (!found || !includes(found) || !host.canRead(found)) continue;
        matches.push({
          path: target === "-" ? path : found,
          line: Number(line),
          column: Number(column),
          text,
        });
        if (matches.length > MAX_MATCHES) return matches;
      }
    }
    return matches;
  }

  const notes: string[] = [];
  const matches = await search("--engine=auto").catch((error: unknown) => {
    if (!(error instanceof SyntaxError)) throw error;
    notes.push("[Not a valid regex, so it was searched as plain text.]");
    return search("--fixed-strings");
  });

  if (matches.length === 0 && /\n|\\n/.test(pattern)) notes.push("[A pattern matches within one line only.]");

  const listed = matches
    .slice(0, MAX_MATCHES)
    .sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
  // The line numbers are the disk's, and an editor's unsaved text may have others.
  const reader = { ...host, workspace: host.outputs.over(diskWorkspace(host.config.cwd)) };
  const redact = lineRedactor(reader);
  const hits: Hit[] = [];
  for (const match of listed)
    hits.push({
      ...match,
      shown: `${match.path}:${match.line}:${around(await redact(match), match.column)}`,
    });
  const surrounded = await inContext(hits, reader, room);
  if (surrounded) return { text: [surrounded, ...notes].join("\n"), howToGetRest: () => NARROW };

  const lines = hits.map((hit) => hit.shown);
  const shown = linesThatFit(lines, host.limits.maxOutputChars);
  if (shown.length < matches.length) notes.push(`[${NARROW}]`);
  return { text: [shown.join("\n") || "No matches.", ...notes].join("\n"), howToGetRest: () => NARROW };
}

/** A line of base64 may be the middle of a private key, which only the lines around it reveal. */
function lineRedactor({ workspace, limits }: ToolHost): (match: Match) => Promise<string> {
  let file: { path: string; lines: string[] } | undefined;
  return async ({ path, line, text }) => {
    if (!BASE64.test(text)) return limits.redact(text);
    if (file?.path !== path) {
      const bytes = (await workspace.read(path, limits.maxFileBytes)) ?? new Uint8Array();
      file = { path, lines: limits.redact(new TextDecoder().decode(bytes)).split(/\r?\n/) };
    }
    // The last line read may have been cut short, so it is not used.
    return (line < file.lines.length ? file.lines[line - 1] : undefined) ?? limits.redact(text);
  };
}

/** `path` is a file or a folder, or else a glob, which models often give. */
async function whereToSearch(path: string, host: ToolHost) {
  const root = await host.workspace.resolve(path);
  if (existsSync(join(host.config.cwd, root))) return { root, named: root, includes: () => true };
  if (!/[*?{]/.test(path))
    throw new Error(
      `${path} does not exist. ${nearMiss(host.workspace, path) ?? "Leave out path to search everywhere."}`,
    );
  const { namedPart, pathMatcher } = await import("../../shared/files/glob.ts");
  return { root: ".", named: await namedPart(path, host), includes: await pathMatcher(path, host) };
}

/** The part of a long line where the match is. */
function around(line: string, column: number): string {
  if (line.length <= MAX_LINE_CHARS) return line;
  const at = Buffer.from(line).toString("utf8", 0, column).length;
  const start = Math.max(0, Math.min(at - MAX_LINE_CHARS / 3, line.length - MAX_LINE_CHARS));
  const end = start + MAX_LINE_CHARS;
  return `${start > 0 ? "…" : ""}${line.slice(start, end).toWellFormed()}${end < line.length ? "…" : ""}`;
}
