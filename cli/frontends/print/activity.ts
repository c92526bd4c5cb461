import { describeCall, describeChanged } from "../../../shared/agent/describe.ts";
import type { AgentEvent } from "../../../shared/agent/events.ts";
import { checklist } from "../../../shared/agent/plan.ts";
import { formatDuration } from "../../../shared/models/clock.ts";
import { redact } from "../../../shared/secrets.ts";
import { harmless, oneLine } from "../../../shared/terminal-text.ts";
import type { Env } from "../../config/config.ts";

const CLEAR_LINE = "\r\x1b[K";
const FEW_TURNS = 5;
const FEW_TOKENS = 20_000;
/** Where a line cannot be drawn over, progress is worth one only after this long with none. */
const QUIET_MS = 15_000;

/** What the agent is doing, a line at a time on stderr. */
export class Activity {
  /** Whether a line can be drawn over. */
  readonly #live: boolean;
  readonly #dims: boolean;
  #route = "";
  #routeShown = false;
  #turnsLeft?: number;
  #tokensLeft?: number;
  #transient = false;
  #lastLineAt = Date.now();
  #countdown?: NodeJS.Timeout;

  constructor(
    private readonly stderr: NodeJS.WriteStream,
    env: Env,
    private readonly beforeLine: () => void,
  ) {
    this.#live = stderr.isTTY && env.TERM !== "dumb";
    this.#dims = this.#live && !env.NO_COLOR;
  }

  say(text: string, { dim = true } = {}): void {
    this.#clear();
    this.beforeLine();
    this.#lastLineAt = Date.now();
    const safe = harmless(redact(text));
    this.stderr.write(dim && this.#dims ? `\x1b[2m${safe}\x1b[22m\n` : `${safe}\n`);
  }

  onEvent(event: AgentEvent): void {
    if (event.type !== "progress") this.#clear();
    const indent = "agent" in event && event.agent ? `  [${event.agent}] ` : "  ";
    switch (event.type) {
      case "route":
        this.#route = `${event.provider} · ${event.model} (${event.source})`;
        break;
      case "prompt":
        if (!this.#routeShown) this.say(`${event.substrate} · ${this.#route}`);
        this.#routeShown = true;
        break;
      case "tool_call":
        this.say(`${indent}${describeCall(event)}`);
        break;
      case "tool_result":
        if (event.is_error) this.say(`${indent}  ${oneLine(event.text, 200)}`);
        break;
      case "plan":
        this.say(checklist(event));
        break;
      case "compaction":
        this.say(
          `${indent}(${event.stage === "summary" ? "summarised earlier steps" : "dropped old tool output"})`,
        );
        break;
      case "notice":
        this.say(event.level === "warning" ? `warning: ${event.text}` : event.text, { dim: false });
        break;
      case "wait":
        this.#wait(event.reason, event.ms);
        break;
      case "progress":
        this.#progress(event);
        break;
      case "status":
        this.#turnsLeft = event.turns_remaining;
        this.#tokensLeft = event.tokens_remaining;
        break;
      case "turn_end":
        if (event.changed_files?.length) this.say(describeChanged(event.changed_files));
        if (this.#tokensLeft !== undefined && this.#tokensLeft <= FEW_TOKENS)
          this.say(`Free tokens left for now: ${this.#tokensLeft}`);
        else if (this.#turnsLeft !== undefined && this.#turnsLeft <= FEW_TURNS)
          this.say(`Free turns left this hour: ${this.#turnsLeft}`);
        break;
    }
  }

  #wait(reason: string, ms: number): void {
    this.say(`${reason} Waiting ${formatDuration(ms)}.`);
    if (!this.#live) return;
    const until = Date.now() + ms;
    this.#countdown = setInterval(() => {
      const left = until - Date.now();
      if (left > 0) this.#draw(`Going on in ${formatDuration(left)}`);
      else this.#clear();
    }, 250);
  }

  /** With no total, `done` counts tokens. */
  #progress({ label, done, total }: Extract<AgentEvent, { type: "progress" }>): void {
    const text = `${oneLine(label, 60)} ${total ? `${Math.floor((done / total) * 100)}%` : `(${done} tokens)`}`;
    if (this.#live) {
      this.beforeLine();
      if (done === total) this.#clear();
      else this.#draw(text);
    } else if (Date.now() - this.#lastLineAt >= QUIET_MS) this.say(text);
  }

  #draw(text: string): void {
    this.stderr.write(CLEAR_LINE + text.slice(-(this.stderr.columns - 1)));
    this.#transient = true;
  }

  #clear(): void {
    clearInterval(this.#countdown);
    if (this.#transient) this.stderr.write(CLEAR_LINE);
    this.#transient = false;
  }
}
