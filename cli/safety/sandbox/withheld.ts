// What is kept from a command within the project itself: the files that rules deny, and from a reader, secrets.
import { statSync, writeFileSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { isSecretFile } from "../../../shared/secret-files.ts";
import type { Config } from "../../config/config.ts";
import { expandHome } from "../../config/paths.ts";
import { isInside } from "../../system/file-tree.ts";
import { ifExists, readText } from "../../system/files.ts";
import { fileFinder } from "../find-files.ts";
import { askGit } from "../git.ts";
import { realPath } from "../places.ts";
import { forbidsReading, hasReadRules, type Policy } from "../policy.ts";
import type { Mount } from "./mounts.ts";

const MOST_FOLDERS = 50_000;
const MOST_FOLDERS_FOR_SECRETS = 5000;
const MAX_SECRET_FILE_BYTES = 1_000_000;
/** Bubblewrap takes at most 9,000 arguments. */
const MOST_FILES = 1000;

/** Lists the files that rules forbid. */
export function deniedFinder(policy: () => Policy): (butTracked: boolean) => string[] {
  const finders = new WeakMap<Policy, () => string[]>();
  return (butTracked) => {
    const current = policy();
    const { config } = current;
    if (!hasReadRules(current)) return [];
    const isDenied = (path: string) => forbidsReading(current, path);
    const find = finders.get(current) ?? fileFinder(config.root, isDenied, MOST_FOLDERS);
    finders.set(current, find);
    const found = find();
    if (found.length > MOST_FILES)
      throw new Error(
        `Deny rules match over ${MOST_FILES} files, too many to hide from a command. Deny their folders instead.`,
      );
    const patterns = current.deny.patternsFor("read").map((pattern) => expandHome(pattern, config.userHome));
    const elsewhere = patterns.filter(isAbsolute).map((pattern) => pattern.replace(/\/\*+$/, ""));
    return [...(butTracked ? untracked(config, found) : found), ...elsewhere].map(realPath);
  };
}

/**
 * Gives redacted copies of the project's `.env` files, to stand in for them. A command that runs unasked could
 * otherwise cut a secret into pieces that are not recognised.
 */
export function maskFinder(
  config: Config,
  folder: string,
): (redact: (text: string) => string, butTracked: boolean) => Mount[] {
  const isWanted = (path: string) => isSecretFile(path) && Boolean(ifExists(() => statSync(path))?.isFile());
  const find = fileFinder(config.root, isWanted, MOST_FOLDERS_FOR_SECRETS);
  return (redact, butTracked) => {
    const found = find().filter((path) => isWanted(path) && statSync(path).size <= MAX_SECRET_FILE_BYTES);
    return (butTracked ? untracked(config, found) : found)
      .slice(0, MOST_FILES)
      .flatMap((path, index): Mount[] => {
        const text = readText(path) ?? "";
        if (redact(text) === text) return [];
        const from = join(folder, `mask-${index}`);
        writeFileSync(from, redact(text));
        return [{ kind: "read", path: realPath(path), from }];
      });
  };
}

/** Git would take a file that it tracks, and that is hidden or masked, for a changed one. */
function untracked(config: Config, paths: string[]): string[] {
  if (paths.length === 0) return [];
  const listing = askGit(config, [
    "-c",
    "core.fsmonitor=false",
    "--literal-pathspecs",
    "ls-files",
    "-z",
    "--",
    ...paths,
  ]);
  const tracked = (listing?.match(/[^\0]+/g) ?? []).map((name) => resolve(config.root, name));
  return paths.filter((path) => !tracked.some((file) => isInside(path, file)));
}
