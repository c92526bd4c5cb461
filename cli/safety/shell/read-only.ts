// Which commands only read. The sandbox holds them to that, and where there is none, their form must.
import { existsSync } from "node:fs";
import { delimiter, isAbsolute } from "node:path";
import { isSecretFile } from "../../../shared/secret-files.ts";
import type { Config } from "../../config/config.ts";
import { isInside } from "../../system/file-tree.ts";
import { findShell } from "../../system/process/shell.ts";
import { gitMayRunPrograms } from "../git.ts";
import { hasReadRules, type Policy } from "../policy.ts";
import {
  argumentsOf,
  type Command,
  isCertain,
  isOption,
  plainForm,
  programOf,
  riskyAssignments,
  writtenFiles,
} from "./command.ts";
import { wrappedCommands } from "./programs.ts";
import { splitLine, type Where } from "./split-line.ts";
import { pathsOf } from "./used-paths.ts";

/** No argument makes one of these write a file or start a program. */
const READER =
  /^(?:cat|head|tail|wc|ls|pwd|cd|echo|true|false|:|sleep|seq|stat|du|df|nl|cut|tr|tac|rev|comm|paste|column|diff|cmp|od|basename|dirname|realpath|readlink|which|uname|whoami|id|jq|[ef]?grep|(?:md5|sha\d*)sum)$/;

