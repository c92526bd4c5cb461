import { oneLine } from "../../../shared/terminal-text.ts";
import { isInside } from "../../system/file-tree.ts";
import { contentObjections } from "../content-rules.ts";
import { matchesCommand } from "../permission-rules.ts";
import {
  denial,
  deniedBy,
  fromUserRule,
  keyFileObjections,
  type Objection,
  type Policy,
  pathObjections,
  writePermission,
} from "../policy.ts";
import { literalPattern } from "../wildcards.ts";
import {
  type Command,
  isCertain,
  joinWords,
  NOT_A_FILE,
  plainForm,
  programOf,
  riskyAssignments,
  writtenFiles,
} from "./command.ts";
import { configuresGitToRun, destroysOutside, isDestructive, runsDownload } from "./dangers.ts";
import { isHarmless, isReader } from "./read-only.ts";
import { splitLine } from "./split-line.ts";
import { inlineCode, pathsOf, usedPaths } from "./used-paths.ts";

/** Linux passes no longer argument to a program. */
const MAX_LINE = 128 * 1024;
/** Commands whose further arguments change what they work on, not what they can do. */
const FAMILY =
  /^(?:git (?:status|diff|log|show|blame|add|commit|switch|fetch)|(?:npm|pnpm|yarn|bun) (?:test|run \w[\w:.-]*)|cargo (?:build|check|test|clippy|fmt|run)|go (?:build|test|vet|fmt)|(?:npx |uv run |poetry run |python3? -m )?(?:pytest|unittest|mypy|ruff|black|tsc|eslint|prettier|biome|jest|vitest|mocha)|node --test|(?:node|python3?) \w[\w./-]*\.\w+|make \w[\w-]*|ls|cat|head|tail|wc|grep|echo|pwd|mkdir|touch|sleep)(?= |$)/;
/** What is unlikely to be typed twice: a change to named files, an id, or a piece of prose or code. */
const ONE_OFF =
  /^(?:rm|rmdir|mv|cp|sed|kill|chmod|ln|tee|patch)(?: |$)|(?<![\w:.=-])[\da-f]*\d{3,}[\da-f]*(?!\S)|['"][^'"]*\s|\n|^.{100}/s;

export function judgeCommand(policy: Policy, line: string, sandbox: { works: boolean }): Objection[] {
  if (line.length > MAX_LINE) return [denial("The command is longer than 128 KB. Put long text in a file.")];
  const { commands, fault, opaque, computes } = splitLine(line, policy.config);
  const objections = [
    ...textObjections(policy, [line.trim()]),
    ...commands.flatMap((command) => ruleObjections(policy, command)),
  ];
  if (fault)
    return [...objections, { action: "ask", reason: `The command could not be parsed: ${oneLine(fault)}.` }];
  // A sandbox that stands around the home folder does not protect it.
  const harmful =
    policy.mode === "auto" &&
    commands.find((command) => destroysOutside(command, policy) && !isNamedByRule(policy, command));
  if (harmful && !(policy.places.hasProject && sandbox.works)) {
    const why = policy.places.hasProject
      ? "outside the project, and there is no sandbox"
      : "in your home folder";
    objections.push({ action: "ask", reason: `This can destroy something ${why}.` });
  }
  if (opaque && hasCommandDenials(policy))
    objections.push({
      action: "ask",
      reason: "What it runs is decided at run time, so deny rules cannot be checked.",
    });
  if ((computes || commands.length === 0) && !allowsAnyCommand(policy))
    objections.push({ action: "permit", flag: "--allow-all" });
  return [...objections, ...missingPermissions(policy, commands)];
}

function isNamedByRule({ allow }: Policy, command: Command): boolean {
  const [written] = spellings(command, []);
  const names = (pattern: string) => pattern !== "*" && matchesCommand(pattern, written, false);
  return writtenFiles(command).length === 0 && Boolean(allow.forTool("bash", names)?.includes(":"));
}

function allowsAnyCommand({ mode, allow }: Policy): boolean {
  return mode === "auto" || allow.forTool("bash", (pattern) => pattern === "*") !== undefined;
}

function hasCommandDenials({ deny, config, userRules }: Policy): boolean {
  return Boolean(
    deny.forTool("bash", () => true) || config.settings.shell.deny?.length || userRules.commands.length,
  );
}

function textObjections({ deny, config, userRules }: Policy, forms: string[]): Objection[] {
  const matches = (pattern: string) => forms.some((form) => matchesCommand(pattern, form, true));
  return [
    ...deniedBy(deny.forTool("bash", matches) ?? config.settings.shell.deny?.find(matches)),
    ...userRules.commands.filter(({ find }) => forms.some((form) => find(form).length > 0)).map(fromUserRule),
  ];
}

/** What holds in every mode. */
function ruleObjections(policy: Policy, command: Command): Objection[] {
  const { settings, userHome } = policy.config;
  const objections = [
    ...(command.words.length > 0
      ? textObjections(policy, [plainForm(command), ...spellings(command, [])])
      : []),
    ...usedPaths(command, userHome).flatMap(({ path, use, opened }) => [
      ...pathObjections(policy, path, use),
      ...(opened ? keyFileObjections(path) : []),
    ]),
    ...writtenText(command).flatMap(({ path, text }) => contentObjections(policy, path, "", text)),
  ];
  if (runsDownload(command))
    objections.push(
      denial(
        "This runs a download as code, which a built-in rule refuses. Save it to a file and read it first.",
      ),
    );
  if (configuresGitToRun(command))
    objections.push({ action: "ask", reason: "This makes git run a program later.", unlocks: true });
  if (settings.shell.confirmDestructive && isDestructive(command))
    objections.push({
      action: "ask",
      reason: `\`${oneLine(plainForm(command))}\` is destructive (--confirm-destructive).`,
    });
  return objections;
}

/** The code that a command runs inline, or the text that it puts into a file. */
function writtenText(command: Command): { path: string; text: string }[] {
  const program = programOf(command);
  const given = command.words.slice(1);
  const code = inlineCode(command);
  if (code) return [{ path: "", text: code }];
  if (program === "sed" && given.some(({ text }) => text.startsWith("-i")))
    return [
      { path: "", text: given.flatMap(({ text }) => text.match(/\[REDACTED[^\]]*\]/g) ?? []).join("\n") },
    ];
  const typed = (source: Command) =>
    /^(?:echo|printf)$/.test(programOf(source)) ? source.words.slice(1) : (source.input ?? []);
  const sources = /^(?:cat|tee|echo|printf)$/.test(program) ? [...command.upstream, command] : [];
  const files = [...command.writes, ...(program === "tee" ? given : [])].filter(
    ({ text }) => !NOT_A_FILE.test(text) && !text.startsWith("-"),
  );
  return files.map(({ text: path }) => ({
    path,
    text: sources
      .flatMap(typed)
      .map(({ text }) => text)
      .join("\n"),
  }));
}

