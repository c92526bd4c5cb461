import { existsSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Config } from "../config/config.ts";
import { findPath } from "../config/paths.ts";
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
  const lineage = foldersFromRepositoryRoot(cwd);
  const project = (path: string): Source => ({
    path,
    scope: "project",
    within: trusted ? undefined : lineage[0],
  });
  const inHome = child({ path: userHome, scope: "home" }, ".agents");
  const inProject = child(project(cwd), ".agents");
  const same =
    inHome && inProject && realpathSync.native(inHome.path) === realpathSync.native(inProject.path);
  return {
    folders: [inHome, same ? undefined : inProject].filter((folder) => folder !== undefined),
    guides: lineage.flatMap((folder) => child(project(folder), "AGENTS.md") ?? []),
  };
}

/** Outside a repository, the working folder alone. */
function foldersFromRepositoryRoot(cwd: string): string[] {
  const folders = [cwd];
  for (let folder = cwd; !existsSync(join(folder, ".git")); folders.unshift(folder)) {
    if (dirname(folder) === folder) return [cwd];
    folder = dirname(folder);
  }
  return folders;
}
