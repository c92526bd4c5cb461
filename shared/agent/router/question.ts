import { anyOf, CONCEPTS, TECHNOLOGIES, words } from "./words.ts";

const SMALL_TALK = new RegExp(
  `^${anyOf(`
    (?:hi|hello|hey|howdy)(?: there| polycode)?, good (?:morning|afternoon|evening), thanks?(?: you)?(?: a lot| so much)?
    how are you(?: doing)?(?: today)?, (?:who|what) are you, what(?:'s| is) your name, who (?:made|built|created|trained) you
    (?:what|which) (?:ai |language )?model are you, are you (?:an? )?(?:ai|human|chatgpt|gpt\\S*|claude|gemini|llama|polycode)
    introduce yourself, tell me (?:about yourself|an? (?:\\w+ )?(?:joke|riddle|fun fact))
  `)}[\\s.!?]*$`,
);
const ARITHMETIC =
  /^(?:what(?:'s| is)|calculate|compute|how much is)? ?\(?-?\d(?:[\d\s.,()+*/^%×÷x=-]|plus|minus|times|divided by|percent|of|squared)*[?.]?(?: (?:reply|answer) with [\w ]+\.?)?$/;
const VERSE =
  /^(?:write|compose|give|tell)(?: me)? an? (?:\w+ )?(?:haiku|poem|limerick|sonnet|joke|story) (?:about|on)\b/;

const QUESTION =
  /^(?:what(?:'s| is| are| does| do| was| were| causes?| makes| happens)|how (?:do|does|did|can|is|are|to|would|should|far|big|old)|why (?:is|are|do|does|did|use|would|should)|when (?:should|to|is|do|did|was|would)|who (?:is|was|created|invented|discovered|painted|composed|founded|won)|which is|should i (?:use|learn|choose)|is (?!there|it)|explain|describe|define|compare|teach me|tell me (?:about|how|why|what)|help me understand|give me an? (?:example|overview) of|eli5|(?:the )?differences? between|pros and cons|\S+ (?:vs\.?|versus) )/;

/** Asks about a kind of thing, whatever the thing is. */
const ABOUT_A_KIND =
  /^(?:what(?:'s| is)|explain(?: what| how)?|define|how does|(?:what(?:'s| is) )?(?:the )?difference between) an? (?!good|better|best|way|quick|safe)|\bstands? for\b|\bin (?:general|theory|simple terms|plain english)\b/;

const OF_HISTORY = /^who (?:invented|discovered|painted|composed|founded|won)\b/;
/** Any other "why" about a tool is likely to be about what it just did here. */
const TROUBLE =
  /^why (?!use|would|should)(?!.*\b(?:than|popular|important|useful|considered|designed|sky|ocean)\b)/;

const KNOWN_SUBJECT = words(`${TECHNOLOGIES}, ${CONCEPTS}`);

/** "The" points at something in the project unless one of these follows it. */
const GENERAL_THE = new RegExp(
  `\\bthe (?:(?:main|key|basic|\\w+est|${anyOf(TECHNOLOGIES)}) )?${anyOf(`
    ${CONCEPTS}, difference, trade-?off, pros, cons, benefit, advantage, disadvantage, drawback, purpose, point, idea, concept
    basics, history, meaning, syntax, best, same, \\w+ (?:keyword|operator|principle|protocol), french, roman, industrial
  `)}s?\\b`,
  "g",
);

const POINTS_HERE = words(`
  the, this, these, those, that(?= \\w+[?.]?$|[?.]?$), here, our, my, we, us, your, mine, above, it(?= do| fail| break| mean)
  repo, repository, codebase, project, workspace, folder, directory, readme, todo, line \\d+, last commit, recent\\w*, changed
  fail, failing, failed, broken, breaking, crash\\w*, hanging, flaky, wrong, missing, (?:not|isn't|doesn't|won't) \\w+ing, so slow
  (?<!like )i(?:'m| am| get| got| have| see| keep| just), used(?! for| to| in \\w+[?.]?$), enabled, installed, configured, defined, set ?up, implemented
  handled, stored, called, needed, required, supported, running, up to date, version, locally, in use, being, doing
  latest, newest, current\\w*, today, now, news, weather, price
`);
/** Doing one of these depends on how the project is set up. */
const PROJECT_CHORE =
  /^how (?:do|can|should|would|to)(?: i| you)? (?:run|build|start|deploy|install|test|configure|add|fix|debug|release|publish|update|upgrade|connect|enable|contribute)\b/;
const THEN_AN_ORDER =
  /(?:[.?!;:,]|\band|\bthen|\balso) (?:(?:please|can you|could you|then|also|now) )*(?:add|fix|write|create|make|change|update|implement|refactor|apply|use|convert|replace|remove|delete|run|save|put|check|find|look|search|install|set|migrate|rename|switch)\b/;

/** A path, a file name, an address, quoted code, or a name in a programmer's spelling. */
const CODE =
  /`|@|:\/\/|\w[\\/]\w|\w\.[a-z]{1,5}\b|(?:^|\s)\.\w|\w_\w|\w\(|--\w|\b[a-z]+[A-Z]|\b[A-Z][a-z]+[A-Z]/;
const WELL_KNOWN_SPELLING =
  /\b(?:JavaScript|TypeScript|GitHub|GraphQL|PostgreSQL|MySQL|NoSQL|MongoDB|WebSockets?|WebAssembly|PowerShell|PyTorch|TensorFlow|NumPy|RabbitMQ|jQuery|gRPC|macOS|iOS|use(?:Effect|State|Memo|Ref|Callback)|(?:node|next|vue|react|express)\.js|async\/await|tcp\/ip|ci\/cd|i\/o|http\/\d|e\.g)\b/gi;

export function mentionsCode(prompt: string): boolean {
  return CODE.test(prompt.replace(WELL_KNOWN_SPELLING, ""));
}

/** True only for what is plainly answerable with no tool. `text` is the prompt in lower case, without courtesies. */
export function isGeneralQuestion(text: string, prompt: string): boolean {
  if (SMALL_TALK.test(text) || ARITHMETIC.test(text)) return true;
  if (!QUESTION.test(text) && !VERSE.test(text)) return false;
  if (mentionsCode(prompt) || PROJECT_CHORE.test(text) || THEN_AN_ORDER.test(text)) return false;
  if (TROUBLE.test(text)) return false;
  const named = text
    .replace(/c\+\+/g, "cpp")
    .replace(/c#/g, "csharp")
    .replace(/\.js\b/g, "js");
  if (POINTS_HERE.test(named.replace(OF_HISTORY.test(text) ? /\bthe\b/g : GENERAL_THE, ""))) return false;
  return VERSE.test(text) || OF_HISTORY.test(text) || ABOUT_A_KIND.test(named) || KNOWN_SUBJECT.test(named);
}
