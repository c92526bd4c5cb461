import { estimateTokens } from "../../models/tokens.ts";
import type { TurnDigest } from "../events.ts";
import { shorten } from "./cut.ts";

const ALWAYS_RECENT = 2;
const MOST_RECALLED = 8;
const MOST_CANDIDATES = 40;
/** A long session's oldest turns stop being ranked, so that a prompt's cost stays flat. */
const MOST_RANKED = 500;
/** Only the start of a prompt or an answer is searched. */
const SEARCHED_CHARS = 2_000;

/** Words that say nothing of a turn's subject. */
const FILLER = new Set(
  `about add after again ago all and any are before but can chang code could decid did discuss doe don earlier fil fix for
   from get had has hav her how into its just last let lik mak mor need new not now one our out pleas previou previously
   remember remind run said say session should show som talk tell than that the their them then ther thes they thi thing
   tim today use used want was week wer what when wher which who why will with work would yesterday you your`.split(
    /\s+/,
  ),
);

const LOOKS_BACK =
  /\b(yesterday|earlier|previous(ly)?|last (time|week|night|session)|ago|remind me|remember|(did|have|had|were) (we|you)|we (decided?|agreed?|discussed|chose|said|did))\b/i;

export interface RecallSources {
  /** This session's turns that have left the window, oldest first. */
  own: readonly TurnDigest[];
  /** Turns of the project's other sessions, oldest first. */
  others: readonly TurnDigest[];
  /** Asks a model which of the numbered candidates matter. */
  choose?(question: string): Promise<string>;
}

function stem(word: string): string {
  return word.length > 3 ? word.replace(/(ing|ed|es|e|s)$/, "") : word;
}

/** Words, and pairs of characters for the scripts that put no spaces between words. */
function termsOf(text: string): string[] {
  const start = text.slice(0, SEARCHED_CHARS).toLowerCase();
  const words = (start.match(/[a-z\d\u00c0-\u1fff]{3,}/g) ?? [])
    .map(stem)
    .filter((word) => !FILLER.has(word));
  const pairs = Array.from(start.matchAll(/(?=([\u3040-\ud7af]{2}))/g), ([, pair = ""]) => pair);
  return [...new Set([...words, ...pairs])];
}

/**
 * Turns that share the prompt's rarer terms, best first, newer ones ahead. A prompt has few terms, so
 * looking each one up costs far less than building an index would.
 */
function rank(prompt: string, turns: readonly TurnDigest[], leastShare: number): TurnDigest[] {
  const terms = termsOf(prompt).slice(0, 32);
  if (terms.length === 0) return [];
  const texts = turns.map(({ prompt, answer, changedFiles }) =>
    [prompt.slice(0, SEARCHED_CHARS), answer.slice(0, SEARCHED_CHARS), ...changedFiles]
      .join(" ")
      .toLowerCase(),
  );
  const weighted = terms.map((term) => {
    const holders = texts.map((text) => text.includes(term));
    return { holders, weight: Math.log(1 + turns.length / (1 + holders.filter(Boolean).length)) };
  });
  return turns
    .map((turn, at) => {
      const shared = weighted.filter(({ holders }) => holders[at]);
      const relevance = shared.reduce((sum, { weight }) => sum + weight, 0);
      return { turn, shared: shared.length, score: relevance * (1 + at / turns.length / 4) };
    })
    .filter(({ shared }) => shared >= Math.max(1, terms.length * leastShare))
    .sort((a, b) => b.score - a.score)
    .map(({ turn }) => turn);
}

function describe({ time, prompt, answer, changedFiles }: TurnDigest, tokens: number): string {
  return [
    `[${time.slice(0, 10) || "this session"}] User: ${shorten(prompt, tokens * 0.35)}`,
    `You: ${shorten(answer, tokens * 0.5)}`,
    ...(changedFiles.length ? [`Changed: ${shorten(changedFiles.join(", "), tokens * 0.15)}`] : []),
  ].join("\n");
}

function candidatesFor(prompt: string, { own, others }: RecallSources): TurnDigest[] {
  const ownTurns = own.slice(-MOST_RANKED);
  const recent = ownTurns.slice(-ALWAYS_RECENT).reverse();
  if (!LOOKS_BACK.test(prompt.slice(0, SEARCHED_CHARS))) {
    // Unasked, another session's turn must be plainly about the same thing to be worth its tokens.
    const related = termsOf(prompt).length > 1 ? rank(prompt, others, 0.6).slice(0, 2) : [];
    return [...recent, ...rank(prompt, ownTurns, 0.25), ...related.filter((turn) => turn.prompt !== prompt)];
  }
  const matching = rank(prompt, [...others, ...ownTurns], 0);
  return [...recent, ...(matching.length ? matching : others.slice(-MOST_RECALLED).reverse())];
}

/** The earlier turns that matter to `prompt`, as text of at most `room` tokens. */
export async function recall(
  prompt: string,
  sources: RecallSources,
  room: number,
): Promise<{ text: string; turns: TurnDigest[] }> {
  const each = Math.min(room / 3, 800);
  let candidates = [...new Set(candidatesFor(prompt, sources))].slice(0, MOST_CANDIDATES);

  const fitting = () => {
    let left = room;
    return candidates.slice(0, MOST_RECALLED).filter((turn) => {
      left -= estimateTokens(describe(turn, each));
      return left >= 0;
    });
  };

  if (sources.choose && fitting().length < candidates.length) {
    const list = candidates.map((turn, at) => `${at + 1}. ${describe(turn, 200)}`).join("\n\n");
    const answer = await sources.choose(`${list}\n\nNew request: ${shorten(prompt, 500)}`);
    const chosen = (answer.match(/\d+/g) ?? []).flatMap((number) => candidates[Number(number) - 1] ?? []);
    if (chosen.length) candidates = [...new Set([...sources.own.slice(-1), ...chosen])];
  }

  const chosen = new Set(fitting());
  const turns = [...sources.others, ...sources.own].filter((turn) => chosen.has(turn));
  const body = turns.map((turn) => describe(turn, each)).join("\n\n");
  const today = new Date().toISOString().slice(0, 10);
  return {
    turns,
    text:
      body &&
      `<earlier_turns today="${today}" note="background only, already dealt with">\n${body}\n</earlier_turns>`,
  };
}
