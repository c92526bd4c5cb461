// Which files hold standing instructions, and their text.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Attachment } from "../../shared/agent/events.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { expandHome } from "../config/paths.ts";
import { foldersDownTo, isInside, repositoryRoot } from "../system/file-tree.ts";
import type { LoadOptions } from "./extensions.ts";
import { withoutFrontMatter } from "./front-matter.ts";
import { child, inProject, labelOf, orSkip, readSource, type Source } from "./sources.ts";

/** Code is matched only to be passed over. */
const CODE_OR_IMPORT = /```.*?(?:```|$)|`[^`\n]*`|(?<!\S)@([^\s`]{1,1024}\.md)\b/gis;
const MAX_IMPORTS = 50;

type Options = Pick<LoadOptions, "config" | "notify">;

/** Home's, those from the repository's root down to the working folder, then each `.agents/agents.md`. */
export function readGuides(folders: readonly Source[], options: Options): Promise<Attachment[]> {
  const { config } = options;
  const named = (name: string, scope: Source["scope"], fromClaude?: boolean) =>
    folders.flatMap(
      (folder) => (folder.scope === scope && folder.fromClaude === fromClaude && child(folder, name)) || [],
    );
  const home = named("agents.md", "home");
  const above = foldersDownTo(config.cwd, repositoryRoot(config.cwd) ?? config.cwd);
  return readProse(
    [
      ...(home.length > 0 ? home : named("CLAUDE.md", "home", true)),
      ...above.flatMap((folder) => guidesIn(inProject(folder, config))),
      ...named("agents.md", "project"),
    ],
    options,
  );
}

/** Those of the folders below the working folder, down to `path`. Each is read once, within the read rules. */
export function nestedGuides(options: LoadOptions): (path: string) => Promise<Attachment[]> {
  const { config, host } = options;
  async function readableIn(folder: string): Promise<Attachment[]> {
    const source = inProject(folder, config);
    const files = existsSync(folder) ? await orSkip(source, options, () => guidesIn(source)) : [];
    const guides = await readProse(files ?? [], options);
    const allowed = await Promise.all(
      guides.map(({ name }) => host.readMention(name).catch(() => undefined)),
    );
    return guides.filter((_guide, index) => allowed[index]);
  }
  const read = new Map<string, Promise<Attachment[]>>();
  return async (path) => {
    const full = resolve(config.cwd, path);
    const below = isInside(config.cwd, full) ? foldersDownTo(full, config.cwd).slice(1) : [];
    const guides = below.map((folder) => {
      // What an installed package tells those who work on it is not the user's word.
      if (/[\\/]node_modules([\\/]|$)/.test(folder.slice(config.cwd.length))) return [];
      if (!read.has(folder)) read.set(folder, readableIn(folder));
      return read.get(folder) ?? [];
    });
    return (await Promise.all(guides)).flat();
  };
}

export async function readSystemPrompt(
  folders: readonly Source[],
  options: Options,
): Promise<string | undefined> {
  const sources = folders.flatMap(
    (folder) => (!folder.fromClaude && child(folder, "system-prompt.md")) || [],
  );
  return (await readProse(sources, options)).at(-1)?.text;
}

/** A folder's `AGENTS.md`, or else Claude Code's files. */
function guidesIn(folder: Source): Source[] {
  const own = child(folder, "AGENTS.md");
  if (own) return [own];
  const claude = child(folder, ".claude");
  return [
    child(folder, "CLAUDE.md"),
    claude && child(claude, "CLAUDE.md"),
    child(folder, "CLAUDE.local.md"),
  ].flatMap((file) => (file ? { ...file, fromClaude: true } : []));
}

/** A file that only repeats another, such as a link, is left out. */
async function readProse(sources: readonly Source[], options: Options): Promise<Attachment[]> {
  const files: Attachment[] = [];
  let imports = 0;
  async function add(source: Source): Promise<void> {
    const text = await orSkip(source, options, () => withoutFrontMatter(readSource(source)));
    if (!text || files.some((file) => file.text === text)) return;
    files.push({ name: oneLine(labelOf(source, options.config), 200), text });
    for (const [, named] of source.fromClaude ? text.matchAll(CODE_OR_IMPORT) : []) {
      const path = named && resolve(dirname(source.path), expandHome(named, options.config.userHome));
      if (path && existsSync(path) && ++imports <= MAX_IMPORTS) await add({ ...source, path });
    }
  }
  for (const source of sources) await add(source);
  if (imports > MAX_IMPORTS)
    options.notify("warning", `Only the first ${MAX_IMPORTS} @imports of CLAUDE.md were read.`);
  return files;
}
