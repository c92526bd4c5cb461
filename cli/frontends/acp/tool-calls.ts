import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import { describeCall } from "../../../shared/agent/describe.ts";
import type { AgentEvent } from "../../../shared/agent/events.ts";
import type { Effect } from "../../../shared/agent/tool.ts";
import { fenced } from "../../../shared/code-block.ts";
import { type JsonObject, tryParseObject } from "../../../shared/json.ts";
import { harmless } from "../../../shared/terminal-text.ts";
import type { Session } from "../../session/session.ts";

/** Each update replaces a call's content, so live output is its tail, and sent only so often. */
const LIVE_CHARS = 4_000;
const LIVE_EVERY_MS = 100;

const KINDS: Record<Effect["type"], acp.ToolKind> = {
  command: "execute",
  write: "edit",
  read: "read",
  url: "fetch",
  unknown: "other",
};

interface OpenCall {
  callId: string;
  shown: acp.ToolCall;
  output: string;
  timer?: NodeJS.Timeout;
}

/** The calls that an editor has been told of, and that have no result yet. */
export class ToolCalls {
  /** Newest last. A model may use an id again, even within a sub-agent that it has called. */
  readonly #open: OpenCall[] = [];

  constructor(
    private readonly cwd: string,
    private readonly owner: { readonly session: Session },
    private readonly send: (update: acp.SessionUpdate) => void,
  ) {}

  find(callId: string): acp.ToolCall | undefined {
    return this.#opened(callId)?.shown;
  }

  announce(callId: string, name: string, input: JsonObject, agent?: string): acp.ToolCall {
    const { session } = this.owner;
    const effects = session.effectsOf(name, input);
    const main = effects.find(({ type }) => type !== "read") ?? effects[0];
    const searches = "pattern" in input || "query" in input;
    const kind = KINDS[main?.type ?? "unknown"];
    const line =
      Number.isInteger(input.offset) && Number(input.offset) > 0 ? Number(input.offset) : undefined;
    const rawInput = JSON.parse(JSON.stringify(input), (_key, value) =>
      typeof value === "string" ? session.redact(value) : value,
    );
    const shown: acp.ToolCall = {
      toolCallId: randomUUID(),
      title: (agent ? `${agent}: ` : "") + describeCall({ name, arguments: rawInput }),
      kind: searches && (kind === "read" || kind === "other") ? "search" : kind,
      status: "pending",
      locations: effects.flatMap((effect) =>
        "path" in effect && !searches ? { path: resolve(this.cwd, effect.path), line } : [],
      ),
      rawInput,
    };
    this.#open.push({ callId, shown, output: "" });
    this.send({ sessionUpdate: "tool_call", ...shown });
    return shown;
  }

  onEvent(event: AgentEvent): void {
    const call = "call_id" in event ? this.#opened(event.call_id) : undefined;
    if (event.type === "message")
      for (const { id, name, arguments: input } of event.tool_calls)
        this.announce(id, name, tryParseObject(input) ?? {}, event.agent);
    else if (event.type === "tool_call") {
      const { toolCallId } =
        call?.shown ?? this.announce(event.call_id, event.name, event.arguments, event.agent);
      if (event.approval === "allowed" || event.approval === "approved")
        this.send({ sessionUpdate: "tool_call_update", toolCallId, status: "in_progress" });
    } else if (event.type === "tool_output" && call) this.#showOutput(call, event.text);
    else if (event.type === "tool_result" && call) {
      const diffs = diffsOf(event.diff ?? "", (path) => resolve(this.cwd, path));
      this.#end(call, event.is_error ? "failed" : "completed", [...diffs, outputOf(event.text)]);
    } else if (event.type === "turn_end") for (const left of [...this.#open]) this.#end(left, "failed");
  }

  #opened(callId: string | undefined): OpenCall | undefined {
    return this.#open.findLast((call) => call.callId === callId);
  }

  #showOutput(call: OpenCall, text: string): void {
    call.output = (call.output + text).slice(-LIVE_CHARS);
    call.timer ??= setTimeout(() => {
      call.timer = undefined;
      const content = [outputOf(call.output.toWellFormed())];
      this.send({ sessionUpdate: "tool_call_update", toolCallId: call.shown.toolCallId, content });
    }, LIVE_EVERY_MS);
  }

  #end(call: OpenCall, status: acp.ToolCallStatus, content?: acp.ToolCallContent[]): void {
    clearTimeout(call.timer);
    this.#open.splice(this.#open.indexOf(call), 1);
    this.send({ sessionUpdate: "tool_call_update", toolCallId: call.shown.toolCallId, status, content });
  }
}

export const textBlock = (text: string): acp.ContentBlock => ({ type: "text", text });

const outputOf = (text: string): acp.ToolCallContent => ({
  type: "content",
  content: textBlock(codeBlock(text)),
});

/** Each hunk of a unified diff, as the text before and after. That diff is redacted and logged, as whole files are not. */
export function diffsOf(unified: string, locate: (path: string) => string): acp.ToolCallContent[] {
  const [, ...parts] = unified.split(/^--- a\/.*\n\+\+\+ b\/(.*)\n(?=@@ )/m);
  return parts.flatMap((part, at) => {
    if (at % 2 === 0) return [];
    const path = locate(parts[at - 1] ?? "");
    return part.split(/^(?=@@ )/m).map((hunk) => {
      const oldText = hunk.startsWith("@@ -0,0 ") ? null : sideOf(hunk, "-");
      return { type: "diff", path, oldText, newText: sideOf(hunk, "+") };
    });
  });
}

function sideOf(hunk: string, mark: "-" | "+"): string {
  const lines = hunk.split("\n").slice(1);
  // "\" says that the line before has no line break, and "[" that the diff was cut.
  const ending = (at: number) => (lines[at + 1]?.startsWith("\\") ? "" : "\n");
  return lines
    .map((line, at) => {
      if (line.startsWith("[")) return mark === "+" ? `${line}\n` : "";
      return line.startsWith(" ") || line.startsWith(mark) ? line.slice(1) + ending(at) : "";
    })
    .join("");
}
export function codeBlock(text: string, language?: string): string {
  return fenced(harmless(text).trimEnd(), language);
}
