// What a prompt asks for and names, as far as patterns can tell. In doubt they say nothing, and the model decides.

/** Where an order starts: a sentence, a further clause, or a polite question. */
const ORDER = String.raw`(?:^|[.!?:,\n]\s*|\b(?:and|then|please|now|(?:can|could|would|will) you|want you to)\s+)`;
const order = (verbs: string) => new RegExp(`${ORDER}(?:${verbs})\\b`, "i");

const CHANGES = order(
  "fix|repair|correct|debug|add|implement|make|change|update|modify|edit|replace|set|refactor|rewrite|bump|extend|write|create",
);
/** What such an order must be about: "make it shorter" and "write a summary" change no file. */
const CODE_WORDS =
  /\b(?:fix|bug|typo|function|method|class|tests?|script|module|file|flag|option|version|code)\b/i;
const WANTS_PROSE = new RegExp(
  `${order("make|write|create").source} (?:[\\w-]+ ){0,3}(?:summary|list|table|overview|description|explanation|suggestions?|sense)\\b(?! (?:function|class|method))`,
  "i",
);
/** No block of code can do these. */
const NEEDS_TOOLS = order("rename|remove|delete|move|copy|commit|install|push|format|download|start");
const LOOKS_FURTHER =
  /https?:|\b(?:search|grep|online|internet|everywhere|comments?|how many|count|list|git|commits?|branch)\b|\.(?:png|jpe?g|gif|webp)\b/i;
