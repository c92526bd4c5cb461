// How people word each kind of request. A rule that takes a prompt away from the agent must account for all of it.
// A long pattern takes milliseconds to compile, so each is tried only after a word that it cannot match without.
import type { PageKind } from "./guidance.ts";

/** Alternatives for a pattern, from a list with commas or line breaks between them. */
const anyOf = (list: string) =>
  `(?:${list
    .trim()
    .split(/\s*[,\n]\s*/)
    .join("|")})`;
const matches = (pattern: string, text: string) => new RegExp(pattern).test(text);

const DISMISSAL =
  /^(?:(?:oh|no|actually),? )*(?:never ?mind|nvm|forget (?:about )?(?:it|that)|cancel|scratch that)\b\W*/;
const COURTESY = /^(?:(?:hey|hi|ok|okay|so|now|please|(?:can|could|would) you),? )+|,? (?:please|thanks)$/g;

/** Lower case, without courtesies or closing marks. The other functions here read this form. */
export function plainForm(prompt: string): { text: string; dismisses: boolean } {
  const lower = prompt.toLowerCase().replaceAll("’", "'").replace(/\s+/g, " ").trim();
  const rest = lower.replace(DISMISSAL, "");
  return { text: rest.replace(/[ .!?]+$/, "").replace(COURTESY, ""), dismisses: rest !== lower };
}

