import { anyOf, Lexicon, wordsOf } from "./words.ts";

const ANYTHING = "What would you like to build, and who is it for?";
const QUESTIONS: [kinds: Lexicon, question: string][] = [
  [
    new Lexicon("website, site, webpage, page, homepage, blog, portfolio, store, shop, portal"),
    "What is the site for, and what should a visitor be able to do there?",
  ],
  [new Lexicon("game"), "What kind of game, and should it run in a browser or a terminal?"],
  [
    new Lexicon("dashboard, chart, graph, report"),
    "What data should it show, and where does that data come from?",
  ],
  [new Lexicon("api, backend, server, database"), "What should it store or serve, and in which language?"],
  [
    new Lexicon(`
      app, application, program, tool, utility, script, automation, bot, chatbot, cli, project, software, saas, extension
      plugin, library, platform, system, service, code, thing
    `),
    "What should it do, and where should it run (browser, phone, terminal)?",
  ],
  [new Lexicon("something, anything, stuff, startup, business, product, prototype, mvp"), ANYTHING],
];

const WANTING = new Lexicon(`
  make, made, build, building, built, create, design, write, code, develop, generate, produce, prepare, draft, whip, put, throw
  knock, spin, come, set, start, launch, launching, give, need, want, like, love, have, get, idea, do me
`);

/** Words that leave a request as vague as it was. Any other word is a detail to start from. */
const SAYS_NOTHING = new Lexicon(`
  a, an, some, one, kind, sort, of, i, we, me, us, you, it, that, s, d, m, ve, ll, my, our, to, for, with, and, or, about, up, out
  off, from, can, could, would, will, do, is, be, been, let, help, just, really, very, please, maybe, together, scratch, go, ahead
  simple, small, little, tiny, quick, quickly, fast, basic, new, brand, nice, cool, good, great, awesome, beautiful, pretty, modern
  fun, amazing, useful, random, interesting, impressive, professional, sleek, fancy, neat, decent, proper, whole, entire, complete
  full, stack, next, big, web, mobile, desktop, phone, iphone, android, ios, browser, chrome, online, video, landing, home, rest
  side, personal, ai, using, asap, today, tonight, weekend, work, school, class, friend, mine, boss, client, company, team, people
  money, rich, viral, use, sell, show, manage, thinking, whatever, surprise, don't, care, know, what, sure, not, yet, looks, idk
`);

/** "A site" is a new one, and "my site" is here already. */
const A_NEW_ONE = /\b(?:an?|some|something|anything|stuff|new)\b/;
const ABOUT_WHAT_EXISTS = new RegExp(
  anyOf(`
    ^(?:show|get|use|do(?! me)|is|what|start(?! a new)|have|know)\\b, ^(?:can|could|would|will) (?:it|that)\\b, \\bwe have\\b
    \\b(?:make|for|of|about|with|from|to|show) (?:it|that) ?(?:an? |\\W*$)(?<!make it\\W*), \\bknow (?:about|what)\\b
    \\b(?:my|our) (?!business|company|startup|idea|team|boss|client|friend|school|class|portfolio)
  `),
);

const questionAbout = (word: string) => QUESTIONS.find(([kinds]) => kinds.has(word))?.[1];

/** The one question to ask, when a request names a kind of thing and nothing about it. */
export function questionFor(text: string): string | undefined {
  if (!A_NEW_ONE.test(text) || ABOUT_WHAT_EXISTS.test(text) || /[^a-z\s',.!?-]/.test(text)) return undefined;
  const sentence = wordsOf(text);
  const isEmpty = (word: string) => questionAbout(word) || SAYS_NOTHING.has(word) || WANTING.has(word);
  if (!sentence.every(isEmpty) || !(WANTING.isIn(sentence) || /^(?:an?|new) /.test(text))) return undefined;
  const after = sentence.findIndex((word) => A_NEW_ONE.test(word));
  const questions = new Set(sentence.slice(after).flatMap((word) => questionAbout(word) ?? []));
  const [question] = questions;
  questions.delete(ANYTHING);
  // Two kinds explain each other: "a script to start a server".
  return questions.size > 1 ? undefined : question;
}
