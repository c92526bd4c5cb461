import { realpathSync } from "node:fs";
import { relative, sep } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { readConfigText } from "../config/config-file.ts";
import { findPath } from "../config/paths.ts";
import { isInside, repositoryRoot } from "../system/file-tree.ts";
import { ifExists } from "../system/files.ts";

/** A file or folder that the user or a project wrote. */
export interface Source {
  path: string;
  scope: "home" | "project";
  /** A folder that links may not lead out of, so that a clone cannot send the user's own files to a model. */
  within?: string;
  /** It lies in a `.claude` folder, of which only skills, sub-agents, commands and `CLAUDE.md` are extensions. */
  fromClaude?: boolean;
}

export interface Reading {
  config: Pick<Config, "cwd" | "userHome">;
  notify: Notify;
}

/** The path as people and models are shown it. */
export function labelOf({ path, scope }: Source, { cwd, userHome }: Reading["config"]): string {
  const label = scope === "home" ? `~/${relative(userHome, path)}` : relative(cwd, path);
  return label.replaceAll(sep, "/");
}

/** A text file with plain line ends. Throws the reason why it cannot be used. */
export function readSource(source: Source): string {
  return (readConfigText(confined(source)) ?? "").replace(/\r\n?/g, "\n");
}

export function confined({ path, within }: Source): string {
  const real = realpathSync.native(path);
  if (within && !isInside(within, real))
    throw new Error("it links to a file outside the project (--trust-project allows that)");
  return path;
}

/** One broken file never stops a session: it is named, and the rest go on. */
export async function orSkip<T>(
  source: Source,
  { config, notify }: Reading,
  read: () => T | Promise<T>,
): Promise<T | undefined> {
  try {
    return await read();
  } catch (error) {
    const message = messageOf(error).replace(`${source.path}: `, "").replace(`${source.path}:`, "line ");
    const reason = oneLine(message, 400).replace(/\.$/, "");
    notify("warning", `Skipped ${oneLine(labelOf(source, config), 200)}: ${reason}.`);
    return undefined;
  }
}

/** What `folder` holds under that name, in any letter case. */
export function child(folder: Source, name: string): Source | undefined {
  const path = findPath(folder.path, name);
  return path ? { ...folder, path } : undefined;
}

/** A file or folder of the project. Its links may leave the repository only where it is trusted. */
export function inProject(path: string, { cwd, project }: Config): Source {
  const isTrusted = project.some((folder) => folder.trusted && isInside(folder.path, path));
  return { path, scope: "project", within: isTrusted ? undefined : (repositoryRoot(cwd) ?? cwd) };
}

/** The `.agents` and `.claude` folders of the home and the project. Later ones are the more specific. */
export function extensionFolders(config: Config): Source[] {
  const { userHome, env, project } = config;
  const home: Source = { path: userHome, scope: "home" };
  const claudeHome = env.CLAUDE_CONFIG_DIR
    ? { ...home, path: env.CLAUDE_CONFIG_DIR }
    : child(home, ".claude");
  const inFolder = (folder: Source, claude = child(folder, ".claude")) => [
    claude && { ...claude, fromClaude: true },
    child(folder, ".agents"),
  ];
  const all = [
    inFolder(home, claudeHome),
    ...project.map(({ path }) => inFolder(inProject(path, config))),
  ].flat();
  const seen = new Set<string>();
  return all.flatMap((folder) => {
    const real = folder && ifExists(() => realpathSync.native(folder.path));
    const key = `${folder?.fromClaude} ${real}`;
    return folder && real && !seen.has(key) && seen.add(key) ? folder : [];
  });
}
