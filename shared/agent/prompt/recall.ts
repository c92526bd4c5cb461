import { type Model, ModelError } from "../../models/model.ts";
import { estimateTokens } from "../../models/tokens.ts";
import type { EventOf, TurnDigest } from "../events.ts";
import { type Scope, sideRequest } from "../scope.ts";
import { shorten } from "./cut.ts";
import { SELECTION_PROMPT } from "./wording.ts";

const MOST_RECALLED = 8;
const MOST_CANDIDATES = 40;
/** A long session's oldest turns stop being ranked, so that a prompt's cost stays flat. */
const MOST_RANKED = 500;
/** Only the start of a prompt or an answer is searched. */
const SEARCHED_CHARS = 2_000;
/** So much of a prompt tells whether its turn is in view already. */
const KNOWN_BY_CHARS = 80;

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

export interface RecallOptions {
  /** Finished turns of the project's other sessions, oldest first. */
  otherSessions?: readonly TurnDigest[];
  /** A cheap model that picks among the candidates when more are found than fit. */
  selector?: Model;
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

function headingOf({ time }: TurnDigest): string {
  return `[${time.slice(0, 10) || "this session"}] User: `;
}

/** Redacted before it is shortened, which could leave half a secret. */
function describe(turn: TurnDigest, tokens: number, { guard }: Scope): string {
  const [prompt, answer, changedFiles] = [
    guard.redact(turn.prompt),
    guard.redact(turn.answer),
    turn.changedFiles,
  ];
  return [
    headingOf(turn) + shorten(prompt, tokens * 0.35),
    `You: ${shorten(answer || "(not finished)", tokens * 0.5)}`,
    ...(changedFiles.length ? [`Changed: ${shorten(changedFiles.join(", "), tokens * 0.15)}`] : []),
  ].join("\n");
}

function candidatesFor(prompt: string, own: TurnDigest[], others: TurnDigest[]): TurnDigest[] {
  if (!LOOKS_BACK.test(prompt.slice(0, SEARCHED_CHARS))) {
    // Unasked, another session's turn must be plainly about the same thing to be worth its tokens.
    const related = termsOf(prompt).length > 1 ? rank(prompt, others, 0.6).slice(0, 2) : [];
    return [...rank(prompt, own, 0.25), ...related.filter((turn) => turn.prompt !== prompt)];
  }
  const matching = rank(prompt, [...others, ...own], 0);
  return matching.length ? matching : [...others, ...own].slice(-MOST_RECALLED).reverse();
}

/** The turns out of view that matter to the newest prompt, as text of at most `room` tokens. */
export async function recall(
  scope: Scope,
  { otherSessions = [], selector }: RecallOptions,
  room: number,
): Promise<Pick<EventOf<"briefing">, "recalled" | "other_sessions">> {
  const { turn, window, earlier } = scope.conversation;
  const prompt = turn?.prompt.text ?? "";
  const inView = window.map(({ briefing }) => briefing?.recalled ?? "").join();
  const unseen = (old: TurnDigest) => !inView.includes(headingOf(old) + old.prompt.slice(0, KNOWN_BY_CHARS));
  const [own, others] = [earlier.slice(-MOST_RANKED).filter(unseen), otherSessions.filter(unseen)];
  const isForeign = (turns: TurnDigest[]) => turns.some((one) => others.includes(one)) || undefined;

  const each = Math.min(room / 3, 800);
  let candidates = candidatesFor(prompt, own, others).slice(0, MOST_CANDIDATES);
  const fitting = () => {
    let left = room;
    return candidates.slice(0, MOST_RECALLED).filter((turn) => {
      left -= estimateTokens(describe(turn, each, scope));
      return left >= 0;
    });
  };

  if (selector && fitting().length < candidates.length) {
    const list = candidates.map((turn, at) => `${at + 1}. ${describe(turn, 200, scope)}`).join("\n\n");
    const text = `${list}\n\nNew request: ${shorten(prompt, 500)}`;
    const request = {
      system: SELECTION_PROMPT,
      text,
      maxOutputTokens: 1_000,
      otherSessions: isForeign(candidates),
    };
    // Selection is a refinement: when it fails, the order by shared words stands.
    const answer = await sideRequest(scope, request, selector).catch((error) => {
      if (!(error instanceof ModelError)) throw error;
    });
    const chosen = (answer?.text.match(/\d+/g) ?? []).flatMap(
      (number) => candidates[Number(number) - 1] ?? [],
    );
    if (chosen.length) candidates = [...new Set(chosen)];
  }

  const chosen = fitting();
  if (chosen.length === 0) return {};
  const body = [...others, ...own].flatMap((turn) =>
    chosen.includes(turn) ? describe(turn, each, scope) : [],
  );
  const today = new Date().toISOString().slice(0, 10);
  const recalled = `<earlier_turns today="${today}" note="background only, already dealt with">\n${body.join("\n\n")}\n</earlier_turns>`;
  return { recalled, other_sessions: isForeign(chosen) };
}
