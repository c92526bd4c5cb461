import { realpathSync } from "node:fs";
import { dirname } from "node:path";
import type { Config } from "../config/config.ts";
import { findPath } from "../config/paths.ts";
import { repositoryRoot } from "../system/file-tree.ts";
import type { Source } from "./source.ts";

/** Where a session's extensions are. In both lists, later entries are the more specific. */
export interface Layout {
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

export function findLayout({ cwd, userHome, trusted }: Config): Layout {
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
