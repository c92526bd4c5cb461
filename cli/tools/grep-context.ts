// Puts grep's hits in their surroundings, which spares the model the read that would follow.

import { clip } from "../../shared/files/limits.ts";
import { type Definition, definitionAt } from "../../shared/files/outline.ts";
import { readTextBytes, splitLines } from "../../shared/files/text.ts";
import { fits } from "../../shared/models/tokens.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { definitionsOf } from "../workspace/code/definitions.ts";
import type { ToolHost } from "./host.ts";

export interface Hit {
  path: string;
  line: number;
  /** The line as it is in the file. */
  text: string;
  /** As the model sees it: `path:line:text`. */
  shown: string;
}

interface Source {
  /** Redacted. */
  lines: string[];
  definitions: Definition[];
}

/** The lines to show for a hit. */
type Reach = (line: number, within?: Definition) => [first: number, last: number];

const MOST_HITS_NAMED = 40;
const MOST_HITS_IN_CONTEXT = 6;
const MOST_CONTEXT_TOKENS = 700;
const MOST_WHOLE_LINES = 30;
const MOST_LINE_CHARS = 200;
/** Of all the files that are opened for one search. */
const MOST_BYTES = 2_000_000;

const near =
  (reach: number): Reach =>
  (line, within) => [
    Math.max(line - reach, within?.start ?? 1),
    Math.min(line + reach, within?.end ?? Infinity),
  ];
const wholeIfShort: Reach = (line, within) =>
  within && within.end - within.start < MOST_WHOLE_LINES ? [within.start, within.end] : near(5)(line, within);

/** The hits, sorted by file and line, with as much around them as fits. Undefined when nothing more does. */
export async function inContext(hits: Hit[], host: ToolHost, room: number): Promise<string | undefined> {
  if (hits.length === 0 || hits.length > MOST_HITS_NAMED) return undefined;
  const sources = await sourcesOf(hits, host);
  const within = (tokens: number, reach: Reach) => {
    const text = layOut(hits, sources, reach, host.limits.redact);
    return text.length <= host.limits.maxOutputChars && fits(text, tokens) ? text : undefined;
  };
  const tokens = Math.min(room, MOST_CONTEXT_TOKENS);
  const wide =
    hits.length <= MOST_HITS_IN_CONTEXT && (within(tokens, wholeIfShort) ?? within(tokens, near(2)));
  return wide || within(room, near(0));
}

async function sourcesOf(hits: Hit[], { workspace, limits }: ToolHost): Promise<Map<string, Source>> {
  const sources = new Map<string, Source>();
  let left = Math.min(MOST_BYTES, limits.maxFileBytes);
  for (const [path, { line, text }] of new Map(hits.map((hit) => [hit.path, hit]))) {
    const bytes = await readTextBytes(workspace, path, left).catch(() => undefined);
    const whole = new TextDecoder().decode(bytes);
    // ripgrep searched the disk, and an editor may hold other text.
    if (!bytes || splitLines(whole)[line - 1] !== text) continue;
    left -= bytes.length;
    sources.set(path, {
      lines: splitLines(limits.redact(whole)),
      definitions: await definitionsOf(path, whole),
    });
  }
  return sources;
}

function layOut(hits: Hit[], sources: Map<string, Source>, reach: Reach, redact: (text: string) => string) {
  const shown: string[] = [];
  let previous = { path: "", place: "", last: 0 };
  for (const [at, hit] of hits.entries()) {
    const { path, line } = hit;
    const { lines = [], definitions = [] } = sources.get(path) ?? {};
    if (previous.path !== path) previous = { path, place: "", last: 0 };
    const within = definitionAt(definitions, line);
    const [from, to] = reach(line, within);
    const next = hits[at + 1];
    const last = Math.min(to, next?.path === path ? next.line - 1 : to);
    const around = (first: number, last: number) =>
      lines.slice(first - 1, last).map((text, n) => `${first + n}\t${clip(text, MOST_LINE_CHARS)}`);
    const above = around(Math.max(from, previous.last + 1), line - 1);
    const place = within ? `${oneLine(redact(within.name))}, lines ${within.start}-${within.end}` : path;
    // Lines above a hit would otherwise seem to belong to the hit before.
    if (place !== previous.place && (within || (above.length > 0 && at > 0))) shown.push(`[In ${place}:]`);
    shown.push(...above, hit.shown, ...around(line + 1, last));
    previous = { path, place, last };
  }
  return shown.join("\n");
}
