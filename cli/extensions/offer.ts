import * as z from "zod/mini";
import type { Notify } from "../../shared/agent/events.ts";
import { head, shorten } from "../../shared/agent/prompt/cut.ts";
import type { Tool, ToolOutput } from "../../shared/agent/tool.ts";
import { estimateTokens, fits, toolsTokens } from "../../shared/models/tokens.ts";
import type { Extensions, Named, ToolFilter } from "./extensions.ts";
import { rankByWords } from "./ranking.ts";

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

/** The tokens that each description may keep. Any fewer would not help to choose. */
const DESCRIPTION_SIZES = [160, 100, 60, 40, 25, 15, 10];
const COUNT_NOTE_TOKENS = 10;
const SUGGESTIONS = 8;

/** Offers `tool` with as full a list of `items` as fits: with descriptions, their starts, or names alone. */
export function listingPart(tool: Tool, items: readonly Named[], plural: string): Part {
  const offer = (list: string, shortfall?: string): Offer => ({
    tools: [{ ...tool, description: `${tool.description}\n${list}` }],
    notice: shortfall && `${items.length} ${plural} do not fit in a request, so the model sees ${shortfall}.`,
  });
  return (tokens, allows) => {
    if (!allows(tool.name)) return {};
    const room = tokens - toolsTokens([tool]);
    // A tool is counted as JSON, in which quotes and line breaks cost more.
    const fitsRoom = (list: string) => fits(JSON.stringify(list), room);
    if (fitsRoom(describe(items))) return offer(describe(items));
    for (const size of items.length * 10 <= room ? DESCRIPTION_SIZES : []) {
      const list = describe(items.map((item) => ({ ...item, description: shorten(item.description, size) })));
      if (fitsRoom(list)) return offer(list, "shortened descriptions");
    }
    const searchable = `Give keywords in place of a name to search all ${items.length}.\n`;
    const names = head(
      searchable + items.map(({ name }) => `${name} `).join(""),
      Math.max(0, room - COUNT_NOTE_TOKENS),
    )
      .slice(searchable.length)
      .split(" ")
      .slice(0, -1);
    return offer(searchable + names.join(" "), "only the names that fit, and can search them all");
  };
}

/** The answer to a name that is none of `items`: the nearest ones, in full. */
export async function suggest(items: readonly Named[], words: string): Promise<string> {
  const nearest = await rankByWords(items, words);
  if (nearest.length > 0)
    return `Call again with one of these names:\n${describe(nearest.slice(0, SUGGESTIONS))}`;
  return `Nothing matches. The names are: ${items.map(({ name }) => name).join(", ")}`;
}

function describe(items: readonly Named[]): string {
  return items.map(({ name, description }) => `${name}: ${description}`).join("\n");
}

/** Longer lines are folded, or the end of one that does not fit a result could never be reached. */
const LONG_LINE = /^.{1001,}/gm;

export const offsetSchema = z.optional(z.int().check(z.nonnegative()));

export function foldLongLines(text: string): string {
  return text.replace(LONG_LINE, (line) => line.match(/.{1,1000}/gu)?.join("\n") ?? line);
}

/** A text from line `offset` on. When the pipeline cuts it, the model is told how to call `tool` for the rest. */
export function linesFrom(text: string, offset: number | undefined, tool: string): ToolOutput {
  const lines = foldLongLines(text).split("\n");
  const first = offset || 1;
  if (first > lines.length) throw new Error(`It has only ${lines.length} lines.`);
  return {
    text: lines.slice(first - 1).join("\n"),
    howToGetRest: (linesKept) => `Call ${tool} again with offset ${first + Math.max(1, linesKept)}.`,
  };
}
