// Finds the errors that edits brought in, and words them for the model.
import { join } from "node:path";
import type { Notify } from "../../../shared/agent/events.ts";
import { messageOf } from "../../../shared/errors.ts";
import { readTextBytes, splitLines } from "../../../shared/files/text.ts";
import type { Workspace } from "../../../shared/files/workspace.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import { MAX_TIMER_MS } from "../../../shared/timers.ts";
import type { Config } from "../../config/config.ts";
import type { Safety } from "../../safety/safety.ts";
import { onlyReads } from "../../safety/shell/read-only.ts";
import { commandEnv } from "../../system/process/command-env.ts";
import { grammarOf, MOST_PARSED_CHARS } from "./parser.ts";
import type { Edit, RunningServer } from "./running-server.ts";
import { type Server, serverFor } from "./servers.ts";
import { type Fault, syntaxErrorsIn } from "./syntax-errors.ts";

export interface CheckHost {
  config: Config;
  workspace: Workspace;
  safety: Pick<Safety, "guard" | "canRead" | "confineReader">;
  notify: Notify;
}

/** The text that files had before a call, by their paths from the working folder. A new file had none. */
export type TextsBefore = Map<string, string | undefined>;

type NamedEdit = Edit & { path: string };

const MOST_ERRORS_A_FILE = 4;
const MOST_NOTES = 10;
const MOST_MESSAGE_CHARS = 200;
/** A server that is late this often in a row costs more than it gives. */
const MOST_MISSES = 3;

export class EditCheck {
  /** These three are keyed by a server's command and folder. */
  readonly #running = new Map<string, RunningServer>();
  readonly #misses = new Map<string, number>();
  readonly #untrusted = new Set<string>();

  constructor(private readonly host: CheckHost) {}

