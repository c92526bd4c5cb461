import { visibleWidth } from "@earendil-works/pi-tui/dist/utils.js";
import type { AgentEvent, TurnEndEvent } from "../../../../shared/agent/events.ts";
import { isUnfinished } from "../../../../shared/agent/plan.ts";
import { formatDuration } from "../../../../shared/models/clock.ts";
import { AUTO_MODEL } from "../../../../shared/protocol/wire.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { PermissionMode } from "../../../config/settings.ts";
import type { Controls } from "../view.ts";
import { counted, dollars } from "../words.ts";
import { blue, cyan, dim, fit, green, MARGIN, type Paint, plain, red, wrapped, yellow } from "./paint.ts";

export const SPIN_MS = 100;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const BAR_CELLS = 20;
const FEW_TURNS = 5;
const FEW_TOKENS = 20_000;
const MODE_PAINT: Record<PermissionMode, Paint> = { manual: plain, edits: green, auto: red, plan: blue };

/** Whichever of the proxy's limits will stop the user first. */
function whatIsLeft({ turnsLeft, tokensLeft, isProxyFailing }: Controls["tally"], isNarrow: boolean) {
  if (isProxyFailing) return yellow("proxy failing");
  if (tokensLeft !== undefined) {
    const tokens = tokensLeft < 1000 ? tokensLeft : `${Math.floor(tokensLeft / 1000)}K`;
    return (tokensLeft <= FEW_TOKENS ? yellow : dim)(`${tokens}${isNarrow ? "" : " free tokens"} left`);
  }
  if (turnsLeft === undefined) return false;
  return (turnsLeft <= FEW_TURNS ? yellow : dim)(
    `${isNarrow ? turnsLeft : counted(turnsLeft, "free turn")} left`,
  );
}

/** The mode and what has been used, then the model if there is room. */
export function statusLine({ session, tally }: Pick<Controls, "session" | "tally">, width: number): string {
  const { contextShare = tally.turns ? undefined : 0, costUsd } = tally;
  const { plan, jobs } = session;
  const isNarrow = width < 60;
  const parts = [
    MODE_PAINT[session.mode](session.mode),
    isUnfinished(plan) && blue(`${plan.steps.filter(({ done }) => done).length}/${plan.steps.length} steps`),
    jobs.running.length > 0 && cyan(counted(jobs.running.length, "job")),
    contextShare !== undefined && dim(`${Math.round(contextShare * 100)}%${isNarrow ? "" : " context"}`),
    dim(dollars(costUsd)),
    whatIsLeft(tally, isNarrow),
  ];
  const left = MARGIN + parts.filter(Boolean).join(dim(" · "));
  const name = tally.model ?? session.route.model;
  // A proxy's "auto" would read as the permission mode.
  const model = name === AUTO_MODEL ? "" : oneLine(name);
  const gap = width - 1 - visibleWidth(left) - visibleWidth(model);
  return model && gap >= 2 ? left + " ".repeat(gap) + dim(model) : fit(left, width);
}

/** What the running job is doing, and for how long. */
export class Progress {
  #started = Date.now();
  #latest?: AgentEvent;
  #since = 0;

  onEvent(event: AgentEvent): void {
    if (event.type === "notice") return;
    this.#latest = event;
    this.#since = Date.now();
  }

  /** The time that the user takes to answer is not the job's. */
  async pausedFor<Answer>(question: Promise<Answer>): Promise<Answer> {
    const asked = Date.now();
    const answer = await question;
    this.#started += Date.now() - asked;
    return answer;
  }

  render(width: number, now = Date.now()): string[] {
    const event = this.#latest;
    const spinner = `${cyan(SPINNER[Math.floor(now / SPIN_MS) % SPINNER.length] ?? "")} `;
    const line = (text: string) => fit(`${spinner}${text}${dim(" · Esc to stop")}`, width);
    if (event?.type === "wait" && this.#since + event.ms > now) {
      const left = formatDuration(this.#since + event.ms - now);
      return [...wrapped(event.reason, width, yellow), line(`Going on in ${left}`)];
    }
    if (event?.type === "progress" && event.done < event.total) {
      const share = event.done / event.total;
      const filled = Math.floor(share * BAR_CELLS);
      const bar = cyan("━".repeat(filled)) + dim("─".repeat(BAR_CELLS - filled));
      return [...wrapped(event.label, width), line(`${bar} ${Math.floor(share * 100)}%`)];
    }
    const elapsed = formatDuration(now - this.#started);
    if (event?.type === "progress" && event.total === 0)
      return [line(`${oneLine(event.label)} ${dim(`${counted(event.done, "token")} · ${elapsed}`)}`)];
    return [line(`${event?.type === "reasoning_delta" ? "Thinking" : "Working"} ${dim(elapsed)}`)];
  }

  /** The line that closes a turn. */
  summary({ substrate, tokens, model, fell_back_to }: TurnEndEvent): string {
    const standIn = fell_back_to.length > 0 ? [model] : [];
    const used = counted(tokens.input + tokens.output, "token");
    return [substrate, ...standIn, formatDuration(Date.now() - this.#started), used].join(" · ");
  }
}
