import type { FileChange, RecordedEvent, ToolCallEvent } from "../../shared/agent/events.ts";
import type { ToolContext } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import { fileTools } from "../../shared/files/tools.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { countMarkers } from "../../shared/secrets.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { hashOrNull } from "../workspace/undo.ts";

export interface AppliedChange {
  path: string;
  /** `present`: the file already holds this change. `skipped`: a picture, whose bytes the log does not keep. */
  outcome: "applied" | "present" | "skipped";
}

interface RecordedChange extends FileChange {
  call?: ToolCallEvent;
}

const WRITERS = ["write_file", "edit_file"];

/**
 * Redoes a session's file changes in order. Nothing is written unless the file and the result both match
 * the recorded hashes; the first mismatch throws.
 */
export async function* applyChanges(
  events: readonly RecordedEvent[],
  workspace: Workspace,
  isProtected: (path: string) => boolean,
): AsyncGenerator<AppliedChange> {
  const changes = changesIn(events);
  const lastProducing = new Map(changes.map(({ path, after }, at) => [`${after} ${path}`, at]));
  for (const [at, change] of changes.entries()) {
    try {
      const { call } = change;
      if (!call || !WRITERS.includes(call.name)) {
        yield { path: change.path, outcome: "skipped" };
        continue;
      }
      const path = await workspace.resolve(change.path);
      if (isProtected(path))
        throw new Error(
          "a replay never writes settings, hooks or secret folders. Make this change by hand and run this again.",
        );
      const old = await workspace.read(path);
      const found = hashOrNull(old);
      if ((lastProducing.get(`${found} ${change.path}`) ?? -1) >= at) {
        yield { path, outcome: "present" };
        continue;
      }
      if (found !== change.before) throw new Error(whyDifferent(found, change.before));
      await workspace.write(path, await redo(call, old, change.after));
      yield { path, outcome: "applied" };
    } catch (error) {
      const where = `change ${at + 1} of ${changes.length}, ${oneLine(change.path)}`;
      throw new Error(`Stopped at ${where}: ${oneLine(messageOf(error), 500)}`, { cause: error });
    }
  }
}

function changesIn(events: readonly RecordedEvent[]): RecordedChange[] {
  const calls = new Map<string, ToolCallEvent>();
  return events.flatMap((event) => {
    if (event.type === "tool_call") calls.set(event.call_id, event);
    return event.type === "tool_result" && event.change
      ? { ...event.change, call: calls.get(event.call_id) }
      : [];
  });
}

function whyDifferent(found: string | null, recorded: string | null): string {
  const advice =
    "Check out the commit that the session began at; changes made by its shell commands are not redone.";
  if (found === null) return `the file is missing. ${advice}`;
  if (recorded === null) return "the session created this file, but another is there. Move it away first.";
  return `the file is not as the session found it (line endings count). ${advice}`;
}

/** Runs the recorded call on a copy in memory, and returns what it writes. */
async function redo(call: ToolCallEvent, old: Uint8Array | undefined, after: string): Promise<Uint8Array> {
  let bytes = old;
  const copy: Workspace = {
    resolve: async (path) => path,
    read: async () => bytes,
    async write(_path, written) {
      bytes = written;
    },
  };
  const tool = fileTools(copy, { maxFileBytes: Number.POSITIVE_INFINITY }).find(
    ({ name }) => name === call.name,
  );
  let problem = "the recorded call does not produce the recorded result.";
  try {
    // File tools use nothing of a turn.
    await tool?.prepare(call.arguments).run({} as ToolContext);
    if (bytes && hashOrNull(bytes) === after) return bytes;
  } catch (error) {
    problem = messageOf(error);
  }
  throw new Error(
    countMarkers(JSON.stringify(call.arguments)) > 0
      ? "this change held a secret, which was redacted from the log, so it cannot be redone. Make it by hand and run this again."
      : problem,
  );
}
