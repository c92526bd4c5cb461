import type { Subtype } from "./guidance.ts";
import { anyOf, TECHNOLOGIES, words } from "./words.ts";

const WANT = `${anyOf(`
  make, create, build, generate, design, write, produce, render, develop, code, draw, paint, sketch, whip up, put together
  give, show, get, help me (?:make|build|create|design), i (?:need|want|would like)(?: to (?:make|build|create))?, i'd like
  let's (?:make|build|create)
`)}(?: me| us)?`;

const PICTURE = anyOf(`
  image, picture, pic, photo, photograph, logo, icon, illustration, drawing, painting, sketch, portrait, wallpaper, avatar
  artwork, art, cartoon, sticker, mascot, emblem, watercolou?r
`);
/** The picture word must end its phrase: an "image loader" is no picture. */
const PICTURE_REQUEST = new RegExp(
  `^(?:${WANT} (?:an? |some |one )?|an? )((?:[\\w'-]+,? ){0,5}?)${PICTURE}s?(?:[.!?]*$|[:,] (.+)| (?:of|for|with|showing|depicting|featuring|in|that (?:shows|says|looks)|where) (.+))`,
);
const DRAW_REQUEST = /^(?:draw|paint|sketch)(?: me)? (?:an?|some|two|three) \w/;
const NOT_A_PICTURE = words(`
  svg, css, html, canvas, ascii, mermaid, diagram, chart, graph, flowchart, component, function, script, code, class, endpoint
  docker\\w*, container, kubernetes, registry, base image, disk, iso, vm, ami, favicon, button, navbar, header, footer, border
  repo, repository, codebase, project, readme, file, folder, database, schema, architecture, upload\\w*, using, matplotlib
  this, these, it, each, every, (?:the|our|my) (?:\\w+ )?(?:app|site|website|page|service|server|api|backend|frontend|build), production, deploy\\w*
`);
const NOT_A_STYLE = words(
  `${TECHNOLOGIES}, the, my, our, to, for, that, which, of, with, and, all, alpine, ubuntu, debian, base, test, responsive`,
);
const FILLER = `(?:${anyOf(`
  simple, small, little, quick, basic, new, nice, cool, good, great, awesome, beautiful, pretty, modern, fun, amazing, useful, really, random
`)},? )*`;
const ONLY_FILLER = new RegExp(`^${FILLER}$`);

/** `vague` is a picture of nothing in particular. */
export function pictureRequest(text: string): "concrete" | "vague" | undefined {
  if (NOT_A_PICTURE.test(text)) return undefined;
  const match = PICTURE_REQUEST.exec(text);
  if (!match) return DRAW_REQUEST.test(text) ? "concrete" : undefined;
  const [, style = "", afterColon, subject = afterColon] = match;
  if (NOT_A_STYLE.test(style) || text.startsWith("build")) return undefined;
  return (subject && subject !== "me") || !ONLY_FILLER.test(style) ? "concrete" : "vague";
}

export const PICTURE_QUESTION = "What should the picture show, and in what style?";

const QUESTIONS: [kind: string, question: string][] = [
  [
    "web ?site, site, web ?page, page, landing page, home ?page, blog, portfolio, (?:online )?(?:store|shop)",
    "What is the site for, and what should a visitor be able to do there?",
  ],
  ["(?:video )?game", "What kind of game, and should it run in a browser or a terminal?"],
  ["dashboard, chart, graph, report", "What data should it show, and where does that data come from?"],
  ["api, rest api, backend, server, database", "What should it store or serve, and in which language?"],
  [
    "(?:(?:web|mobile|desktop) )?(?:app|application), program, tool, script, bot, chatbot, cli, project, software, saas, extension, plugin, thing",
    "What should it do, and where should it run (browser, phone, terminal)?",
  ],
  ["something, anything, stuff", "What would you like to build, and who is it for?"],
];

const VAGUE_REQUEST = new RegExp(
  `^${WANT} (?:an? |some )?${FILLER}([a-z ]{1,24}?)(?: (?:cool|nice|fun|useful))?(?: for me)?[.!?]*$`,
);

/** The one question to ask, when a request names a kind of thing and nothing about it. */
export function questionFor(text: string): string | undefined {
  const thing = /^(?:show|get)\b/.test(text) ? undefined : VAGUE_REQUEST.exec(text)?.[1];
  return thing && QUESTIONS.find(([kind]) => new RegExp(`^${anyOf(kind)}$`).test(thing))?.[1];
}

/** A request for a new thing whose name ends its phrase: a "menu for a food truck", but not a "menu component". */
function newThing(names: string): RegExp {
  const end = "(?=[.,:;!?]|$| (?:for|of|with|about|that|to|from|showing|comparing|in|on|using|by|q:))";
  return new RegExp(
    `^(?:${WANT} (?!the |this |it )|an? )(?:(?!(?:for|to|that|of|in|which) )[\\w'&-]+,? ){0,6}?${anyOf(names)}s?${end}`,
  );
}

const SUBTYPES: [Subtype, wanted: RegExp, unless: RegExp][] = [
  [
    "data_view",
    new RegExp(
      `${newThing("chart, graph, plot, dashboard, visuali[sz]ation, histogram").source}|^(?:chart|plot|graph|visuali[sz]e) `,
    ),
    words(
      "helm, (?:dependency|call|flow|org|directed) (?:graph|chart), matplotlib, python, d3, chart\\.js, plotly, grafana, mermaid, ascii, terminal",
    ),
  ],
  [
    "website",
    newThing("web ?site, site, landing page, home ?page, web ?page, portfolio"),
    words("scraper, crawler, documentation, docs"),
  ],
  [
    "printable",
    new RegExp(
      `${newThing("menu, flyer, flier, brochure, poster, invoice, r[eé]sum[eé], cv, certificate, invitation, price list, worksheet, business card, handout, itinerary").source}|^${WANT} an? printable `,
    ),
    words(
      "drop-?down, nav\\w*, context, hamburger, sidebar, settings, cli, terminal, game, ssl, tls, self-signed, localhost, api, stripe, app, component",
    ),
  ],
];

export function subtypeOf(text: string): Subtype | undefined {
  return SUBTYPES.find(([, wanted, unless]) => wanted.test(text) && !unless.test(text))?.[0];
}
