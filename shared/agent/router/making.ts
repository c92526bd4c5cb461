import type { Subtype } from "./guidance.ts";
import { anyOf, words } from "./words.ts";

const MAKE = "(?:make|build|create|design|write|code|develop|generate|start)";

/** The ways to ask for something new. */
export const WANT = `${anyOf(`
  ${MAKE}, produce, render, draw, paint, sketch, draft, prepare, whip up, put together, throw together, knock up, spin up, come up with
  lay out, give, show, get, do, (?:help me|let'?s|can we) ${MAKE}, (?:i |we )?(?:needs?|wants?|would like|would love)(?: to ${MAKE})?
  (?:i|we)'d (?:like|love)(?: to ${MAKE})?, (?:can|could) i (?:get|have)
`)}(?: me| us)?`;

/** Adjectives that say nothing of what is wanted. */
export const FILLER = `(?:${anyOf(`
  simple, small, little, quick, basic, new, nice, cool, good, great, awesome, beautiful, pretty, modern, fun, amazing, useful, really, random
`)},? )*`;

const QUESTIONS: [kind: string, question: string][] = [
  [
    "web ?site, site, web ?page, page, landing page, home ?page, blog, portfolio, (?:online )?(?:store|shop)",
    "What is the site for, and what should a visitor be able to do there?",
  ],
  ["(?:video )?game", "What kind of game, and should it run in a browser or a terminal?"],
  ["dashboard, chart, graph, report", "What data should it show, and where does that data come from?"],
  ["api, rest api, backend, server, database", "What should it store or serve, and in which language?"],
  [
    "(?:(?:web|mobile|desktop) )?(?:app|application), program, tool, script, bot, chatbot, cli, (?:side )?project, software, saas, (?:browser |chrome )?extension, plugin, platform, system, code, (?:web )?thing",
    "What should it do, and where should it run (browser, phone, terminal)?",
  ],
  [
    "something, anything, stuff, startup, product, prototype, mvp",
    "What would you like to build, and who is it for?",
  ],
];

const VAGUE_REQUEST = new RegExp(
  `^(?:${WANT} (?:an? |some (?:kind of |sort of )?)?|an? |new |i have an idea for an? )${FILLER}([a-z ]{1,24}?)` +
    `(?: (?:cool|nice|fun|useful|interesting|awesome))?(?: for (?:me|us|fun|work|(?:my|our) (?:business|company|startup|idea|team)))?` +
    `(?: from scratch| of some (?:kind|sort))?(?:[,.] (?:can you )?${MAKE} it)?[.!?]*$`,
);

/** The one question to ask, when a request names a kind of thing and nothing about it. */
export function questionFor(text: string): string | undefined {
  const thing = /^(?:show|get|start)\b/.test(text) ? undefined : VAGUE_REQUEST.exec(text)?.[1];
  return thing && QUESTIONS.find(([kind]) => new RegExp(`^${anyOf(kind)}$`).test(thing))?.[1];
}

const WORK =
  "(?:add|fix|update|change|remove|delete|move|test|deploy|check|open|read|find|scrape|why|what|which|where|how)";

/** A request for a new thing whose name ends its phrase: a "menu for a food truck", but not a "menu component". */
function newThing(names: string): (text: string) => boolean {
  const name = `${anyOf(names)}s?`;
  const adjectives = "(?:(?!(?:for|to|that|of|in|on|from|which|the|this|it|is|are) )[\\w'&-]+,? )";
  const link = " (?:for|of|with|about|that|to|from|showing|comparing|in|on|using|by|i can|q(?=:))\\b";
  const asked = `(?:\\b${WANT} (?!my |our )|^an? | (?:as|into) an? )${adjectives}{0,6}?${name}(?=[.,:;!?]|$|${link})`;
  const bare = `^(?!${WORK} )${adjectives}{0,4}?${name}(?= (?:for|of|with|showing|comparing)\\b|:)`;
  const isNamed = new RegExp(name);
  return (text) => isNamed.test(text) && new RegExp(`${asked}|${bare}`).test(text);
}

const isChart = newThing("chart, graph, plot, dashboard, visuali[sz]ation, histogram, heatmap, scatterplot");
const isDocument = newThing(`
  menu, flyer, flier, leaflet, pamphlet, brochure, poster, invoice, r[eé]sum[eé], cv, certificate, invitation, (?:price|wine) list
  worksheet, (?:business|recipe|place|greeting|bingo) card, handout, itinerary, (?:meal|weekly|daily) planner, (?:sign-?up|sign-?in|cheat) sheet, name tag, voucher
  (?:wedding|concert|recital|funeral) program(?:me)?, letterhead
`);
const FOR_PAPER =
  /\b(?:printable|print-ready|on paper|to (?:hand out|stick on|hang (?:up|on|in))|(?:to|can|for) print(?:ing)?(?: out| and|[.,!?]|$)|a[345](?: |$)|letter[- ]size)/;

const SUBTYPES: [Subtype, isWanted: (text: string) => boolean, unless: RegExp][] = [
  [
    "printable",
    (text) => isDocument(text) || FOR_PAPER.test(text),
    words(`
      drop-?down, nav\\w*, context, hamburger, sidebar, settings, cli, terminal, game, ssl, tls, self-signed, localhost, api, stripe
      app, component, fix, css, stylesheet, character, function, (?:web ?)?site, landing page, home ?page
    `),
  ],
  [
    "data_view",
    (text) => isChart(text) || /^(?:chart|plot|graph|visuali[sz]e) /.test(text),
    words(
      "helm, (?:dependency|call|flow|org|directed) (?:graph|chart), matplotlib, python, d3, chart\\.js, plotly, grafana, mermaid, ascii, terminal",
    ),
  ],
  [
    "website",
    newThing("web ?site, (?:micro)?site, landing page, home ?page, web ?page, portfolio, one-pager"),
    words("scraper, crawler, documentation, docs"),
  ],
];

export function subtypeOf(text: string): Subtype | undefined {
  return SUBTYPES.find(([, isWanted, unless]) => isWanted(text) && !unless.test(text))?.[0];
}
