/** A word of a command, as far as it is known before the shell runs. */
export interface Word {
  /** As written, quotes included. */
  source: string;
  /** Without its quotes. Expansions stay as written. */
  text: string;
  /** What it may become once `~`, braces and known variables are expanded. */
  values: string[];
  /** Part of it is decided only at run time. */
  dynamic: boolean;
  /** It has a wildcard outside quotes. */
  glob: boolean;
  /** The commands whose output goes into it. */
  from: Command[];
}

/** One simple command. Without words, it only assigns or redirects. */
export interface Command {
  words: Word[];
  /** Such as `NODE_ENV=test`. */
  assignments: string[];
  reads: Word[];
  writes: Word[];
  /** A here-document or here-string. */
  input?: Word;
  /** The commands whose output may reach its standard input. */
  upstream: Command[];
  /** Every folder that it may run in, since a `cd` can fail or be skipped. */
  folders: string[];
  /** It does nothing but run other commands, which are listed too. */
  transparent?: boolean;
}

export const NOT_A_FILE = /^(?:\/dev\/(?:null|stdout|stderr|tty|fd\/\d+)$|nul$|\$null$|>\()/i;
/** Variables that cannot change which code a command runs, as PATH or LD_PRELOAD can. */
const HARMLESS_ASSIGNMENT =
  /^(?:(?!npm_|\w*_proxy)[a-z_][a-z0-9_]*|CI|DEBUG|LANG|LC_\w+|TZ|PORT|NODE_ENV|NO_COLOR|FORCE_COLOR|RUST_LOG|RUST_BACKTRACE)=/;

/** Whether a word's value is sure. A variable's is only likely, which is enough to refuse but not to allow. */
export function isCertain({ text, dynamic, glob }: Word): boolean {
  return !dynamic && !glob && !text.includes("$");
}

export function riskyAssignments({ assignments }: Command): string[] {
  return assignments.filter((assignment) => !HARMLESS_ASSIGNMENT.test(assignment));
}

/** The files that its redirects write. */
export function writtenFiles({ writes }: Command): Word[] {
  return writes.filter(({ text }) => !NOT_A_FILE.test(text));
}

/** The program's name without folder or an ending such as `.exe`, in lower case. */
export function programOf({ words }: Pick<Command, "words">): string {
  const path = words[0]?.values[0] ?? "";
  const name = path.slice(Math.max(path.lastIndexOf("/"), path.lastIndexOf("\\")) + 1);
  return name.toLowerCase().replace(/\.(?:exe|cmd|bat)$/, "");
}

export function isOption({ text }: Word): boolean {
  return text.length > 1 && text.startsWith("-");
}

/** The words from the first that is neither an option nor the value of one that `takesValue` matches. */
export function afterOptions(words: readonly Word[], takesValue?: RegExp): Word[] {
  let index = 0;
  for (let word = words[0]; word && isOption(word); word = words[index]) {
    index += takesValue?.test(word.text) ? 2 : 1;
    if (word.text === "--") break;
  }
  return words.slice(index);
}

/** Quotes a word that holds spaces, so that it cannot pass for two. */
export function joinWords(texts: readonly string[]): string {
  return texts.map((text) => (text === "" || /\s/.test(text) ? `'${text}'` : text)).join(" ");
}

/** The arguments, without the options that git takes before its subcommand. */
export function argumentsOf(command: Command): Word[] {
  const given = command.words.slice(1);
  return programOf(command) === "git" ? afterOptions(given, /^(?:-[Cc]|--git-dir|--work-tree)$/) : given;
}

/** The command as rules that refuse should see it, however it is dressed: `/usr/bin/git -C x push` is `git push`. */
export function plainForm(command: Command): string {
  if (command.words.length === 0) return "";
  return joinWords([
    programOf(command),
    ...argumentsOf(command).map(({ values, text }) => values[0] ?? text),
  ]);
}

/** A path as Node spells it. Git Bash writes `C:/Users` as `/c/Users`. */
export function nativePath(path: string, platform = process.platform): string {
  return platform === "win32" ? path.replace(/^\/([a-z])(?:\/|$)/i, "$1:/") : path;
}
