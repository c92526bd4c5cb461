import * as phrasing from "./phrasing.ts";
import { BUSINESS, CONCEPTS, EVERYDAY, PARTS, TECHNOLOGIES } from "./subjects.ts";
import { Lexicon, wordsOf } from "./words.ts";

/** What may stand before a question's subject. */
const LEAD_IN = new Lexicon(`
  what, s, how, why, when, who, which, is, are, was, do, did, can, should, would, exactly, actually, i, you, someone, one
  me, it, to, about, of, on, in, by, for, with, so, all, a, an, the, two, some, many, much, and, between, behind, ever
  explain, explaining, describe, define, compare, teach, tell, remind, help, understand, give, make, cause, use, using
  pick, choose, learn, prefer, meant, created, designed, short, quick, brief, simple, different, better, best, worst, good
  bad, ok, okay, safe, special, great, main, key, example, overview, summary, rundown, intro, explanation, difference, pros
  cons, point, purpose, idea, benefit, advantage, drawback, disadvantage, downside, gist, tradeoff, trade, off, basics
  meaning, history, deal, case, complexity, summarize, summarise, walk, through, name, few, common, classic, intuition
  mnemonic, way, remember, three, four, five, seven, really, real, there, came, up, we, curious, know, like, little
`);
/** "The" points at something in the project, unless one of these or a concept follows it. */
const ABSTRACT = new Lexicon(`
  difference, tradeoff, trade off, pros, cons, benefit, advantage, disadvantage, drawback, downside, purpose, point, idea
  concept, basics, history, meaning, syntax, best, same, easiest, simplest, deal, hood, gist, term, word, name, worst case
  time complexity, space complexity
`);
/** Or one of these ends its phrase, as in "the yield keyword". */
const KIND_OF_THING = new Lexicon(
  "language, keyword, operator, protocol, principle, theorem, complexity, notation, statement, mechanism, problem",
);
const MODIFIER = new Lexicon("main, key, basic, real, actual, practical, biggest, three, four, five, seven");
/** After a concept, these say which one of its kind is meant. */
const NARROWS = new Lexicon("for, of, around, in, behind, inside, on");
const ARTICLE = /^an?$/;

/** True only for what is plainly answerable with no tool. `text` is the prompt, normalised. */
export function isGeneralQuestion(text: string, prompt: string): boolean {
  if (phrasing.SMALL_TALK.test(text) || (/\d/.test(text) && phrasing.ARITHMETIC.test(text))) return true;
  const isWorldly = phrasing.ABOUT_THE_WORLD.test(text) || phrasing.WHO_WROTE_A_TITLE.test(prompt);
  const wantsALesson = phrasing.WANTS_A_LESSON.test(text);
  const isLearning = wantsALesson || phrasing.LEARNING.test(text);
  const isQuestion = text.endsWith("?") || / (?:vs\.?|versus) /.test(text) || phrasing.QUESTION.test(text);
  if (!isWorldly && !isLearning && !isQuestion) return false;
  // "Write a haiku" is the one order that needs no tool.
  if (needsTheProject(text, prompt) || phrasing.AN_ORDER.test(isWorldly ? text.slice(1) : text)) return false;

  const sentence = wordsOf(text);
  const isBusiness = BUSINESS.isIn(sentence);
  const mayBeAFeature = isBusiness || PARTS.isIn(sentence);
  if (!mayBeAFeature && (isWorldly || (isQuestion && EVERYDAY.isIn(sentence)))) return true;
  const namesAThing = sentence.some((word, index) => word === "the" && !isGeneralThing(sentence, index + 1));
  if (namesAThing && (mayBeAFeature || !isLearning || !CONCEPTS.isIn(sentence))) return false;
  if (!mayBeAFeature && phrasing.GENERAL_TRUTH.test(text) && namesOnlyKinds(sentence)) return true;
  if (!isBusiness && (wantsALesson || phrasing.ABOUT_A_KIND.test(text))) return true;
  return hasGeneralSubject(text, sentence, isLearning);
}

function needsTheProject(text: string, prompt: string): boolean {
  return (
    phrasing.mentionsCode(prompt) ||
    [phrasing.POINTS_HERE, phrasing.PROJECT_CHORE, phrasing.WHAT_IS_DONE].some((form) => form.test(text))
  );
}

const isKnown = (sentence: string[], index: number) =>
  CONCEPTS.isAt(sentence, index) || TECHNOLOGIES.isAt(sentence, index);

const subjectOf = (sentence: string[]) =>
  sentence.findIndex((_word, index) => isKnown(sentence, index) || !LEAD_IN.isAt(sentence, index));

/** "Can a race condition happen on a single core", or "does Java support multiple inheritance". */
function namesOnlyKinds(sentence: string[]): boolean {
  const subject = subjectOf(sentence);
  if (!isKnown(sentence, subject)) return false;
  return ARTICLE.test(sentence[subject - 1] ?? "") || CONCEPTS.isIn(sentence.slice(subject + 1));
}

function isGeneralThing(sentence: string[], index: number): boolean {
  if (ABSTRACT.isAt(sentence, index)) return true;
  if (CONCEPTS.isAt(sentence, index)) return !isOneInstance(sentence, index);
  if ([0, 1, 2].some((ahead) => KIND_OF_THING.isAt(sentence, index + ahead))) return true;
  const isModifier = MODIFIER.isAt(sentence, index) || TECHNOLOGIES.isAt(sentence, index);
  return isModifier && isGeneralThing(sentence, index + 1);
}

/** "The actor model" is a concept. "The lambda functions" and "the state machine for returns" are this project's. */
function isOneInstance(sentence: string[], index: number): boolean {
  if (PARTS.isAt(sentence, index + 1) && sentence[index + 1]?.endsWith("s")) return true;
  if (BUSINESS.isIn(sentence)) return true;
  const link = [1, 2].map((ahead) => index + ahead).find((at) => NARROWS.isAt(sentence, at));
  if (link === undefined) return false;
  const next = link + 1;
  return (
    !isKnown(sentence, next) && !LEAD_IN.isAt(sentence, next) && !/^(?:plain|one)$/.test(sentence[next] ?? "")
  );
}

/** The subject decides, not any word: "how does login work with JWT" is about the project. */
function hasGeneralSubject(text: string, sentence: string[], isLearning: boolean): boolean {
  const subject = subjectOf(sentence);
  const isGeneralInForm =
    isLearning ||
    (text.startsWith("why ") && CONCEPTS.isAt(sentence, subject)) ||
    phrasing.WEIGHS_IT_UP.test(text) ||
    phrasing.ASKS_WHAT_IT_IS.test(text);
  if (!isGeneralInForm) return false;
  if (isKnown(sentence, subject)) return true;

  const isAKind =
    ARTICLE.test(sentence[subject - 1] ?? "") &&
    ![BUSINESS, PARTS].some((own) => own.isAt(sentence, subject));
  if (isAKind || isLearning || phrasing.HOW_TO.test(text) || phrasing.COMPARES.test(text))
    return sentence.some((_word, index) => isKnown(sentence, index));
  const setting = /\bin (?:an? (\S+)|(\S+?)[?.]?$)/.exec(text)?.slice(1).join("") ?? "";
  return !BUSINESS.isIn(sentence) && TECHNOLOGIES.isIn(wordsOf(setting));
}
