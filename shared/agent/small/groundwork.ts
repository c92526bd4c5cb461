// Whatever a program can find out, a small model should not have to ask for.
import { fenced } from "../../code-block.ts";
import { TEST_COMMANDS, testScriptIn } from "../../files/test-command.ts";
import { count, decode, splitLines, toLf } from "../../files/text.ts";
import type { Workspace } from "../../files/workspace.ts";
import type { JsonObject } from "../../json.ts";
import { estimateTokens, fits } from "../../models/tokens.ts";
import type { Attachment, ToolResultEvent } from "../events.ts";
import { head, tail } from "../prompt/cut.ts";
import { identifiersIn, isCode, isTest, type Mention, mentionsIn, type Request } from "./request.ts";
import { outline } from "./statements.ts";

/** Runs a tool through the guard and the log. Undefined when the turn has no such tool. */
export type CallTool = (name: string, input: JsonObject) => Promise<ToolResultEvent | undefined>;

export interface Run {
  command: string;
  passed: boolean;
  output: string;
}

const MOST_PEEKED_BYTES = 1_000_000;
const MOST_MENTIONS = 30;
const MOST_FILES = 3;
const MOST_TERMS = 4;
const WELL_MATCHED = 0.5;
const OUTPUT_TOKENS = 300;
/** What is worth showing of a file that the user did not name. */
const FOUND_FILE_TOKENS = 700;
const NEARBY_LINES = 10;

