import type { Subtype } from "./guidance.ts";
import { anyOf, words } from "./words.ts";

const MAKE = "(?:make|build|create|design|write|code|develop|generate|start)";

/** The ways to ask for something new. */
export const WANT = `${anyOf(`
  (?:whip|code) up, ${MAKE}, produce, render, draw, paint, sketch, draft, prepare, knock together, put together, throw together, knock up, spin up, come up with
  lay out, set up, give, show, get, do, (?:help me|let'?s|can we) ${MAKE}, (?:i |we )?(?:needs?|wants?|would like|would love)(?: to ${MAKE})?
  (?:i|we)'d (?:really )?(?:like|love)(?: to ${MAKE})?, (?:can|could) i (?:get|have)
`)}(?: me| us)?`;

/** Adjectives that say nothing of what is wanted. */
export const FILLER = `(?:${anyOf(`
  simple, small, little, quick, basic, new, nice, cool, good, great, awesome, beautiful, pretty, modern, fun, amazing, useful, really, random
`)},? )*`;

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
  (?:wedding|concert|recital|funeral|folded|paper) program(?:me)?, letterhead, sheet(?= of (?:\\w+ )+(?:label|ticket|sticker|card)s)
`);
const FOR_PAPER =
  /\b(?:printable|print-ready|on paper|to (?:hand out|stick on|hang (?:up|on|in))|(?:to|can|for) print(?:ing)?(?: out| and|[.,!?]|$)|a[345](?: |$)|letter[- ]size)/;

const SUBTYPES: [Subtype, isWanted: (text: string) => boolean, unless: RegExp][] = [
  [
    "printable",
    (text) => isDocument(text) || FOR_PAPER.test(text),
    words(`
      drop-?down, nav\\w*, context, hamburger, sidebar, settings, cli, terminal, game, ssl, tls, self-signed, localhost, api, stripe
      app, component, fix, export, css, stylesheet, character, function, (?:web ?)?site, landing page, home ?page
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
    newThing(
      "web ?site, (?:micro)?site, landing page, home ?page, web ?page, portfolio, one-pager, storefront, coming soon page",
    ),
    words("scraper, crawler, documentation, docs"),
  ],
];

export function subtypeOf(text: string): Subtype | undefined {
  return SUBTYPES.find(([, isWanted, unless]) => isWanted(text) && !unless.test(text))?.[0];
}