const lacks = (option: RegExp) => (given: string[]) => !given.some((text) => option.test(text));
const operands = (given: string[]) => given.filter((text) => !/^-./.test(text));
const SED_STEP = /^\s*(?:(?:\d+|\$|\/[^/\\]*\/),?){0,2}\s*(?:[pdq=]|s\/[^/\\[]*\/[^/\\]*\/[gpI]*)\s*$/;

/** Programs that only read, given certain arguments. A long option may be abbreviated. */
const READS_GIVEN: Record<string, (given: string[]) => boolean> = {
  rg: lacks(/^--(?:pre|hostname-bin|search-zip)|^-\w*z/),
  find: lacks(/^-(?:exec|ok|delete|fprint|fls)/),
  sort: lacks(/^--(?:o|co|te)|^-\w*[oT]/),
  tree: lacks(/^-\w*[oR]/),
  file: lacks(/^--(?:com|un)|^-\w*[CzZ]/),
  printf: lacks(/^-v/),
  test: lacks(/^-[vR]/),
  "[": lacks(/^-[vR]/),
  date: (given) => given.every((text) => /^(?:\+|-u$|-I)/.test(text)),
  uniq: (given) => operands(given).length <= 1 && !given.includes("--"),
  sed: (given) =>
    lacks(/^-(?![nEr]+$)/)(given) &&
    (operands(given)[0] ?? "").split(";").every((step) => SED_STEP.test(step)),
  git: gitOnlyReads,
};

const GIT_READS =
  /^(?:status|diff|log|show|blame|grep|shortlog|describe|ls-files|ls-tree|rev-parse|rev-list|cat-file|merge-base|show-ref|check-ignore)(?: |$)|^(?:(?:stash|worktree) list|stash show|config (?:--get\S*|--list|-l)|(?:branch|tag) (?:--list|-l))(?: |$)|^(?:tag|remote(?: -v)?|reflog(?: -\d+)?|branch(?: (?:-[arv]+|--(?:all|remotes|show-current|merged|no-merged)))*)$/;
const GIT_WRITES_OR_RUNS = /^--(?:ou|op|ext|textc|filters|show-sig|help|remerge)|^-\w*O|%G/;

function gitOnlyReads([first = "", ...rest]: string[]): boolean {
  if (first === "-C") return gitOnlyReads(rest.slice(1));
  if (first === "--no-pager") return gitOnlyReads(rest);
  return GIT_READS.test([first, ...rest].join(" ")) && lacks(GIT_WRITES_OR_RUNS)(rest);
}

/** Whether a line, by its text, changes nothing. */
export function onlyReads(line: string, where: Where): boolean {
  return allPass(line, where, isReader);
}

/** Whether a line may run unasked: it only reads, and the sandbox or else its own form holds it to that. */
export function isFreeToRun(line: string, policy: Policy, sandbox: { works: boolean }): boolean {
  if (!onlyReads(line, policy.config)) return false;
  return sandbox.works || allPass(line, policy.config, (command) => isHarmless(command, policy));
}

function allPass(line: string, where: Where, test: (command: Command) => boolean): boolean {
  const { commands, fault, opaque, computes } = splitLine(line, where);
  return !fault && !opaque && !computes && commands.length > 0 && commands.every(test);
}

const GIT_CHANGES =
  /^git (?:am|bisect|branch|checkout|cherry-pick|clone|config|fetch|init|merge|mv|pull|push|rebase|remote|reset|restore|revert|sparse-checkout|stash|submodule|switch|worktree)(?: |$)/;
const GIT_SHOWS_NO_TEXT =
  /^git (?:add|branch|checkout|cherry-pick|commit|merge|pull|push|rebase|reset|restore|revert|stash(?! show)|status|switch)(?: |$)(?!.*(?:^| )(?:-[a-z]*[pvxF]|--(?:patch|verbose|exec|file|pathspec-from)))/;

interface GitUse {
  isUsed: boolean;
  /** Git may need to change its config, or check out settings. */
  changes: boolean;
  /** Nothing in the line can show a file's text. */
  showsNoText: boolean;
}

export function gitUse(line: string, where: Where): GitUse {
  const { commands } = splitLine(line, where);
  const isQuiet = (command: Command) =>
    command.reads.length === 0 &&
    (GIT_SHOWS_NO_TEXT.test(plainForm(command)) || /^(?:cd|echo|true)$/.test(programOf(command)));
  return {
    isUsed: commands.some((command) => programOf(command) === "git"),
    changes: commands.some((command) => GIT_CHANGES.test(plainForm(command)) && !isReader(command)),
    showsNoText: allPass(line, where, isQuiet),
  };
}

export function isReader(command: Command): boolean {
  const [name, ...given] = command.words;
  if (riskyAssignments(command).length > 0 || writtenFiles(command).length > 0) return false;
  if (!name || command.transparent) return true;
  // What xargs passes on could be any option.
  if (name.text === "xargs")
    return wrappedCommands(command).commands.every(([inner]) => READER.test(inner?.text ?? ""));
  if (READER.test(name.text)) return true;
  const values = given.flatMap((word) => word.values);
  const isKnown = given.every(({ dynamic }) => !dynamic);
  return isKnown && Object.hasOwn(READS_GIVEN, name.text) && Boolean(READS_GIVEN[name.text]?.(values));
}

/** Whether a reader can be let run with nothing to hold it to reading. */
export function isHarmless(command: Command, policy: Policy): boolean {
  const { config, places } = policy;
  const isGit = programOf(command) === "git";
  return (
    places.hasProject &&
    findShell(config.env).name !== "PowerShell" &&
    isReader(command) &&
    staysInside(command, config) &&
    !(hasReadRules(policy) && searchesFolders(command)) &&
    !(
      isGit &&
      (command.words.some(({ text }) => text === "-C") ||
        command.folders.some((folder) => existsSync(folder) && gitMayRunPrograms(config, folder)))
    )
  );
}

/** By program, the options that follow links or take the names of files from a file. */
const WANDERS: [RegExp, RegExp][] = [
  [/^[ef]?grep$/, /^-\w*[RS]|^--der/],
  [/^(?:rg|ls|du|find)$/, /^-[a-zA-Z]*L|^--?follow|^--der/],
  [/^tree$/, /^-\w*l/],
  [/^(?:diff|xargs|jq)$/, /^/],
  [/sum$|^file$/, /^-/],
  [/^cd$/, /^-/],
  [/^/, /^--?files0|^-.*[/\\]|^~|(?:^|\/)\.[*?[]/],
];

/** Whether a reader is sure to use only files of the project that hold no secrets, and a program from outside it. */
function staysInside(command: Command, { env, root: project }: Config): boolean {
  const program = programOf(command);
  const words = [...command.words.slice(1), ...command.reads];
  const isOwn = (path: string) =>
    (isInside(project, path) && !isSecretFile(path)) || path === "/dev/null" || !existsSync(path);
  const wanders = WANDERS.filter(([name]) => name.test(program)).map(([, option]) => option);
  return (
    !env.PATH?.split(delimiter).some((folder) => !isAbsolute(folder) || isInside(project, folder)) &&
    command.folders.every(isOwn) &&
    words.every((word) => isCertain({ ...word, glob: false }) && pathsOf(word, command).every(isOwn)) &&
    !words.some((word) => word.values.some((value) => wanders.some((option) => option.test(value)))) &&
    // A file with a name such as `--pre=x` becomes an option.
    (READER.test(program) || !words.some(({ glob, text }) => glob && /^[^\w.]/.test(text))) &&
    (program !== "cd" || words.length === 1)
  );
}

/** Whether it shows the text of files that it does not name, which no rule on paths can then keep back. */
function searchesFolders(command: Command): boolean {
  const program = programOf(command);
  const given = argumentsOf(command);
  if (program === "git") return !/^(?:ls-files|rev-parse|branch|tag|remote)$/.test(given[0]?.text ?? "");
  return (
    program === "rg" ||
    (/grep$/.test(program) && given.some((word) => isOption(word) && /[rd]/.test(word.text)))
  );
}