const RUNS = order("run|execute");
const FORBIDS_RUNNING = /\b(?:don'?t|do not|never|without|not to) (?:re-?)?(?:run|execut)/i;
const FORBIDS_CHANGES = /\b(?:don'?t|do not|never|without) (?:fix|chang|edit|modif)\w* (?:it|any)/i;
const FAILS =
  /\b(?:fail(?:s|ed|ing)?|crash\w*|broken|throws|hangs|not pass(?:ing)?)\b|^Traceback |^\s+at .+:\d+/im;
const ASKS = new RegExp(`\\?|${order("why|what|how|where|which|explain|tell").source}`, "i");

const CHECKER = String.raw`(?:npm|pnpm|yarn|bun)(?: run)? (?:test|build|lint|check|typecheck)[\w:-]*|npx (?:vitest|jest|mocha|tsc)|node --test|(?:python3? -m )?pytest|python3? -m unittest|cargo (?:test|check|build)|go (?:test|build|vet)|make (?:test|check)|mvn test|(?:(?:ba)?sh |\./)[\w/-]*test[\w-]*\.sh`;
const SCRIPT = String.raw`(?:node|python3?) [\w./-]+\.(?:[cm]?js|py)`;
const START = String.raw`(?:PYTHONPATH=[\w./]+ )?(?:timeout \d+ )?(?:${CHECKER}|(${SCRIPT}))`;
/** In quotes a command may have any plain words, and outside them only flags and paths. */
const QUOTED_COMMAND = new RegExp(String.raw`(?<=[\`'"])${START}(?: [\w./:=@,+ -]*)?(?=[\`'"])`);
const BARE_COMMAND = new RegExp(
  String.raw`(?<![\w\`'"/-])${START}(?: (?:-[\w=-]+|[\w./:-]*[./][\w/:]+))*(?![\w/])`,
);
/** What may follow a script that is not in quotes. Any other word could be its argument, and must not be dropped. */
const AFTER_SCRIPT =
  /^(?:$|[`'".,:;!?\n]| (?:and|then|to|but|is|keeps|still|now|does(?:n't)?|fails?|crash(?:es)?|throws|hangs|gives|prints|raises)\b)/;

const PATH =
  /(?<![\w./\\@:-])(?:file:\/\/)?@?((?:[\w.@-]*[/\\]){0,20}[\w.-]{1,100}\.[A-Za-z]\w{0,7})(?:(?::|", line )(\d+))?/g;
const NOT_THE_PROJECTS =
  /node_modules|(?:site|dist)-packages|^\/usr\/|\/lib\/python|^(?:[Nn]ode|Next|Nuxt|Vue|React|Express|Three|D3|Chart)\.js$|^console\.|^(?:res|response)\.json$/;
/** Without one, a name with a dot is code, such as `os.path`. */
const FILE_ENDING =
  /\.(?:py|[cm]?[jt]sx?|go|rs|java|kt|rb|php|swift|[ch](?:pp)?|cs|sh|sql|html?|css|vue|md|rst|txt|log|csv|json|ya?ml|toml|ini|cfg|conf|xml)$/i;
const IDENTIFIER =
  /`(\w{3,})(?:\(\))?`|\b([a-z]+(?:[A-Z]|_)\w+|[A-Z]+_\w+|[A-Z][a-z]+[A-Z]\w+|\w{3,}(?=\())/g;
const FILLER = new Set(
  `about after all also and answer any are before being briefly bug but can code could define defined defines does
   doing each explain file files find fix for from function get give has have how into its look make many much name not
   one please project repo repository sentence should show some tell than that the their them then there these they
   this use used uses using value was what when where which who why will with work works would you your`.split(
    /\s+/,
  ),
);

/** Only so much of each end of a prompt is read. */
const END_CHARS = 4_000;

export interface Mention {
  path: string;
  line?: number;
}

export interface Request {
  /** It gives an order that could change a file. */
  orders: boolean;
  /** The order is plainly about files or code, or something is reported to fail. */
  wantsChange: boolean;
  asks: boolean;
  creates: boolean;
  addsTests: boolean;
  /** It orders what only a tool can do. */
  needsTools: boolean;
  /** The files that it names will not be enough. */
  looksFurther: boolean;
  /** Something is said to fail. */
  hasFailure: boolean;
  /** The user spoke of failing tests, and has not forbidden running them. */
  meansTests: boolean;
  /** A check or a script that the user says fails, or asks to have run. */
  command?: string;
  mentions: Mention[];
  identifiers: string[];
  words: string[];
}

export function readRequest(prompt: string): Request {
  const text =
    prompt.length > END_CHARS * 2 ? `${prompt.slice(0, END_CHARS)}\n${prompt.slice(-END_CHARS)}` : prompt;
  const mentions = mentionsIn(text.replace(/\breadme\b(?!\.\w)/gi, "README.md"));
  const hasFailure = FAILS.test(text);
  const prose = text.replace(PATH, " ");
  const identifiers = identifiersIn(prose);
  const mayChange = !FORBIDS_CHANGES.test(text);
  const orders = mayChange && CHANGES.test(text) && !WANTS_PROSE.test(text);
  const isAboutCode = hasFailure || mentions.length > 0 || identifiers.length > 0 || CODE_WORDS.test(text);
  const wantsChange = (orders && isAboutCode) || (mayChange && hasFailure && !ASKS.test(text));

  const found = QUOTED_COMMAND.exec(text) ?? BARE_COMMAND.exec(text);
  const [command = "", script] = found ?? [];
  const isCutShort = script && !AFTER_SCRIPT.test(text.slice((found?.index ?? 0) + command.length));
  const mayRun = !FORBIDS_RUNNING.test(text);
  // A script can do anything, so a question about one does not start it.
  const isAsked = RUNS.test(text) || (script ? hasFailure && wantsChange : hasFailure || wantsChange);
  const toRun = found && mayRun && isAsked && !isCutShort ? command.trim() : undefined;
  return {
    orders,
    wantsChange,
    asks: ASKS.test(text),
    creates: /\b(?:create|write|new (?:file|script|module))\b/i.test(text),
    addsTests:
      /\b(?:add|write|create) (?:\w+ ){0,3}tests?\b/i.test(text) &&
      !/\band (?:\w+ ){0,3}tests?\b/i.test(text),
    needsTools: NEEDS_TOOLS.test(text),
    looksFurther: !hasFailure && (LOOKS_FURTHER.test(text) || (RUNS.test(text) && !toRun)),
    hasFailure,
    meansTests: mayRun && (hasFailure || /\bpass\b/.test(text)) && /test|\bspec/i.test(text),
    command: toRun,
    mentions,
    identifiers,
    words: [...new Set(prose.toLowerCase().match(/[a-z]{3,}/g))].filter((word) => !FILLER.has(word)),
  };
}

/** Whatever reads like a file's name, in a prompt or a stack trace. */
export function mentionsIn(text: string): Mention[] {
  return Array.from(text.matchAll(PATH), ([, path = "", line]) => ({
    path: path.replaceAll("\\", "/"),
    line: line ? Number(line) : undefined,
  })).filter(({ path }) => !NOT_THE_PROJECTS.test(path) && (path.includes("/") || FILE_ENDING.test(path)));
}

export function identifiersIn(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(IDENTIFIER), ([, quoted, bare]) => quoted ?? bare ?? ""))];
}

export function isTest(path: string): boolean {
  return /(?:^|[/_.-])(?:(?:conf)?test|spec(?=s?[/.]))/i.test(path);
}

export function isCode(path: string): boolean {
  return /\.(?:py|[cm]?[jt]sx?|go|rs|java)$/.test(path);
}
