import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type * as acp from "@agentclientprotocol/sdk";
import type { AgentEvent } from "../../../shared/agent/events.ts";
import type { Plan } from "../../../shared/agent/plan.ts";
import { formatDuration } from "../../../shared/models/clock.ts";
import { harmless, oneLine } from "../../../shared/terminal-text.ts";
import type { ApprovalAnswer, ApprovalRequest } from "../../safety/approval.ts";
import type { Question, Session } from "../../session/session.ts";
import type { Dialogue } from "../repl/slash/command.ts";
import type { Choice, Tally } from "../repl/view.ts";
import { codeBlock, diffsOf, ToolCalls, textBlock } from "./tool-calls.ts";

/** The other end of the connection, and what it said that it can do. */
export interface Editor {
  client: acp.AgentContext;
  abilities: acp.ClientCapabilities;
}

/** The conversation that is shown. */
export interface Shown {
  readonly session: Session;
  readonly tally: Tally;
  readonly signal: AbortSignal;
}

/** Turns a session's events into the protocol's updates, and its questions into permission requests. */
export class EditorView implements Dialogue {
  readonly #calls: ToolCalls;
  /** An editor drops what comes before a session's first prompt, so early warnings wait here. */
  #early?: AgentEvent[] = [];
  #inParagraph = false;
  #progress = "";

  constructor(
    private readonly editor: Editor,
    private readonly cwd: string,
    private readonly shown: Shown,
  ) {
    this.#calls = new ToolCalls(cwd, shown, (update) => this.send(update));
  }

  send(update: acp.SessionUpdate): void {
    if (update.sessionUpdate === "tool_call") this.#inParagraph = false;
    const sent = this.editor.client.notify("session/update", { sessionId: this.shown.session.id, update });
    // It fails only when the editor has left, which ends every session.
    sent.catch(() => {});
  }

  beginTurn(): void {
    const early = this.#early ?? [];
    this.#early = undefined;
    this.#inParagraph = false;
    for (const event of early) this.onEvent(event);
  }

  forgetWarnings(): void {
    this.#early = [];
  }

  replay(past: readonly AgentEvent[]): void {
    for (const event of past) {
      if (event.type === "prompt")
        this.send({ sessionUpdate: "user_message_chunk", content: textBlock(event.text) });
      for (const { mediaType: mimeType, base64: data } of (event.type === "prompt" && event.images) || [])
        this.send({ sessionUpdate: "user_message_chunk", content: { type: "image", mimeType, data } });
      if (event.type === "message" && !event.agent) this.#write(event.text);
      if (event.type === "turn_end" && event.stop_reason === "needs_input") this.#write(event.result);
      if (event.type === "plan") this.#showPlan(event);
      this.#calls.onEvent(event);
    }
  }

