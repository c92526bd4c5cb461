import { posix } from "node:path";
import type { RecordedEvent, ToolCallEvent, WrittenFile } from "../../shared/agent/events.ts";
import type { ToolContext } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { FOLDER, isFileChange, type LoggedChange } from "../../shared/files/changes.ts";
import { decode, encode } from "../../shared/files/text.ts";
import { fileTools } from "../../shared/files/tools.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { countMarkers } from "../../shared/secrets.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { sha256 } from "../system/sha256.ts";
import { keepingBackups, type TurnCheckpoint } from "../workspace/checkpoints.ts";
import { diskWorkspace } from "../workspace/disk.ts";
import { type Entry, fileOf, readState } from "../workspace/file-state.ts";
import { clear, put } from "../workspace/restore.ts";
import { applyEdits, hashOf, IGNORED } from "./changes.ts";

export interface AppliedChange {
  path: string;
  /**
   * `present`: the file already holds this change. `skipped`: a picture or an ignored file, which the log does not
   * keep. `failed`: another change that cannot be brought, and `why`.
   */
  outcome: "applied" | "present" | "skipped" | "failed";
  why?: string;
}

export interface ReplayTarget {
  cwd: string;
  checkpoint: TurnCheckpoint;
  isProtected(path: string): boolean;
}

interface RecordedChange extends LoggedChange {
  /** The call that reported it. Absent for what a command or an undo changed. */
  call?: ToolCallEvent | null;
  /** All that the call wrote, where that is more than this file. */
  together?: WrittenFile[];
}

type Files = Map<string, Uint8Array | undefined>;

interface Version {
  state: Entry;
  bytes?: Uint8Array;
}

const PROTECTED =
  "a replay never writes settings, hooks or secret folders. Make this change by hand and run this again.";

/**
 * Redoes a session's file changes in order. Nothing is written unless the file and the result both match the recorded
 * hashes. A mismatch in a file tool's change throws, and any other is reported and passed over.
 */
export async function* applyChanges(
  events: readonly RecordedEvent[],
  target: ReplayTarget,
): AsyncGenerator<AppliedChange> {
  const changes = changesIn(events);
  const replay = new Replay(changes, target);
  for (const [at, change] of changes.entries()) {
    const { path, call } = change;
    try {
      const outcome = await (call === undefined ? replay.logged(change, at) : replay.called(change, at));
      if (isFileChange(change)) yield { path, outcome };
    } catch (error) {
      const why = oneLine(messageOf(error), 500);
      if (call === undefined) yield { path, outcome: "failed", why };
      else
        throw new Error(`Stopped at change ${at + 1} of ${changes.length}, ${oneLine(path)}: ${why}`, {
          cause: error,
        });
    }
  }
  for (const event of events)
    if (event.type === "changes" && event.more)
      yield {
        path: `${event.more} more files`,
        outcome: "failed",
        why: "one step changed more than the log lists.",
      };
}

class Replay {
  readonly #workspace: Workspace;
  readonly #lastProducing: Map<string, number>;
  /** What files have held, by hash. An undo or a move names nothing else. */
  readonly #versions = new Map<string, Version>();

  constructor(
    changes: RecordedChange[],
    private readonly target: ReplayTarget,
  ) {
    this.#workspace = keepingBackups(diskWorkspace(target.cwd), target.checkpoint);
    this.#lastProducing = new Map(changes.map(({ path, after }, at) => [`${after} ${path}`, at]));
  }

