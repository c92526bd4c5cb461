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
  meaning, history, deal, case, complexity
`);
/** "The" points at something in the project, unless one of these or a concept follows it. */
const ABSTRACT = new Lexicon(`
  difference, tradeoff, trade off, pros, cons, benefit, advantage, disadvantage, drawback, downside, purpose, point, idea
  concept, basics, history, meaning, syntax, best, same, easiest, simplest, deal, hood, gist, term, word
`);
/** Or one of these ends its phrase, as in "the yield keyword". */
const KIND_OF_THING = new Lexicon(
  "language, keyword, operator, protocol, principle, theorem, complexity, notation, statement",
);
const MODIFIER = new Lexicon("main, key, basic, real, actual, practical, biggest");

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
  if (!mayBeAFeature && (isWorldly || EVERYDAY.isIn(sentence))) return true;
  const namesAThing = sentence.some((word, index) => word === "the" && !isGeneralThing(sentence, index + 1));
  if (namesAThing && (mayBeAFeature || !isLearning || !CONCEPTS.isIn(sentence))) return false;
  if (!isBusiness && (wantsALesson || phrasing.ABOUT_A_KIND.test(text))) return true;
  return hasGeneralSubject(text, sentence, isLearning);
}

function needsTheProject(text: string, prompt: string): boolean {
  return (
    phrasing.mentionsCode(prompt) || phrasing.POINTS_HERE.test(text) || phrasing.PROJECT_CHORE.test(text)
  );
}

function isGeneralThing(sentence: string[], index: number): boolean {
  if (ABSTRACT.isAt(sentence, index)) return true;
  // "The actor model" is a concept, and "the lambda functions" are this project's.
  if (CONCEPTS.isAt(sentence, index))
    return !(PARTS.isAt(sentence, index + 1) && sentence[index + 1]?.endsWith("s"));
  if ([0, 1, 2].some((ahead) => KIND_OF_THING.isAt(sentence, index + ahead))) return true;
  const isModifier = MODIFIER.isAt(sentence, index) || TECHNOLOGIES.isAt(sentence, index);
  return isModifier && isGeneralThing(sentence, index + 1);
}

/** The subject decides, not any word: "how does login work with JWT" is about the project. */
function hasGeneralSubject(text: string, sentence: string[], isLearning: boolean): boolean {
  const isKnown = (index: number) => CONCEPTS.isAt(sentence, index) || TECHNOLOGIES.isAt(sentence, index);
  const subject = sentence.findIndex((_word, index) => isKnown(index) || !LEAD_IN.isAt(sentence, index));
  const isGeneralInForm =
    isLearning ||
    (text.startsWith("why ") && CONCEPTS.isAt(sentence, subject)) ||
    phrasing.WEIGHS_IT_UP.test(text) ||
    phrasing.ASKS_WHAT_IT_IS.test(text);
  if (!isGeneralInForm) return false;
  if (isKnown(subject)) return true;

  const isAKind =
    /^an?$/.test(sentence[subject - 1] ?? "") &&
    ![BUSINESS, PARTS].some((own) => own.isAt(sentence, subject));
  if (isAKind || isLearning || phrasing.HOW_TO.test(text) || phrasing.COMPARES.test(text))
    return sentence.some((_word, index) => isKnown(index));
  const setting = /\bin (?:an? (\S+)|(\S+?)[?.]?$)/.exec(text)?.slice(1).join("") ?? "";
  return !BUSINESS.isIn(sentence) && TECHNOLOGIES.isIn(wordsOf(setting));
}