/** As written, and without needless quotes. */
function spellings({ words }: Command, assignments: string[]): [string, string] {
  return [
    [...assignments, ...words.map(({ source }) => source)].join(" "),
    [...assignments, joinWords(words.map(({ text }) => text))].join(" "),
  ];
}

/** Every command must be allowed, and so must every file that a redirect writes. */
function missingPermissions(policy: Policy, commands: Command[]): Objection[] {
  const weighty = commands.filter((command) => !isIncidental(policy, command));
  const judged = weighty.length > 0 ? weighty : commands;
  const missing = judged.map((command) => ({ command, objections: commandPermission(policy, command) }));
  // A reader beside other commands, such as the `tail` of `npm test | tail`, needs no permission of its own.
  const needing = missing.filter(
    ({ command, objections }) =>
      objections.some(({ reason }) => reason) || (objections.length > 0 && !isHarmless(command, policy)),
  );
  const isAllReaders = needing.length === 0 && judged.every((command) => isReader(command));
  return [
    ...(isAllReaders ? missing : needing).flatMap(({ objections }) => objections),
    ...commands.flatMap((command) => redirectPermissions(policy, command)),
  ];
}

/** Whether it only serves the other commands of its line, as `timeout 5`, `cd src` and `|| true` do. */
function isIncidental({ config }: Policy, command: Command): boolean {
  const [name, target, ...rest] = command.words;
  if (riskyAssignments(command).length > 0) return false;
  if (!name || command.transparent || /^(?:true|false|:)$/.test(name.text)) return true;
  if (name.text !== "cd" || !target || !isCertain(target) || target.text.startsWith("-") || rest.length > 0)
    return false;
  return pathsOf(target, command).every((path) => isInside(config.cwd, path));
}

function commandPermission({ config, mode, allow }: Policy, command: Command): Objection[] {
  const forms = spellings(command, riskyAssignments(command));
  const fits = (prefix: boolean) => (pattern: string) =>
    forms.some((form) => matchesCommand(pattern, form, prefix));
  const { allow: allowlist = [], only = [] } = config.settings.shell;
  if (allow.forTool("bash", fits(false))) return [];
  const isListed = [allowlist, only].every((list) => list.length === 0 || list.some(fits(true)));
  if (isListed && (mode === "auto" || allowlist.length > 0)) return [];

  const [written] = forms;
  const family = FAMILY.exec(written)?.[0];
  const pattern = family ? `${family} *` : literalPattern(written);
  const listFlag = `--shell-allow '${oneLine(pattern, 60).replaceAll("'", "'\\''")}'`;
  return [
    {
      action: "permit",
      rule: family || (written && !ONE_OFF.test(written)) ? `bash:${pattern}` : undefined,
      reason: isListed ? undefined : `\`${oneLine(written)}\` is not on the shell allowlist.`,
      flag: isListed ? "--allow-all" : listFlag,
    },
  ];
}

function redirectPermissions(policy: Policy, command: Command): Objection[] {
  if (allowsAnyCommand(policy)) return [];
  return writtenFiles(command).flatMap((word): Objection[] => {
    if (!isCertain(word)) return [{ action: "permit", flag: "--allow-all" }];
    return pathsOf(word, command).flatMap((path) => writePermission(policy, "write_file", path));
  });
}
