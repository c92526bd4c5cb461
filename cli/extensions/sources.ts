import { realpathSync } from "node:fs";
import { dirname, relative, sep } from "node:path";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { readConfigText } from "../config/config-file.ts";
import { findPath } from "../config/paths.ts";
import { isInside, repositoryRoot } from "../system/file-tree.ts";

/** A file or folder that the user or a project wrote. */
export interface Source {
  path: string;
  scope: "home" | "project";
  /** A folder that links may not lead out of, so that a clone cannot send the user's own files to a model. */
  within?: string;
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

/** Where a session's extensions are. In both lists, later entries are the more specific. */
export interface Sources {
  /** `~/.agents`, then the project's `.agents`. */
  folders: Source[];
  /** Every `AGENTS.md` from the repository's root down to the working folder. */
  guides: Source[];
}

/** What `folder` holds under that name, in any letter case. */
export function child(folder: Source, name: string): Source | undefined {
  const path = findPath(folder.path, name);
  return path ? { ...folder, path } : undefined;
}

export function findSources({ cwd, userHome, trusted }: Config): Sources {
  const root = repositoryRoot(cwd) ?? cwd;
  const project = (path: string): Source => ({
    path,
    scope: "project",
    within: trusted ? undefined : root,
  });
  const inHome = child({ path: userHome, scope: "home" }, ".agents");
  const inProject = child(project(cwd), ".agents");
  const same =
    inHome && inProject && realpathSync.native(inHome.path) === realpathSync.native(inProject.path);
  return {
    folders: [inHome, same ? undefined : inProject].filter((folder) => folder !== undefined),
    guides: foldersDownTo(cwd, root).flatMap((folder) => child(project(folder), "AGENTS.md") ?? []),
  };
}

function foldersDownTo(folder: string, top: string): string[] {
  return folder === top ? [top] : [...foldersDownTo(dirname(folder), top), folder];
}
