import { head, shorten } from "../../shared/agent/prompt/cut.ts";
import type { Tool } from "../../shared/agent/tool.ts";
import { fits, toolsTokens } from "../../shared/models/tokens.ts";
import type { Named } from "./extensions.ts";
import type { Offer, Part } from "./offer.ts";
import { rankByWords } from "./ranking.ts";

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