/** Lines of a test runner's output that say nothing of the fault. */
const NOISE =
  /^(?:[\s=_!~^+-]*$|(?:={3,}|!{3,}|_{3,}) |platform |rootdir:|plugins:|collected |timeout[: ]|cachedir:|configfile:|FAILED .*::|E +Use -v|\S+ [.Fs]+\s*(?:\[.*)?$|\s*@pytest|\s*at .*node:|node:internal|Node\.js v|npm |> \S+@|\s*(?:[#ℹ] )?duration_ms|[#ℹ] \w+ \d|\[exit code)/;
const IMPORT = /^\s*(?:from ([\w.]+) import (\w+)?|import ([\w.]+)$)|(?:from |require\()["'](\.[^"']*)["']/gm;

/** Runs the command and reads the files that a request names or leads to. Each is an ordinary, logged call. */
export class Groundwork {
  /** What the model is shown of each file. One that came with the prompt has no text here. */
  readonly shown = new Map<string, { text?: string; isWhole: boolean }>();
  /** Files that the user named and that do not exist. */
  readonly missing = new Set<string>();
  /** Why a file could not be read. */
  refusal?: string;
  /** A search found a file with most of the request's words, or the request has no particular ones. */
  isWellMatched = false;
  run?: Run;
  #listing?: string;

  constructor(
    private readonly call: CallTool,
    private readonly workspace: Workspace,
    private room: number,
  ) {}

  get findings(): string {
    const files = [...this.shown.values()].map(({ text }) => text);
    return [this.#listing, ...files, this.run && describeRun(this.run)].filter(Boolean).join("\n\n");
  }

  async prepare(
    request: Request,
    { isFollowUp, attached }: { isFollowUp: boolean; attached: readonly Attachment[] },
  ): Promise<void> {
    for (const { name } of attached)
      if (await this.#firstFile([name])) this.shown.set(name, { isWhole: true });
    const named = await this.#locate(request.mentions, true);
    const command = request.command ?? (request.meansTests ? await this.#testCommand(named) : undefined);
    if (command) this.run = await this.runCommand(command);

    const failure = this.run?.passed === false ? this.run.output : "";
    const leads = [...named, ...(await this.#locate(mentionsIn(failure)))];
    const names = [...request.identifiers, ...identifiersIn(failure)];
    const wanted =
      request.hasFailure || failure ? await this.#suspects(leads, failure) : named.map(({ path }) => path);
    for (const path of [...new Set(wanted)].slice(0, MOST_FILES)) {
      if (this.shown.has(path)) continue;
      const lines = leads.flatMap((lead) => (lead.path === path && lead.line ? lead.line : []));
      await this.show(
        path,
        { lines, names: [...names, ...request.words] },
        failure ? FOUND_FILE_TOKENS * 2 : this.room,
      );
    }
    const namesNothing =
      request.mentions.length === 0 && !command && !request.needsTools && attached.length === 0;
    if (namesNothing && (!isFollowUp || request.identifiers.length > 0)) await this.#search(request);
  }

  /** Undefined when it was not allowed, or its program is not installed. */
  async runCommand(command: string): Promise<Run | undefined> {
    const result = await this.call("bash", { command });
    const hasRun = result && (!result.is_error || /^\[(?:exit code (?!127\])|timed out)/m.test(result.text));
    if (!hasRun || /No module named pytest/.test(result.text)) return undefined;
    const telling = [...new Set(splitLines(result.text))].filter(
      (line) => !result.is_error || !NOISE.test(line),
    );
    const text = telling.join("\n");
    const output = fits(text, OUTPUT_TOKENS)
      ? text
      : `${head(text, OUTPUT_TOKENS * 0.6)}…\n${tail(text, OUTPUT_TOKENS * 0.4)}`;
    return { command, passed: !result.is_error, output };
  }

  /** Reads a file for the model: all of it if it fits, or else the part that the lines or names point at. */
  async show(path: string, focus: Focus = { lines: [], names: [] }, most = this.room): Promise<string> {
    const tokens = Math.min(most, this.room);
    const text = await this.peek(path);
    const range = text === undefined || fits(text, tokens) ? undefined : rangeOf(text, focus, tokens);
    const result = await this.call("read_file", { path, ...range });
    if (!result || result.is_error) {
      this.refusal = `${path} could not be read. ${result?.text ?? "There is no tool for it."}`;
      return this.refusal;
    }
    const language = isCode(path) ? path.slice(path.lastIndexOf(".") + 1) : "";
    const shown = `${path}:\n${fenced(result.text.trim(), language)}`;
    this.shown.set(path, { text: shown, isWhole: !range });
    this.room = Math.max(FOUND_FILE_TOKENS / 2, this.room - estimateTokens(result.text));
    return shown;
  }

  /** A file's text, to choose by. The model is only ever shown what a permitted call has read. */
  async peek(path: string): Promise<string | undefined> {
    const bytes = await this.workspace.read(path, MOST_PEEKED_BYTES).catch(() => undefined);
    return bytes && toLf(decode(bytes));
  }

  /** The files that names stand for. A stack trace has folders in front, and people leave folders out. */
  async #locate(mentions: readonly Mention[], searches = false): Promise<Mention[]> {
    const found: Mention[] = [];
    for (const { path, line } of mentions.slice(0, MOST_MENTIONS)) {
      const parts = path.split("/");
      const endings = path.startsWith("/") ? parts.map((_, at) => parts.slice(at).join("/")) : [path];
      let real = await this.#firstFile(endings);
      if (!real && searches && parts.length === 1) {
        const matches = splitLines((await this.call("glob", { pattern: path }))?.text ?? "");
        real = matches.find((match) => match.endsWith(`/${path}`));
      }
      if (real) found.push({ path: real, line });
      else if (searches) this.missing.add(path);
    }
    return found;
  }

  async #firstFile(paths: readonly string[]): Promise<string | undefined> {
    for (const path of paths)
      if (await this.workspace.read(path, 0).catch(() => undefined)) return this.workspace.resolve(path);
    return undefined;
  }

  async #testCommand(named: readonly Mention[]): Promise<string | undefined> {
    let test = named.find(({ path }) => isTest(path) && isCode(path))?.path;
    if (!test?.endsWith(".py") && testScriptIn((await this.peek("package.json")) ?? "")) return "npm test";
    for (const [manifest, command] of Object.entries(TEST_COMMANDS))
      if (await this.#firstFile([manifest])) return command;
    if (!test) {
      const tests = splitLines((await this.call("glob", { pattern: "*test*" }))?.text ?? "").filter(isCode);
      if (tests.length > 1)
        return tests.every((path) => path.endsWith(".py")) ? "python3 -m pytest -x" : "node --test";
      test = tests[0];
    }
    if (!test || !/^\w[\w./-]*\.(?:py|[cm]?js)$/.test(test)) return undefined;
    if (!test.endsWith(".py")) return `node ${test}`;
    const text = (await this.peek(test)) ?? "";
    if (text.includes("unittest")) return `python3 -m unittest ${test}`;
    return /^def test/m.test(text) && !text.includes("__main__")
      ? `python3 -m pytest -x ${test}`
      : `python3 ${test}`;
  }

  /** Where a fault is likely to be: the source in the trace, then what its tests import, then a test that says too little. */
  async #suspects(leads: readonly Mention[], failure: string): Promise<string[]> {
    const paths = [...new Set(leads.map(({ path }) => path))];
    const [tests, sources] = [paths.filter(isTest), paths.filter((path) => !isTest(path))];
    const imported: string[] = [];
    for (const path of sources.length ? sources.slice(0, 1) : tests)
      imported.push(...(await this.#importsOf(path)));
    const isNamedLike = (path: string) => Number(tests.some((test) => test.includes(stemOf(path))));
    const likely = imported.filter((path) => !isTest(path)).sort((a, b) => isNamedLike(b) - isNamedLike(a));
    const quotesTest = /^[>\s]*(?:self\.)?(?:assert[\s.(E]|expect\()/m.test(failure);
    const ranked = [...new Set([...sources.slice(-2), ...likely])].slice(0, likely.some(isNamedLike) ? 1 : 2);
    return [...ranked, ...(quotesTest && ranked.length ? [] : tests.slice(0, 1))];
  }

  async #importsOf(path: string): Promise<string[]> {
    const folder = path.slice(0, path.lastIndexOf("/") + 1);
    const found: string[] = [];
    for (const [, from, member, whole, relative] of ((await this.peek(path)) ?? "").matchAll(IMPORT)) {
      const module = (from ?? whole ?? "").replace(/^\.+/, "").replaceAll(".", "/");
      const files = [`${module}/${member}.py`, `${module}.py`, `${module}/__init__.py`];
      const candidates = relative
        ? ["", ".js", ".ts", ".mjs", ".cjs", "/index.js"].map((ending) => folder + relative + ending)
        : ["./", "src/", folder].flatMap((root) => files.map((file) => root + file));
      const file = await this.#firstFile(candidates);
      if (file) found.push(file);
    }
    return found;
  }

  /** Shows the files that hold most of the request's rarer words, or else the listing and the likeliest file in it. */
  async #search({ identifiers, words }: Request): Promise<void> {
    const terms = (identifiers.length ? identifiers : words.map(searchPrefix)).slice(0, MOST_TERMS);
    const hits = new Map<string, { score: number; lines: number[] }>();
    for (const term of terms) {
      const text = (await this.call("grep", { pattern: startingWith(term) }))?.text ?? "";
      const lines = new Map<string, number>();
      for (const [, path = "", line] of text.matchAll(/^([^\s:]+):(\d+):/gm))
        if (!lines.has(path) && !/lock\b/.test(path)) lines.set(path, Number(line));
      for (const [path, line] of lines) {
        const hit = hits.get(path) ?? { score: 0, lines: [] };
        const worth = (path.toLowerCase().includes(term.toLowerCase()) ? 2 : 1) / (isTest(path) ? 2 : 1);
        hits.set(path, { score: hit.score + worth / Math.log(2 + lines.size), lines: [...hit.lines, line] });
      }
    }
    const best = [...hits].sort(([, a], [, b]) => b.score - a.score).slice(0, MOST_FILES);
    for (const [path, { lines }] of best)
      await this.show(path, { lines, names: identifiers }, FOUND_FILE_TOKENS / 2);
    this.isWellMatched = (best[0]?.[1].lines.length ?? 0) >= terms.length * WELL_MATCHED;
    if (best.length > 0) return;

    const listing = await this.call("glob", { pattern: "*" });
    if (listing && !listing.is_error)
      this.#listing = `The project's files:\n${head(listing.text, OUTPUT_TOKENS / 2)}`;
    const namesake = splitLines(listing?.text ?? "").find((path) =>
      terms.includes(searchPrefix(stemOf(path))),
    );
    const file = await this.#firstFile([namesake ?? "README.md"]);
    if (file) await this.show(file, undefined, FOUND_FILE_TOKENS);
  }
}

interface Focus {
  lines: number[];
  names: string[];
}

/** The definition that is named or holds the line, or else the lines around it, or else the start. */
function rangeOf(text: string, { lines, names }: Focus, tokens: number): { offset: number; limit: number } {
  const definitions = outline(text).filter(({ kind }) => kind === "function");
  const line = lines.at(-1) ?? 0;
  const definition =
    definitions.find(({ name = "" }) => lines.length === 0 && names.includes(name)) ??
    definitions.find(({ start, end }) => start < line && line <= end);
  const all = splitLines(text);
  const fitting = (start: number) => Math.max(1, count(head(all.slice(start).join("\n"), tokens), "\n"));
  if (definition && definition.end - definition.start <= fitting(definition.start))
    return { offset: definition.start + 1, limit: definition.end - definition.start };
  const start = Math.max(0, line - NEARBY_LINES);
  return { offset: start + 1, limit: Math.min(fitting(start), line ? NEARBY_LINES * 2 : Infinity) };
}

export function describeRun({ command, passed, output }: Run): string {
  return `\`${command}\` ${passed ? "succeeds, and prints" : "fails"}:\n${fenced(output.trim())}`;
}

/** Finds "port" in `PORT`, `max_port` and `listenPort`, and not in `import`. */
function startingWith(term: string): string {
  return `(?:\\b|_)(?i:${term})|${term.charAt(0).toUpperCase()}${term.slice(1)}`;
}

function stemOf(path: string): string {
  return path.replace(/^.*\/|\.\w+$/g, "");
}

/** Cuts less than a stemmer would, since whatever begins with it is found: "nam" or "us" would match anything. */
function searchPrefix(word: string): string {
  return word.length > 4 ? word.replace(/(?:ing|ed|es|s)$/, "") : word;
}
