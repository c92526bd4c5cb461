import { type Command, plainForm, programOf, type Word } from "./command.ts";
import { interpretationOf } from "./programs.ts";
import { splitLine, type Where } from "./split-line.ts";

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