  async called({ call, together, ...change }: RecordedChange, at: number): Promise<AppliedChange["outcome"]> {
    const tool = call && fileTools(this.#workspace).some(({ name }) => name === call.name);
    if (!tool || change.after === null) return "skipped";
    const path = await this.#workspace.resolve(change.path);
    if (this.target.isProtected(path)) throw new Error(PROTECTED);
    const old = await this.#workspace.read(path);
    const found = old ? sha256(old) : null;
    if (found && old) this.#versions.set(found, { state: fileOf(old), bytes: old });
    const { before, after } = change;
    const result = async () => {
      const bytes = await redo(call, await this.#asFound(together ?? [change]), { path: change.path, after });
      this.#versions.set(after, { state: fileOf(bytes), bytes });
      return bytes;
    };
    if (this.#isDone(change, found, at)) return passOver(result);
    if (found !== before) throw new Error(whyDifferent(found, before));
    await this.#workspace.write(path, await result(), old ?? null);
    return "applied";
  }

  async logged(change: LoggedChange, at: number): Promise<AppliedChange["outcome"]> {
    const { cwd, checkpoint } = this.target;
    const { path } = change;
    if (change.withheld === IGNORED) return "skipped";
    await this.#admit(path);
    const { state, bytes } = readState(cwd, path);
    const found = hashOf(state);
    if (state) this.#versions.set(state.hash, { state, bytes });
    const lacksMode = found === change.after && change.mode !== undefined && change.mode !== state?.mode;
    if (this.#isDone(change, found, at) && !lacksMode) return passOver(() => this.#result(change));
    if (change.withheld) throw new Error(`the log does not keep it, as ${change.withheld}.`);
    if (found !== change.before && !lacksMode) throw new Error(whyDifferent(found, change.before));

    const next = this.#result(change);
    if (next?.state.kind === "link") await this.#admitLink(path, decode(next.bytes ?? encode("")));
    await checkpoint.keep(path, { state, bytes }, next?.state ?? null, () => {
      const mustGo = state && (!next || (state.kind === "folder") !== (next.state.kind === "folder"));
      const isMade =
        (!mustGo || clear(cwd, { path, before: state })) &&
        (!next || put(cwd, path, mustGo ? null : state, next.state, next.bytes));
      if (!isMade && (next || state?.kind !== "folder")) throw new Error("something else is in its way.");
    });
    return "applied";
  }

  /** Files as a call found them. Those that have not been replayed yet are still so on disk. */
  async #asFound(files: readonly WrittenFile[]): Promise<Files> {
    const found: Files = new Map();
    for (const { path, before } of files)
      found.set(
        path,
        before === null
          ? undefined
          : (this.#versions.get(before)?.bytes ?? (await this.#workspace.read(path))),
      );
    return found;
  }

  #isDone({ path }: LoggedChange, found: string | null, at: number): boolean {
    return (this.#lastProducing.get(`${found} ${path}`) ?? -1) >= at;
  }

  #result({ before, after: hash, link, edits, mode }: LoggedChange): Version | undefined {
    if (hash === null) return undefined;
    if (hash === FOLDER) return { state: { kind: "folder", hash: "" } };
    const [base, known] = [this.#versions.get(before ?? ""), this.#versions.get(hash)];
    const old = base?.state.kind === "file" ? base.bytes : undefined;
    const text = link ?? (edits && applyEdits(old ? decode(old) : "", edits));
    const bytes = text === undefined ? known?.bytes : encode(text);
    if (!bytes || sha256(bytes) !== hash) throw new Error("its content is not in the log.");
    const isLink = text === undefined ? known?.state.kind === "link" : link !== undefined;
    const state: Entry = isLink ? { kind: "link", hash } : { kind: "file", hash, mode: mode && mode & 0o777 };
    this.#versions.set(state.hash, { state, bytes });
    return { state, bytes };
  }

  /** The path must be spelt as it lies, so that what is judged is what is changed. */
  async #admit(path: string): Promise<void> {
    const folder = await this.#workspace.resolve(posix.dirname(path));
    if (posix.join(folder, posix.basename(path)) !== path || /\\|^\.\.?$/.test(path))
      throw new Error("it lies behind a link, or outside this folder.");
    if (this.target.isProtected(path) || /(?:^|\/)\.git(?:\/|$)/i.test(path)) throw new Error(PROTECTED);
  }

  async #admitLink(path: string, link: string): Promise<void> {
    const leadsTo = await this.#workspace.resolve(
      posix.isAbsolute(link) ? link : posix.join(posix.dirname(path), link),
    );
    if (this.target.isProtected(leadsTo)) throw new Error(PROTECTED);
  }
}

/** The file is already past this change, but a redo may yet come back to its result, so that is worked out if it can be. */
async function passOver(workOut: () => unknown): Promise<"present"> {
  try {
    await workOut();
  } catch {}
  return "present";
}

function changesIn(events: readonly RecordedEvent[]): RecordedChange[] {
  const calls = new Map<string, ToolCallEvent>();
  let together: WrittenFile[] = [];
  return events.flatMap((event): RecordedChange[] => {
    if (event.type === "tool_result") together = event.files ?? [];
    if (event.type === "tool_call") calls.set(event.call_id, event);
    if (event.type === "changes")
      return event.files.map((file) => {
        // What the log withholds of a file, a patch that wrote it can make again.
        const isPatched = together.some(({ path, after }) => path === file.path && after === file.after);
        return file.withheld && isPatched && !file.mode
          ? { ...file, together, call: calls.get(event.call_id ?? "") }
          : file;
      });
    return event.type === "tool_result" && event.change
      ? [{ ...event.change, call: calls.get(event.call_id) ?? null }]
      : [];
  });
}

function whyDifferent(found: string | null, recorded: string | null): string {
  const advice = "Check out the commit that the session began at.";
  if (found === null) return `the file is missing. ${advice}`;
  if (recorded === null) return "the session created this file, but another is there. Move it away first.";
  return `the file is not as the session found it (line endings count). ${advice}`;
}

/** Runs the recorded call on copies in memory, and returns what it writes to one of them. */
async function redo(
  call: ToolCallEvent,
  files: Files,
  { path, after }: Pick<WrittenFile, "path" | "after">,
): Promise<Uint8Array> {
  const longestFirst = [...files.keys()].sort((a, b) => b.length - a.length);
  // The call may have spelt a path from the root of another machine, or through a link.
  const recorded = (typed: string) =>
    files.size === 1
      ? path
      : (longestFirst.find((each) => `/${posix.normalize(typed)}`.endsWith(`/${each}`)) ?? typed);
  const copy: Workspace = {
    resolve: async (typed) => typed,
    read: async (typed) => files.get(recorded(typed)),
    write: async (typed, bytes) => void files.set(recorded(typed), bytes),
    remove: async (typed) => void files.set(recorded(typed), undefined),
  };
  const tool = fileTools(copy, { maxFileBytes: Number.POSITIVE_INFINITY }).find(
    ({ name }) => name === call.name,
  );
  let problem = "the recorded call does not produce the recorded result.";
  try {
    // Of a turn, file tools use only what its model has seen, and that was judged when the call was recorded.
    const seen: ToolContext["seen"] = { firstUnseenLine: () => undefined };
    await tool?.prepare(call.arguments).run({ seen } as ToolContext);
    const bytes = files.get(path);
    if (bytes && sha256(bytes) === after) return bytes;
  } catch (error) {
    problem = messageOf(error);
  }
  throw new Error(
    countMarkers(JSON.stringify(call.arguments)) > 0
      ? "this change held a secret, which was redacted from the log, so it cannot be redone. Make it by hand and run this again."
      : problem,
  );
}
