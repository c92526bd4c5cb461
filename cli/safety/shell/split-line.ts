import { resolve } from "node:path";
import * as bash from "unbash";
import type { Config } from "../../config/config.ts";
import { combinations, expandBraces } from "../wildcards.ts";
import { afterOptions, type Command, nativePath, programOf, type Word } from "./command.ts";
import { interpretationOf, wrappedCommands } from "./programs.ts";

const MAX_DEPTH = 100;
const MAX_COMMANDS = 2000;
const MAX_FOLDERS = 16;
/** About how many paths one line may stand for, once its variables, braces and folders are multiplied out. */
const MAX_WEIGHT = 10_000;
const GLOB_WEIGHT = 20;
const CHARS_PER_WEIGHT = 200;
const TOO_LARGE = "it is too long or too deeply nested";

const COMPUTING = /^(?:Arithmetic\w+|TestCommand|Function|Coproc|Transform|Slice)$/;

export interface ShellLine {
  /** Every command that the line may run, wherever it is nested. */
  commands: Command[];
  /** Why the line could not be read to its end. */
  fault?: string;
  /** It runs a program or a script that is decided only at run time. */
  opaque: boolean;
  /** It defines a function or evaluates an expression. bash can run a command that is hidden in either. */
  computes: boolean;
}

type Expansion = Pick<Word, "values" | "dynamic" | "glob" | "from">;
export type Where = Pick<Config, "cwd" | "env" | "userHome">;

export function splitLine(line: string, where: Where): ShellLine {
  const splitter = new Splitter(where);
  splitter.visit(bash.parse(line), []);
  return splitter.line;
}

class Splitter {
  readonly line: ShellLine = { commands: [], opaque: false, computes: false };
  readonly #variables = new Map<string, Expansion>();
  #folders: string[];
  #depth = 0;
  #weight = 0;

  constructor(readonly where: Where) {
    this.#folders = [where.cwd];
  }

  /** Lists the commands under a node, and returns them. */
  visit(node: bash.SyntaxNode, upstream: Command[]): Command[] {
    const start = this.line.commands.length;
    this.#bounded(() => this.#dispatch(node, upstream));
    return this.line.commands.slice(start);
  }

