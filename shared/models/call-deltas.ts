// Joins streamed pieces into tool calls. Servers omit, blank, repeat and reuse every field that should tell calls apart.

import { type Json, type JsonObject, tryParseJson } from "../json.ts";
import { callId } from "./adapter.ts";
import type { ToolCall } from "./model.ts";

export interface CallDelta {
  index?: number | null;
  id?: string | null;
  function?: { name?: string | null; arguments?: string | JsonObject | null } | null;
  /** Gemini's signature, which must be sent back. */
  extra_content?: Json;
}

interface OpenCall extends ToolCall {
  index?: number;
  extra?: Json;
  /** Began as a mere repeat of the call before, so it counts only if arguments follow. */
  echo?: boolean;
}

export class CallDeltas {
  readonly #calls: OpenCall[] = [];

  add(delta: CallDelta): void {
    const index = typeof delta.index === "number" && delta.index >= 0 ? delta.index : undefined;
    const id = delta.id ?? "";
    const name = delta.function?.name ?? "";
    const piece = delta.function?.arguments ?? "";
    const call = this.#callFor(index, id, name);
    call.id ||= id;
    call.name ||= name;
    call.extra ??= delta.extra_content;
    call.arguments += typeof piece === "string" ? piece : JSON.stringify(piece);
  }

  /** Each call has an id of its own. `extras` is in the same order. */
  finish(): { calls: ToolCall[]; extras: Json[] } {
    const real = this.#calls.filter((call) => (call.name && !call.echo) || call.arguments.trim());
    const used = new Set([""]);
    const calls = real.map((call) => {
      const id = used.has(call.id) ? callId() : call.id;
      used.add(id);
      return { id, name: call.name, arguments: call.arguments || "{}" };
    });
    return { calls, extras: real.map((call) => call.extra ?? null) };
  }

  #callFor(index: number | undefined, id: string, name: string): OpenCall {
    const atIndex = (call: OpenCall) => index === undefined || call.index === index;
    const withId = (call: OpenCall) => id !== "" && call.id === id;
    const known =
      this.#calls.findLast((call) => withId(call) && atIndex(call)) ??
      (name ? undefined : this.#calls.findLast(withId)) ??
      this.#calls.findLast(atIndex) ??
      (name || id ? undefined : this.#calls.at(-1));
    if (!known) return this.#open({ index });
    if (!name || !known.name) return known;
    if (name !== known.name || (id && known.id && id !== known.id)) return this.#open({ index });
    return isWhole(known.arguments) ? this.#open({ index, echo: true }) : known;
  }

  #open(fields: Partial<OpenCall>): OpenCall {
    const call = { id: "", name: "", arguments: "", ...fields };
    this.#calls.push(call);
    return call;
  }
}

function isWhole(text: string): boolean {
  return text.trimEnd().endsWith("}") && tryParseJson(text) !== undefined;
}