  /** Leaves out the files that cannot be checked. */
  async remember(paths: string[]): Promise<TextsBefore> {
    const { config, workspace, safety } = this.host;
    const texts: TextsBefore = new Map();
    for (const given of paths) {
      try {
        const path = await workspace.resolve(given);
        const isCode = grammarOf(path) || serverFor(join(config.cwd, path), config);
        if (isCode && safety.canRead(path)) texts.set(path, await this.#read(path));
      } catch {
        // It is too large or no text, or the call is about to fail on it.
      }
    }
    return texts;
  }

  /** A note for each error that the files have now and did not have before. */
  async notesOn(texts: TextsBefore, signal: AbortSignal): Promise<string[]> {
    const { config } = this.host;
    const notes: string[] = [];
    const byServer = new Map<string, { server: Server; edits: NamedEdit[] }>();
    for (const [path, before] of texts) {
      const after = await this.#read(path).catch(() => undefined);
      if (after === before) continue;
      if (after === undefined) {
        await this.stopServers();
        continue;
      }
      const edit = { path, file: join(config.cwd, path), before, after };
      notes.push(...(await syntaxNotes(edit)));
      const server = serverFor(edit.file, config);
      const key = JSON.stringify([server?.argv, server?.root]);
      if (server) byServer.set(key, { server, edits: [...(byServer.get(key)?.edits ?? []), edit] });
    }
    const asked = [...byServer].map(([key, { server, edits }]) =>
      this.#serverNotes(key, server, edits, signal),
    );
    return [...notes, ...(await Promise.all(asked)).flat()].slice(0, MOST_NOTES);
  }

  async afterCommands(commands: string[]): Promise<void> {
    if (this.#running.size > 0 && !commands.every((line) => onlyReads(line, this.host.config)))
      await this.stopServers();
  }

  /** A server does not see what changes behind its back, and would then report errors that are none. */
  async stopServers(): Promise<void> {
    const servers = [...this.#running.values()];
    this.#running.clear();
    await Promise.all(servers.map((server) => server.close()));
  }

  /** Redacted before anything quotes from it, as a server shortens what it quotes. */
  async #read(path: string): Promise<string | undefined> {
    const bytes = await readTextBytes(this.host.workspace, path, MOST_PARSED_CHARS);
    return bytes && this.host.safety.guard.redact(new TextDecoder().decode(bytes));
  }

  async #serverNotes(
    key: string,
    server: Server,
    edits: NamedEdit[],
    signal: AbortSignal,
  ): Promise<string[]> {
    const { config, safety, notify } = this.host;
    const { name, isTrusted } = server;
    if (!isTrusted && !this.#untrusted.has(key))
      notify(
        "info",
        `${oneLine(name)} could check each edit. To allow it, pass --trust-project or set languageServers.enabled.`,
      );
    if (!isTrusted) this.#untrusted.add(key);
    const misses = this.#misses.get(key) ?? 0;
    if (!isTrusted || misses >= MOST_MISSES || signal.aborted) return [];

    const { timeout } = config.settings.languageServers;
    const giveUp = (why: string) => {
      this.#misses.set(key, MOST_MISSES);
      notify(
        "warning",
        `${oneLine(name)} no longer checks edits: ${oneLine(safety.guard.redact(why), 200)}.`,
      );
    };
    try {
      const running = this.#running.get(key) ?? (await this.#start(key, server));
      const read = (file: string) => this.#read(file).catch(() => undefined);
      const errors = await within(running.compare(edits, read), timeout, signal);
      if (signal.aborted) return [];
      this.#misses.set(key, errors ? 0 : misses + 1);
      if (!errors && misses + 1 === MOST_MISSES)
        giveUp(`it takes over ${timeout} s (languageServers.timeout)`);
      if (!errors) return [`[Not checked by ${name}, which took over ${timeout} s.]`];
      return edits.flatMap(({ path }, at) => {
        const added = newAmong(errors.after[at] ?? [], errors.before[at] ?? []);
        const more = added.length - MOST_ERRORS_A_FILE;
        const describe = ({ line, message }: Fault) =>
          `[New error at ${path}:${line}: ${oneLine(safety.guard.redact(message), MOST_MESSAGE_CHARS).replace(/\.$/, "")}.]`;
        return [
          ...added.slice(0, MOST_ERRORS_A_FILE).map(describe),
          ...(more > 0 ? [`[And ${more} more.]`] : []),
        ];
      });
    } catch (error) {
      giveUp(messageOf(error));
      return [];
    }
  }

  async #start(key: string, server: Server): Promise<RunningServer> {
    const { config, safety } = this.host;
    const { RunningServer } = await import("./running-server.ts");
    const env = { ...commandEnv(config.env, config.settings.shell.passEnv), npm_config_offline: "true" };
    const running = new RunningServer(server, await safety.confineReader(server.argv), env);
    this.#running.set(key, running);
    return running;
  }
}

/** Only the first, as the others tend to follow from it. Errors are told apart by their lines' text, which moves with them. */
async function syntaxNotes({ path, before = "", after }: NamedEdit): Promise<string[]> {
  async function quoted(text: string): Promise<Fault[]> {
    const lines = splitLines(text);
    return (await syntaxErrorsIn(path, text)).map(({ line, message }) => ({
      line,
      message: `${message}: \`${oneLine(lines[line - 1] ?? "", 80)}\``,
    }));
  }
  const errors = await quoted(after);
  const [first] = errors.length > 0 ? newAmong(errors, await quoted(before)) : [];
  return first ? [`[Syntax error at ${path}:${first.line}, where ${first.message}.]`] : [];
}

/** Line numbers count for little, since an edit moves them: of equal messages, those on the same lines are the old ones. */
function newAmong(errors: Fault[], old: Fault[]): Fault[] {
  const left = new Map<string, number>();
  for (const { message } of old) left.set(message, (left.get(message) ?? 0) + 1);
  const unmoved = new Set(old.map(({ line, message }) => `${line} ${message}`));
  const isNew = ({ message }: Fault) => {
    const count = left.get(message) ?? 0;
    left.set(message, count - 1);
    return count <= 0;
  };
  const moved = errors.filter((error) => !unmoved.has(`${error.line} ${error.message}`) || isNew(error));
  // What stands below an edit is what moved, so the old ones are the last.
  return moved.reverse().filter(isNew).reverse();
}

/** Undefined when the time is up or the turn is stopped. */
function within<T>(work: Promise<T>, seconds: number, signal: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const stop = () => resolve(undefined);
    const timer = setTimeout(stop, Math.min(seconds * 1000, MAX_TIMER_MS)).unref();
    signal.addEventListener("abort", stop);
    work.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
    });
  });
}
