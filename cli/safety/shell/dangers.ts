import { existsSync, statSync } from "node:fs";
import type { Config } from "../../config/config.ts";
import { isInside } from "../../system/file-tree.ts";
import { realPath } from "../places.ts";
import type { Policy } from "../policy.ts";
import { type Command, plainForm, programOf, type Word, writtenFiles } from "./command.ts";
import { interpretationOf } from "./programs.ts";
import { splitLine, type Where } from "./split-line.ts";
import { pathsOf, usedPaths } from "./used-paths.ts";

const DOWNLOADER = /^(?:curl|wget|fetch|https?|xh|nc|ncat|iwr|irm|invoke-(?:webrequest|restmethod))$/;

const DESTRUCTIVE = [
  /^(?:rm|rmdir|unlink|shred|truncate|dd|wipefs|fdisk|mkfs\S*|kill|pkill|killall|shutdown|reboot|dropdb|remove-item|del)(?: |$)/,
  /^(?:chmod|chown) (?:\S+ )*(?:-\w*R|--recursive)/,
  /^(?:find|rsync) .*-delete/,
  /^git (?:clean|restore|filter-branch|stash (?:drop|clear)|reflog expire)(?: |$)/,
  /^git (?:reset .*--hard|checkout (?:.* )?(?:--|\.|-f)(?: |$)|branch (?:.* )?-D|push (?:.* )?(?:--force|--delete|--mirror|-f|[+:]))/,
  /^(?:docker|podman) (?:\w+ )?(?:rmi?|prune)(?: |$)/,
  /^(?:kubectl|helm|terraform|pulumi) (?:.* )?(?:delete|uninstall|destroy)(?: |$)/,
  /^(?:psql|mysql|sqlite3) .*\b(?:drop|truncate|delete from)\b/i,
];

/** Whether a line, by its text, deletes files or discards work. */
export function destroys(line: string, where: Where): boolean {
  return splitLine(line, where).commands.some(isDestructive);
}

export function isDestructive(command: Command): boolean {
  const text = plainForm(command);
  return DESTRUCTIVE.some((pattern) => pattern.test(text));
}

const DESTROYS_FILES =
  /^(?:rm|rmdir|unlink|shred|truncate|dd|chmod|chown|find|rsync|remove-item|del|git (?!push))/;
const REPLACES_FILES =
  /^(?:mv|cp|tee|ln|install|rsync)(?: |$)|^(?:sed|perl) (?:.* )?(?:-[a-zA-Z]*i|--in-place)/;

/** Whether it may destroy something that is not the project's. Without a project, nothing is. */
export function destroysOutside(command: Command, { config, places }: Policy): boolean {
  const form = plainForm(command);
  const destructive = isDestructive(command) && programOf(command) !== "kill";
  if (destructive && (!places.hasProject || !DESTROYS_FILES.test(form))) return true;
  const isAtRisk = (path: string) =>
    (!places.hasProject || !isInside(config.root, path)) &&
    existsSync(path) &&
    !isFreshTemporary(path, config);
  const replaces = destructive || REPLACES_FILES.test(form);
  const targets = [...writtenFiles(command), ...(replaces ? command.words.slice(1) : [])];
  const changed = replaces ? usedPaths(command, config.userHome).filter(({ use }) => use === "write") : [];
  // What xargs is given comes from the commands before it.
  const fed = destructive
    ? command.upstream.flatMap((source) => source.words.slice(1).flatMap((word) => pathsOf(word, source)))
    : [];
  return (
    (destructive &&
      (targets.some(({ dynamic }) => dynamic) ||
        (form.startsWith("git ") && command.folders.some(isAtRisk)))) ||
    [
      ...changed.map(({ path }) => path),
      ...fed,
      ...writtenFiles(command).flatMap((word) => pathsOf(word, command)),
    ].some(isAtRisk)
  );
}

/** Something in a temp folder that was made since polycode started, presumably by its own commands. */
function isFreshTemporary(path: string, { env, userHome }: Config): boolean {
  const isTemporary = ["/tmp", env.TMPDIR ?? env.TEMP ?? "/tmp"].some((folder) =>
    isInside(realPath(folder), realPath(path)),
  );
  const nearHome = isInside(realPath(userHome), path) || isInside(path, realPath(userHome));
  return isTemporary && !nearHome && statSync(path).birthtimeMs > performance.timeOrigin;
}

/** Whether it runs as code what another command downloads. Reading a download as data is fine. */
export function runsDownload(command: Command): boolean {
  const downloads = (commands: Command[]) => commands.some((source) => DOWNLOADER.test(programOf(source)));
  const isDownloaded = (word: Word | undefined) => downloads(word?.from ?? []);
  if (isDownloaded(command.words[0])) return true;
  const interpretation = interpretationOf(command);
  if (!interpretation) return false;
  const { code, file, isShell } = interpretation;
  // A substitution such as `$(cat)` reads the same input as its command.
  if (code)
    return code.some(
      (word) => isDownloaded(word) || (word.from.length > 0 && isShell && downloads(command.upstream)),
    );
  return file ? isDownloaded(file) : downloads(command.upstream);
}

/** Whether it sets one of git's options that make git run a program later. */
export function configuresGitToRun(command: Command): boolean {
  return /^git config (?:--?\S+ |set )*(?:core\.(?:hookspath|fsmonitor|sshcommand|pager|editor)|(?:alias|filter|credential|include\w*)\.\S+|diff\.external) \S/i.test(
    plainForm(command),
  );
}