  onEvent(event: AgentEvent): void {
    if (this.#early) this.#early.push(event);
    else {
      this.#calls.onEvent(event);
      if (!("agent" in event && event.agent)) this.#show(event);
    }
  }

  #show(event: AgentEvent): void {
    const { costUsd, turnsLeft } = this.shown.tally;
    switch (event.type) {
      case "text_delta":
        this.#write(event.text);
        break;
      case "reasoning_delta":
        this.send({ sessionUpdate: "agent_thought_chunk", content: textBlock(event.text) });
        break;
      case "discard":
        if (this.#inParagraph) this.#notice("info", "That answer broke off, and starts again.");
        break;
      case "notice":
        this.#notice(event.level, event.text);
        break;
      case "wait":
        this.#notice("info", `${event.reason} Waiting ${formatDuration(event.ms)}.`);
        break;
      case "progress":
        this.#showProgress(event);
        break;
      case "plan":
        this.#showPlan(event);
        break;
      case "compaction":
        if (event.stage === "summary") this.#notice("info", "Earlier steps were summarised.");
        break;
      case "status": {
        const { context_tokens: used, context_budget: size } = event;
        this.send({ sessionUpdate: "usage_update", used, size, cost: { amount: costUsd, currency: "USD" } });
        break;
      }
      case "turn_end":
        if (event.stop_reason === "needs_input") this.#write(event.result);
        if (turnsLeft !== undefined) this.#notice("info", `Free turns left this hour: ${turnsLeft}`);
        break;
    }
  }

  warn(text: string): void {
    this.#notice("warning", text);
  }

  say(text: string): void {
    const safe = this.#safe(text);
    this.#paragraph(safe.includes("\n") ? codeBlock(safe) : unlinked(safe));
  }

  list(rows: readonly (readonly [string, string])[]): void {
    this.#paragraph(unlinked(this.#safe(rows.map(([name, meaning]) => `- ${name}: ${meaning}`).join("\n"))));
  }

  showDiff(_path: string, diff: string): void {
    this.#paragraph(codeBlock(diff, "diff"));
  }

  async approve(request: ApprovalRequest, signal: AbortSignal): Promise<ApprovalAnswer> {
    const { tool, subject, reason, diff = "", alwaysRules, offersEdits } = request;
    const said = [subject === oneLine(subject) ? [] : codeBlock(subject), reason ? unlinked(reason) : []];
    const content = [...said.flat().map(toolText), ...diffsOf(diff, (path) => resolve(this.cwd, path))];
    const always = `Always allow ${oneLine(alwaysRules.join(", "))}`;
    const options: acp.PermissionOption[] = [
      { optionId: "once", kind: "allow_once", name: "Allow" },
      ...(alwaysRules.length > 0
        ? [{ optionId: "always", kind: "allow_always", name: always } as const]
        : []),
      ...(offersEdits
        ? [{ optionId: "edits", kind: "allow_always", name: "Allow all edits in this session" } as const]
        : []),
      { optionId: "no", kind: "reject_once", name: "Reject" },
    ];
    const call = this.#calls.find(request.callId) ?? this.#calls.announce(request.callId, tool, { subject });
    const answer = await this.#ask({ ...call, content }, options, signal);
    signal.throwIfAborted();
    return answer === "once" || answer === "always" || answer === "edits" ? { answer } : { answer: "no" };
  }

  async confirm(question: string, details?: string): Promise<boolean | undefined> {
    const options: acp.PermissionOption[] = [
      { optionId: "yes", kind: "allow_once", name: "Yes" },
      { optionId: "no", kind: "reject_once", name: "No" },
    ];
    const answer = await this.#askAside(question, options, details);
    return answer === undefined ? undefined : answer === "yes";
  }

  pick(title: string, choices: Choice[]): Promise<string | undefined> {
    const options = choices.map(
      ({ value, label }) => ({ optionId: value, kind: "allow_once", name: label }) as const,
    );
    return this.#askAside(title, options);
  }

  /** An editor can only offer choices, so any other answer comes as the user's next message. */
  async answer({ text, options }: Question): Promise<string | undefined> {
    if (options.length === 0)
      throw new Error("This user can only pick. Give options, or end your reply with the question.");
    const choices = options.map((option) => ({ value: option, label: oneLine(option, 200) }));
    return this.pick(text, choices);
  }

  /** The mode in which to carry out the proposed plan. Undefined to go on planning. */
  async askAboutPlan(): Promise<"edits" | "manual" | undefined> {
    const answer = await this.#askAside("Carry out this plan?", [
      { optionId: "manual", kind: "allow_once", name: "Yes, and ask before each edit" },
      { optionId: "edits", kind: "allow_always", name: "Yes, and allow all edits" },
      { optionId: "no", kind: "reject_once", name: "No, go on planning" },
    ]);
    return answer === "edits" || answer === "manual" ? answer : undefined;
  }

  #showPlan({ steps }: Plan): void {
    const entries = steps.map(
      ({ text, done }): acp.PlanEntry => ({
        content: text,
        priority: "medium",
        status: done ? "completed" : "pending",
      }),
    );
    this.send({ sessionUpdate: "plan", entries });
  }

  /** A permission request is the one question that every editor can put, and it needs a call to stand on. */
  async #askAside(question: string, options: acp.PermissionOption[], details?: string) {
    const content = details ? [toolText(codeBlock(this.#safe(details)))] : [];
    const call = { toolCallId: randomUUID(), title: oneLine(question, 500), content };
    this.send({ sessionUpdate: "tool_call", ...call, status: "pending" });
    try {
      return await this.#ask(call, options, this.shown.signal);
    } finally {
      this.send({ sessionUpdate: "tool_call_update", toolCallId: call.toolCallId, status: "completed" });
    }
  }

  /** Undefined unless the editor picks one of the options. */
  async #ask(toolCall: acp.ToolCallUpdate, options: acp.PermissionOption[], signal: AbortSignal) {
    const { outcome } = await this.editor.client.request(
      "session/request_permission",
      { sessionId: this.shown.session.id, toolCall, options },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    );
    const picked = outcome.outcome === "selected" ? outcome.optionId : undefined;
    return options.find(({ optionId }) => optionId === picked)?.optionId;
  }

  /** Only what is long enough to be measured, such as a download, and that in quarters. */
  #showProgress({ label, done, total }: Extract<AgentEvent, { type: "progress" }>): void {
    if (total === 0) return;
    const text = `${label} ${Math.floor((done / total) * 4) * 25}%`;
    if (text !== this.#progress) this.#notice("info", text);
    this.#progress = text;
  }

  #notice(severity: "info" | "warning", text: string): void {
    const title = this.#safe(text);
    if (this.editor.abilities.session?.notices) this.send({ sessionUpdate: "notice", severity, title });
    else this.#paragraph(unlinked(title).replace(/^/gm, "> "));
  }

  #paragraph(markdown: string): void {
    this.#write(`${this.#inParagraph ? "\n\n" : ""}${markdown}\n\n`);
    this.#inParagraph = false;
  }

  #write(text: string): void {
    if (!text) return;
    this.#inParagraph = true;
    this.send({ sessionUpdate: "agent_message_chunk", content: textBlock(text) });
  }

  #safe(text: string): string {
    return harmless(this.shown.session.redact(text));
  }
}

const toolText = (text: string): acp.ToolCallContent => ({ type: "content", content: textBlock(text) });

/** Editors render Markdown, in which a file's name or an error could otherwise become a link or a tag. */
const unlinked = (text: string) => text.replace(/[\\[<]/g, "\\$&");
