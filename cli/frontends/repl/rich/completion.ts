import type { AutocompleteItem, AutocompleteProvider, AutocompleteSuggestions } from "@earendil-works/pi-tui";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { Config } from "../../../config/config.ts";
import type { Named } from "../../../extensions/extensions.ts";
import type { Session } from "../../../session/session.ts";
import { commandsOf, IN_TERMINAL } from "../slash/table.ts";

const MOST_FILES = 100_000;
const MOST_SUGGESTIONS = 50;
const FRESH_MS = 5_000;

/** Completes `/commands` and `@mentions` as they are typed, and any other word as a path on Tab. */
export class Completion implements AutocompleteProvider {
  /** What the last suggestions were made for. */
  suggestedFor = "";
  #files?: { paths: Promise<string[]>; time: number };

  constructor(private readonly session: () => Session) {}

  async getSuggestions(
    lines: string[],
    row: number,
    column: number,
    { force = false },
  ): Promise<AutocompleteSuggestions | null> {
    const before = lines[row]?.slice(0, column) ?? "";
    const prefix = before.slice(before.lastIndexOf(" ") + 1);
    const items = await this.#itemsFor(
      prefix,
      row === 0 ? before.slice(0, before.length - prefix.length) : "\n",
      force,
    );
    this.suggestedFor = lines.join("\n");
    // Once a mention is whole, Enter should send it.
    const isWhole = !prefix.startsWith("/") && items.some(({ value }) => value === prefix);
    return items.length === 0 || isWhole ? null : { prefix, items: items.slice(0, MOST_SUGGESTIONS) };
  }

  applyCompletion(lines: string[], row: number, column: number, { value }: AutocompleteItem) {
    const line = lines[row] ?? "";
    const kept = line.slice(0, line.slice(0, column).lastIndexOf(" ") + 1);
    const head = `${kept}${value} `;
    return {
      lines: lines.with(row, head + line.slice(column).trimStart()),
      cursorLine: row,
      cursorCol: head.length,
    };
  }

  async #itemsFor(word: string, lead: string, force: boolean): Promise<AutocompleteItem[]> {
    const session = this.session();
    const { agents, skills, resources } = session.extensions;
    if (lead === "" && word.startsWith("/")) {
      const commands = Object.entries(commandsOf(session, IN_TERMINAL)).map(([name, command]) => ({
        name,
        ...command,
      }));
      return named("/", commands, word);
    }
    if (lead === "/agent ") return named("", agents, word);
    const mark = word.startsWith("@") ? "@" : "";
    if (!mark && !(force && word)) return [];
    const paths = bestPaths(await this.#paths(session.config), word.slice(mark.length));
    return [
      ...named("@", [...(lead === "" ? agents : []), ...skills, ...resources], word),
      ...paths.map((path) => ({ value: mark + (/\s/.test(path) ? `"${path}"` : path), label: path })),
    ];
  }

  #paths(config: Config): Promise<string[]> {
    if (!this.#files || Date.now() - this.#files.time > FRESH_MS)
      this.#files = { paths: listFiles(config), time: Date.now() };
    return this.#files.paths;
  }
}

function named(mark: string, items: readonly Named[], typed: string): AutocompleteItem[] {
  return items
    .map(({ name, description }) => ({ value: mark + oneLine(name), description: oneLine(description) }))
    .filter(({ value }) => value.toLowerCase().startsWith(typed.toLowerCase()))
    .map((item) => ({ ...item, label: item.value }));
}

/** The paths that hold the text: first where it starts the path or the file's name, then the shortest. */
export function bestPaths(paths: readonly string[], typed: string): string[] {
  const query = typed.toLowerCase().replace(/^"?(\.\/)?/, "");
  const ranked = paths.flatMap((path) => {
    const lower = path.toLowerCase();
    if (!lower.includes(query)) return [];
    const starts = lower.startsWith(query) || lower.startsWith(query, lower.lastIndexOf("/") + 1);
    return { path, rank: path.length + (starts ? 0 : 1_000) };
  });
  ranked.sort((a, b) => a.rank - b.rank || (a.path < b.path ? -1 : 1));
  return ranked.slice(0, MOST_SUGGESTIONS).map(({ path }) => path);
}

/** Those that git does not ignore, and whose names can be typed. */
async function listFiles(config: Config): Promise<string[]> {
  const { ripgrep } = await import("../../../tools/ripgrep.ts");
  const files: string[] = [];
  try {
    for await (const paths of ripgrep(config, ["--files"], "\0", AbortSignal.timeout(2_000))) {
      files.push(...paths.filter((path) => !/[\p{Cc}\p{Bidi_Control}"]/u.test(path)));
      if (files.length >= MOST_FILES) break;
    }
  } catch {
    // In a huge or unreadable folder, what was found so far will do.
  }
  return files;
}