  #bounded(work: () => void): void {
    if (this.#depth >= MAX_DEPTH || this.line.commands.length >= MAX_COMMANDS) {
      this.line.fault ??= TOO_LARGE;
      return;
    }
    this.#depth++;
    work();
    this.#depth--;
  }

  #dispatch(node: bash.SyntaxNode, upstream: Command[]): void {
    if (
      COMPUTING.test(node.type) ||
      (node.type === "ParameterExpansion" && (node.index || node.prefix === "!"))
    )
      this.line.computes = true;
    if (node.type === "Script") this.line.fault ??= node.errors?.[0]?.message;
    if (node.type === "Command") this.#simpleCommand(node, upstream);
    else if (node.type === "Pipeline") {
      let before = upstream;
      for (const stage of node.commands) before = before.concat(this.visit(stage, before));
    } else if (node.type === "Redirected") {
      const redirects = this.#redirected(node.redirects, upstream);
      this.#add(redirects);
      this.visit(node.command, redirects.upstream);
    } else if (node.type === "For") {
      const items = node.wordlist?.map((word) => this.#word(word)) ?? [];
      this.#variables.set(node.name.value, eitherOf(items));
      this.#add({ ...this.#redirected([], []), assignments: [`${node.name.value}=`] });
      this.visit(node.body, upstream);
    } else bash.forEachChild(node, (child) => this.visit(child, upstream));
  }

  #simpleCommand(node: bash.Command, upstream: Command[]): void {
    const assignments = node.prefix.filter((item) => item.type === "Assignment");
    const assigned = assignments.map((assignment) => this.#word(assignment));
    const words = node.name ? [node.name, ...node.args].map((word) => this.#word(word)) : [];
    const command = this.#redirected(node.redirects, upstream);
    this.#add({ ...command, words, assignments: assigned.map(({ source }) => source) });
  }

  #redirected(redirects: readonly bash.Redirection[], upstream: Command[]): Command {
    const command: Command = {
      words: [],
      assignments: [],
      reads: [],
      writes: [],
      upstream,
      folders: this.#folders,
    };
    for (const redirect of redirects) {
      const target = redirect.type === "HereDoc" ? redirect.body : redirect.target;
      if (!target || (redirect.operator.endsWith("&") && /^\d*-?$/.test(target.text))) continue;
      const word = this.#word(target);
      if (redirect.type !== "Redirect") command.input = word;
      else command[redirect.operator.includes(">") ? "writes" : "reads"].push(word);
      if (!redirect.operator.includes(">")) command.upstream = [...command.upstream, ...word.from];
    }
    return command;
  }

  /** Lists a command, and those that it runs in turn. */
  #add(command: Command): void {
    this.line.commands.push(command);
    const [name, ...given] = command.words;
    const program = programOf(command);
    if (name && (name.dynamic || name.glob || name.values.length > 1)) this.line.opaque = true;
    if (program === "cd" || program === "pushd") this.#enter(afterOptions(given)[0]);
    // What `curl … > >(sh)` writes is the input of `sh`.
    for (const word of [...given, ...command.writes].filter(({ source }) => source.startsWith(">(")))
      for (const reader of word.from) reader.upstream = [...reader.upstream, command, ...command.upstream];

    const { commands, transparent } = wrappedCommands(command);
    command.transparent = transparent;
    for (const words of commands) this.#bounded(() => this.#addWrapped(command, words));
    this.#addScript(command);
  }

  #addWrapped(wrapper: Command, all: Word[]): void {
    const first = all.findIndex(({ text }) => !/^\w+=/.test(text));
    const words = first < 0 ? [] : all.slice(first);
    const assignments = all.slice(0, all.length - words.length).map(({ source }) => source);
    const inner = { ...wrapper, words, assignments, reads: [], writes: [] };
    // `env -S` and `watch` take a whole line as one word.
    if (words[0] && /\s/.test(words[0].text)) this.visit(bash.parse(words[0].text), wrapper.upstream);
    this.#add(inner);
  }

  #addScript(command: Command): void {
    const { isShell, code, file } = interpretationOf(command) ?? {};
    if (!isShell) return;
    const script = code ?? (file || !command.input ? undefined : [command.input]);
    if (script ? script.some(({ dynamic }) => dynamic) : (file?.dynamic ?? true)) this.line.opaque = true;
    if (!script) return;
    const inner = this.visit(bash.parse(script.map(({ values }) => values[0]).join(" ")), command.upstream);
    const isPlain = /^(?:eval|(?:ba)?sh -c) $/.test(
      `${command.words
        .slice(0, -1)
        .map(({ text }) => text)
        .join(" ")} `,
    );
    command.transparent =
      isPlain &&
      inner.length > 0 &&
      script.every(({ text, values, dynamic }) => !dynamic && text === values[0]);
  }

  #enter(target: Word | undefined): void {
    const names = target?.values ?? [this.where.userHome];
    const entered = this.#folders.flatMap((folder) => names.map((name) => resolve(folder, nativePath(name))));
    const all = new Set([...entered, ...this.#folders]).add(this.where.cwd);
    this.#folders = [...new Set([...[...all].slice(0, MAX_FOLDERS), this.where.cwd])];
  }

  #word(node: bash.Word | bash.Assignment | bash.HereDocBody): Word {
    if (node.type === "Assignment") return this.#assignment(node);
    const text = node.type === "Word" ? node.value : node.text;
    const expansion = node.parts ? joined(node.parts.map((part) => this.#expand(part))) : known(text);
    if (node.type === "Word" && /^~(?:\/|$)/.test(node.text))
      expansion.values = expansion.values.map((value) => this.where.userHome + value.slice(1));
    return { source: node.text, text, ...this.#withinLimit(expansion) };
  }

  #withinLimit(expansion: Expansion): Expansion {
    const each = this.#folders.length * (expansion.glob ? GLOB_WEIGHT : 1);
    for (const { length } of expansion.values) this.#weight += each + length / CHARS_PER_WEIGHT;
    if (this.#weight <= MAX_WEIGHT) return expansion;
    this.line.fault ??= TOO_LARGE;
    return { ...known(""), dynamic: true };
  }

  #assignment({ name, value, index, text, append }: bash.Assignment): Word {
    if (index) this.visit(index, []);
    if (index || value.type === "ArrayValue") this.line.computes = true;
    const words = (value.type === "Word" ? [value] : value.elements).map((word) => this.#word(word));
    const expansion = append ? joined([this.#variable(name, ""), eitherOf(words)]) : eitherOf(words);
    this.#variables.set(name, expansion);
    return { source: text, text, ...expansion, values: [text] };
  }

  #expand(part: bash.WordPart): Expansion {
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return known(part.value);
      case "DoubleQuoted":
      case "LocaleString":
        return joined(part.parts.map((inner) => this.#expand(inner)));
      case "SimpleExpansion":
        return this.#variable(part.text.slice(1), part.text);
    }
    const from = this.visit(part, []);
    if (part.type === "Glob" || part.type === "ExtendedGlob")
      return { ...known(part.text), glob: true, from };
    if (part.type === "BraceExpansion")
      return { ...known(""), values: expandBraces(part.text), dynamic: from.length > 0, from };
    if (part.type !== "ParameterExpansion") return { ...known(part.text), dynamic: true, from };
    const variable = this.#variable(part.parameter, part.text);
    const dynamic = variable.dynamic || Boolean(part.operation ?? part.prefix ?? part.index);
    return { ...variable, dynamic, from: [...variable.from, ...from] };
  }

  #variable(name: string, written: string): Expansion {
    const assigned = this.#variables.get(name);
    if (assigned) return assigned;
    if (name === "PWD") return { ...known(""), values: this.#folders };
    const value = name === "HOME" ? this.where.userHome : this.where.env[name];
    return typeof value === "string" ? known(value) : { ...known(written), dynamic: true };
  }
}

function known(value: string): Expansion {
  return { values: [value], dynamic: false, glob: false, from: [] };
}

function eitherOf(words: Expansion[]): Expansion {
  if (words.length === 0) return { ...known(""), dynamic: true };
  return { ...joined(words), values: combinations([words.flatMap(({ values }) => values)]) };
}

function joined(parts: Expansion[]): Expansion {
  return {
    values: combinations(parts.map(({ values }) => values)),
    dynamic: parts.some(({ dynamic }) => dynamic),
    glob: parts.some(({ glob }) => glob),
    from: [...new Set(parts.flatMap(({ from }) => from))],
  };
}
