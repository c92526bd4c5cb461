import { readdirSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { expandHome } from "../../config/paths.ts";
import type { PathUse } from "../permission-rules.ts";
import { realPath } from "../places.ts";
import { nameMatcher } from "../wildcards.ts";
import { argumentsOf, type Command, isOption, nativePath, programOf, type Word } from "./command.ts";
import { interpretationOf, wrappedCommands } from "./programs.ts";

export interface UsedPath {
  path: string;
  use: PathUse;
  /** False when only the file's name or attributes are used, or a bare `*` swept it up. */
  opened: boolean;
}

const MAX_GLOB_MATCHES = 5000;

const TAKES_ONLY_TEXT =
  /^(?:echo|printf|basename|dirname|export|local|declare|alias|tr|expr|which|type|man)$/;
const TAKES_PATTERN_FIRST = /^(?:[ef]?grep|rg|ag|ack|sed|[gm]?awk|jq|yq|git grep)$/;
const TEXT_OPTION =
  /^(?:--(?:message|grep|author|title|body|exclude(?:-dir)?|include|ignore|glob|regexp|expression|filter|testNamePattern)|-i?(?:name|path|regex))$/;
/** Short options that are followed by text, where that depends on the program. */
const SHORT_TEXT_OPTION: [RegExp, RegExp][] = [
  [TAKES_PATTERN_FIRST, /^-(?:[a-zA-Z]*e|[ABCmgt])$/],
  [/^git\b/, /^-(?:[a-z]*m|[SG])$/],
  [/^(?:gh|pytest|vitest|jest)$/, /^-[tbk]$/],
];
const ONLY_LOOKS =
  /^(?:ls|stat|test|\[|du|file|tree|realpath|readlink|cd|pushd|chmod|rm|ssh-keygen|git (?:status|check-ignore|ls-files|rm))$/;
/** Programs that change none of the files that they are given. Any other may change all of them. */
const ONLY_READS =
  /^(?:cat|bat|head|tail|less|more|wc|nl|cut|diff|cmp|ls|stat|test|\[|du|file|tree|realpath|readlink|cd|pushd|mkdir|jq|[ef]?grep|rg|ag|ack|od|strings|shellcheck|(?:md5|sha\d*)sum|git (?:add|diff|log|show|status|blame|grep|ls-files|check-ignore|commit))$/;
const OPENED_IN_CODE =
  /\b(open\w*|\w*[rR]ead\w*|\w*(?:[wW]rite|append)\w*|Path|expanduser|file_get_contents)\s*\(\s*['"`]([^'"`\n]{1,300})['"`](\s*,\s*['"][wa]|\)\.write)?/g;

/** The files that a command may touch. Patterns, messages and other text are not paths. */
export function usedPaths(command: Command, userHome: string): UsedPath[] {
  const name = commandName(command);
  const looks = ONLY_LOOKS.test(name);
  const used = (word: Word, use: PathUse, opened: boolean): UsedPath[] => {
    // `ls ~/.*` and `du /etc/*` learn nothing from what they happen to match.
    const glob = word.glob && (opened || use === "write");
    const named = !glob || /\w/.test(parse(word.text).base);
    const paths = pathsOf(
      { ...word, glob, values: word.values.flatMap((value) => inside(value, userHome)) },
      command,
    );
    return paths.map((path) => ({ path, use, opened: opened && named }));
  };
  const operands = pathWords(command, name);
  return [
    ...command.words.slice(0, 1).flatMap((word) => (word.text.includes("/") ? used(word, "read", true) : [])),
    ...operands.flatMap((word) => used(word, mayChange(command, name, word) ? "write" : "read", !looks)),
    ...command.reads.flatMap((word) => used(word, "read", true)),
    ...command.writes.flatMap((word) => used(word, "write", true)),
    ...[...inlineCode(command).matchAll(OPENED_IN_CODE)].flatMap(([, call = "", path = "", mode]) => {
      const use = mode || /write|append/i.test(call) ? "write" : "read";
      const paths = pathsOf({ values: [expandHome(path, userHome)], glob: false }, command);
      return paths.map((each): UsedPath => ({ path: each, use, opened: true }));
    }),
  ];
}

/** The program that `python -c` or `node <<EOF` is given. Empty for a shell, whose script is split instead. */
export function inlineCode(command: Command): string {
  const interpretation = interpretationOf(command);
  if (!interpretation || interpretation.isShell || interpretation.file) return "";
  return (interpretation.code?.[0] ?? command.input)?.values[0] ?? "";
}

/** Every absolute path that a word may stand for, both as named and with links resolved. */
export function pathsOf({ values, glob }: Pick<Word, "values" | "glob">, { folders }: Command): string[] {
  const named = new Set(
    folders.flatMap((folder) => values.map((value) => resolve(folder, nativePath(value)))),
  );
  const all = [...named].flatMap((path) => (glob ? [path, ...expandGlob(path)] : path));
  return [...new Set([...all, ...all.map(realPath)])];
}

function commandName(command: Command): string {
  const program = programOf(command);
  return program === "git" ? `git ${argumentsOf(command)[0]?.text}` : program;
}

function pathWords(command: Command, name: string): Word[] {
  if (TAKES_ONLY_TEXT.test(name)) return [];
  // What a wrapper or an interpreter runs is judged in its own right.
  const judgedElsewhere = new Set([
    ...wrappedCommands(command).commands.flat(),
    ...(interpretationOf(command)?.code ?? []),
  ]);
  if (name.startsWith("git ")) judgedElsewhere.add(argumentsOf(command)[0] as Word);
  const given = command.words.slice(1).filter((word) => !judgedElsewhere.has(word));
  const shortTextOption = SHORT_TEXT_OPTION.find(([program]) => program.test(name))?.[1];
  const isTextOption = (text = "") => TEXT_OPTION.test(text) || shortTextOption?.test(text);
  const words = given.filter(
    ({ text }, index) => !isTextOption(given[index - 1]?.text) && !isTextOption(text.split("=")[0]),
  );
  if (name === "xargs") return [...words, ...command.upstream.flatMap(echoedWords)];
  const patternIsFirst =
    TAKES_PATTERN_FIRST.test(name) &&
    !given.some(({ text }) => /^(?:-[a-zA-Z]*[ef]$|--(?:regexp|expression|file))/.test(text));
  const pattern = patternIsFirst ? words.find((word) => !isOption(word)) : undefined;
  return words.filter((word) => word !== pattern);
}

function echoedWords(command: Command): Word[] {
  return /^(?:echo|printf)$/.test(programOf(command)) ? command.words.slice(1) : [];
}

function mayChange(command: Command, name: string, word: Word): boolean {
  const has = (option: RegExp) => command.words.some(({ text }) => option.test(text));
  if (name === "cp" || name === "rsync") return word === command.words.at(-1) || has(/^(?:-\w*t|--target)/);
  if (/^(?:sed|[gm]?awk|yq)$/.test(name)) return has(/^(?:-[a-zA-Z]*i|--in-?place)/);
  if (name === "find") return has(/^-(?:delete|fprint)/);
  return !ONLY_READS.test(name) && word !== interpretationOf(command)?.file;
}

/** The paths within a word such as `--file=x`, `-fx`, `if=x`, `@x`, `x:/mount` or `file:///x`. */
function inside(value: string, userHome: string): string[] {
  if (value.includes("\n") || /^(?!file:)\w+:\/\//.test(value)) return [];
  const bare = value.replace(/^(?:[\w.-]+=|-[a-zA-Z](?=[/~.]))?(?:@|file:\/\/)?/, "");
  const candidates = new Set([value, bare, bare.replace(/(?<=..):.*/, "")]);
  return [...candidates].filter((path) => /^[^-]/.test(path)).map((path) => expandHome(path, userHome));
}

function expandGlob(pattern: string): string[] {
  const { root } = parse(pattern);
  let paths = [root];
  for (const name of pattern.slice(root.length).split(/[\\/]/)) {
    const matches = nameMatcher(name.replace(/\[[^\]]{1,100}\]/g, "?"));
    const isMatch = (entry: string) => matches(entry) && (name.startsWith(".") || !entry.startsWith("."));
    paths = paths
      .flatMap((folder) =>
        (/[*?[]/.test(name) ? entriesOf(folder).filter(isMatch) : [name]).map((entry) => join(folder, entry)),
      )
      .slice(0, MAX_GLOB_MATCHES);
  }
  return paths;
}

function entriesOf(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
