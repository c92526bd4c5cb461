import type { Notify } from "../../shared/agent/events.ts";
import type { Tool } from "../../shared/agent/tool.ts";
import { estimateTokens, toolsTokens } from "../../shared/models/tokens.ts";
import type { Extensions, ToolFilter } from "./extensions.ts";

/** Of a request's budget, all extensions together take at most this much. */
const SHARE = 0.25;
/** Of the room that is left, a part takes at most this much while later parts still want some. */
const FIRST_CLAIM = 0.7;

export interface Offer {
  instructions?: string;
  tools?: Tool[];
  /** Tells the user what did not fit. */
  notice?: string;
}

/** One kind of extension: the most that it can show in `tokens`, or else its smallest form. */
export type Part = (tokens: number, allows: ToolFilter) => Offer;

const EVERY_TOOL: ToolFilter = () => true;

/** `Extensions.offer` for these parts, the most important first. Each notice is given once. */
export function offerer(parts: readonly Part[], notify: Notify): Extensions["offer"] {
  const told = new Set<string>();
  let last: { budget: number; allows: ToolFilter; result: ReturnType<Extensions["offer"]> } | undefined;
  return (budget, allows = EVERY_TOOL) => {
    if (last?.budget === budget && last.allows === allows) return last.result;
    const offers = shareRoom(parts, Math.floor(budget * SHARE), allows);
    for (const { notice } of offers) {
      if (!notice || told.has(notice)) continue;
      told.add(notice);
      notify("warning", notice);
    }
    const result = {
      instructions: offers.flatMap(({ instructions }) => instructions || []).join("\n\n"),
      tools: offers.flatMap(({ tools = [] }) => tools),
    };
    last = { budget, allows, result };
    return result;
  };
}

function sizeOf({ instructions = "", tools = [] }: Offer): number {
  return estimateTokens(instructions) + toolsTokens(tools);
}

function shareRoom(parts: readonly Part[], room: number, allows: ToolFilter): Offer[] {
  const fullest = parts.map((part) => part(room, allows));
  if (fullest.reduce((sum, offer) => sum + sizeOf(offer), 0) <= room) return fullest;
  const claims = parts.map((part, index) => {
    const most = sizeOf(fullest[index] ?? {});
    const least = Math.min(most, sizeOf(part(0, allows)));
    return { part, least, extra: most - least };
  });
  let spare = claims.reduce((left, { least }) => left - least, room);
  let stillWanted = claims.reduce((sum, { extra }) => sum + extra, 0);
  return claims.map(({ part, least, extra }) => {
    stillWanted -= extra;
    const offer = part(least + Math.max(0, spare - stillWanted, spare * FIRST_CLAIM), allows);
    spare -= sizeOf(offer) - least;
    return offer;
  });
}