const WANT = `${anyOf(`
  (?:(?:help me|let's|(?:i|we) (?:want|need)(?: you)? to) )?(?:make|build|create|design|generate|write|draw|paint|render)
  produce, sketch, give, (?:i |we )?(?:need|want), (?:i|we)(?:'d| would) (?:like|love)
`)}(?: me| us)?`;
/** A word that may describe a new thing. The others point at something that exists, or end the phrase. */
const ADJECTIVE = "(?:(?!(?:the|my|our|this|that|it|all|of|for|to|in|on|with|from) )[a-z\\d'-]+,? )";
const FILLER = "(?:(?:simple|small|little|quick|basic|new|nice|cool|good|fun|beautiful|modern|mobile|web) )*";
const LINK = "(?:of|for|with|about|from|showing|in|that|to)";

const CODE = /[`@/\\_(<]|\w\.[a-z]|--/;
const SOFTWARE = `\\b${anyOf(`
  this, these, here, repo, repository, project, code, codebase, readme, file, folder, test, script, function, component
  page, site, website, app, header, button, favicon, svg, css, html, canvas, ascii, diagram, chart, graph, flowchart
  border, docker, container, base, alpine, disk, api, database, schema, user, tenant, account, order, session, job, workspace
`)}s?\\b`;
const isAboutSoftware = (text: string) => CODE.test(text) || matches(SOFTWARE, text);

const SAME_EVERYWHERE = `${anyOf(`
  javascript, typescript, python, java, rust, go, c, c\\+\\+, c#, ruby, php, swift, kotlin, haskell, sql, git, react
  tcp, udp, https?, dns, recursion, closure, monad, polymorphism, inheritance, big o(?: notation)?, garbage collection
`)}s?`;
const A_KIND = `(?:an? ${ADJECTIVE}?[a-z-]+|${SAME_EVERYWHERE})`;
const SMALL_TALK = anyOf(`
  (?:hi|hello|hey|howdy)(?: there)?, good (?:morning|afternoon|evening), thanks, thank you, how are you
  (?:who|what) are you, what model are you, tell me a joke
`);

/** Small talk, a sum, or a question about a kind of thing: "a state machine", where "the state machine" is the project's. */
export function isGeneralQuestion(text: string): boolean {
  if (!/^(?:h[eio]|good|thank|wh|tell|explain|define|(?:the )?difference|[(\d])/.test(text)) return false;
  const forms = [
    SMALL_TALK,
    "(?:what(?:'s| is) )?\\(?\\d[\\d .()]*[-+*/^x][\\d .()+*/^x-]+",
    "what(?:'s| is) the (?:capital|population) of [a-z ]+|who (?:invented|discovered) [a-z ]+",
    `(?:what(?:'s| is| are)|explain|define) ${A_KIND}(?: in ${SAME_EVERYWHERE})?`,
    `how do(?:es)? ${A_KIND} work(?: in ${SAME_EVERYWHERE})?`,
    `(?:what(?:'s| is) |explain )?(?:the )?difference between ${A_KIND} and ${A_KIND}`,
  ];
  return matches(`^(?:${forms.join("|")})$`, text) && !matches(SOFTWARE, text);
}

export const PICTURE_QUESTION = "What should the picture show, and in what style?";
const PICTURE = `${anyOf(`
  image, picture, pic, photo, photograph, logo, icon, illustration, drawing, painting, portrait, wallpaper, cartoon, sticker
  sketch, art, artwork, render, mascot, avatar, sprite, emoji, watercolou?r
`)}s?`;

/** The picture word must end its phrase, since an "image loader" is no picture. */
export function asksForPicture(text: string): boolean {
  if (!matches(`${PICTURE}|draw|paint|illustrate`, text)) return false;
  const forms = [
    `(?:${WANT} )?(?:an?|some) ${ADJECTIVE}{0,5}${PICTURE}(?:$|[:,] | ${LINK} )`,
    `(?:${WANT} ${ADJECTIVE}{0,3})?${PICTURE}(?: of| for an?|:) `,
    "(?:draw|paint|sketch|illustrate)(?: me)? (?:an?|some|two|three) ",
  ];
  return matches(`^(?!build )(?:${forms.join("|")})`, text) && !isAboutSoftware(text);
}

/** Whether a reply to `PICTURE_QUESTION` says what to draw, and is neither a question nor other work. */
export function describesPicture(text: string): boolean {
  const other = anyOf(`
    what, why, how, who, where, which, when, is, are, do, does, no, stop, explain, tell, show, list, find, read, run, fix
    add, remove, delete, rename, update, write, build, commit
  `);
  return text !== "" && !matches(`^${other}\\b`, text) && !CODE.test(text);
}

/** "Make it orange". A change of size or format is work on the file, and so is "make it the favicon". */
export function amendsPicture(text: string): boolean {
  const change = anyOf(`
    (?:make|give|draw|paint) (?:it|him|her|them), (?:the )?same(?: one)? but, (?:try |draw it )?again, another(?: one)?
    with, without, more, less
  `);
  const fileWork = /\b(?:the|our|my|smaller|bigger|larger|png|jpe?g|webp)\b(?! same)|\d/;
  return matches(`^${change}\\b`, text) && !fileWork.test(text) && !isAboutSoftware(text);
}

const SITE = "(?:web ?site|site|landing page|home ?page|web ?page|portfolio)";
const CHART = "(?:chart|graph|plot|dashboard|histogram|heatmap)";
const QUESTIONS = [
  [PICTURE, PICTURE_QUESTION],
  [SITE, "What is the site for, and what should a visitor be able to do there?"],
  [CHART, "What data should it show, and where does that data come from?"],
  ["game", "What kind of game, and should it run in a browser or a terminal?"],
  ["api|backend", "What should it store or serve, and in which language?"],
  [
    "app|application|program|tool|script|cli",
    "What should it do, and where should it run (browser, phone, terminal)?",
  ],
  ["something(?: cool| fun| useful)?", "What would you like to build, and who is it for?"],
] as const;

/** The one question to ask, when a request names a kind of thing and nothing about it. */
export function questionFor(text: string): string | undefined {
  if (!/ (?:an? |something)/.test(text)) return undefined;
  const kind = new RegExp(`^${WANT} (?:an? |(?=something))${FILLER}(.+?)(?: for me)?$`).exec(text)?.[1];
  return kind && QUESTIONS.find(([kinds]) => matches(`^(?:${kinds})$`, kind))?.[1];
}

const DOCUMENT = anyOf(`
  menu, flyer, leaflet, brochure, poster, invoice, r[eé]sum[eé], cv, invitation, worksheet, business card, price list
`);
const PAGES: [PageKind, names: string, unless: RegExp][] = [
  [
    "printable",
    `${DOCUMENT}|printable(?: \\w+)+`,
    /\b(?:drop-?down|nav\w*|context|hamburger|settings|cli|app|game)\b/,
  ],
  ["data_view", CHART, /\b(?:helm|dependency|call|flow|matplotlib|python|d3|plotly|grafana|mermaid|ascii)\b/],
  ["website", SITE, /\b(?:documentation|docs)\b/],
];

/** The kind of new page asked for: a "menu for a food truck", but not a "menu component". */
export function pageKindOf(text: string): PageKind | undefined {
  if (!matches(`${PAGES.map(([, names]) => names).join("|")}|visuali`, text)) return undefined;
  const described = text
    .replace(new RegExp(`^${WANT} (?:an? )?`), "a ")
    .replace(/^(?:plot|chart|graph|visuali[sz]e) /, "a chart of ");
  const isNamed = (names: string) =>
    matches(`^an? ${ADJECTIVE}{0,5}(?:${names})s?(?:$|[.,:]| (?:${LINK}|q)\\b)`, described);
  return PAGES.find(([, names, unless]) => isNamed(names) && !unless.test(text))?.[0];
}
