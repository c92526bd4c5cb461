// The ways in which people ask questions. All but `CODE` and `WHO_WROTE_A_TITLE` read normalised text.
import { anyOf, opening, words } from "./words.ts";

export const SMALL_TALK = new RegExp(
  `^(?:${anyOf(`
    (?:hi|hello|hey|howdy)(?: there| polycode)?, good (?:morning|afternoon|evening), thanks?(?: you)?(?: a lot| so much)?
    how are you(?: doing)?(?: today)?, (?:who|what) are you, what(?:'s| is) your name, who (?:made|built|created|trained) you
    (?:what|which) (?:ai |language )?model are you, are you (?:an? )?(?:ai|human|chatgpt|gpt\\S*|claude|gemini|llama|polycode)
    introduce yourself, tell me (?:about yourself|an? (?:\\w+ )?(?:joke|riddle|fun fact))
    how'?s it going, what's up, happy \\w+day, nice to meet you, hope (?:you're|your day is) [\\w ]+, (?:got|know) an?y? (?:joke|fun fact)s?(?: for me)?
  `)}[\\s,.!?]*)+$`,
);

export const ARITHMETIC = new RegExp(
  "^(?:(?:what|why)(?:'s| is| does| doesn't)|calculate|compute|how much is)? ?\\(?-?\\d" +
    "(?:[\\d\\s.,()+*/^%×÷x=!-]|plus|minus|times|divided by|percent|of|squared|not|exactly|equal)*" +
    "(?: in (?:floating point|binary|hex|python|javascript|js))?\\??(?: (?:reply|answer) with [\\w ]+\\.?)?$",
);

const EXPLAIN = `
  explain(?:ing)?, describe, define, compare, (?:teach|tell|remind) me, help me understand, give me the (?:gist|basics)
  give me an? (?:\\w+ )?(?:example|overview|summary|rundown|intro\\w*|explanation), (?:the )?differences?, pros and cons
  (?:dis)?advantages, benefits, trade-?offs, (?:meaning|history) of, intro to, \\S+ or \\S+, in \\S+ (?:what|how)
  summari[sz]e (?:how|the history), walk me through how, give me an? (?:intuition|mnemonic), name (?:a few|some)
`.trim();

export const QUESTION = opening(`
  what, how, why, when, who, which, is, are, does, do, did, can, should, any, ${EXPLAIN}
`);
/** Other forms ("is strict mode on", "why is it slow") ask how a thing is used here. */
export const ASKS_WHAT_IT_IS = opening(`
  what(?: actually| exactly)?(?:'s| is| are| does| do| makes| happens \\w+ an?), how (?:do|does|can|to), who, should
  what happens (?:when you|during), how many \\w+ (?:are )?in an?, when (?:should|to|would), why (?:use|would|should), (?:why )?(?:does|can) \\S+ (?:have|pass), ${EXPLAIN}
`);
/** A yes or no that would hold anywhere, if its subject is a kind of thing. */
export const GENERAL_TRUTH = opening("is, are, does, do, can, why, how");
/** "How are fixtures deduplicated across feeds" and "what is nginx proxying to" ask about something that runs. */
export const WHAT_IS_DONE = new RegExp(
  "\\b(?:(?:how|why) (?:\\S+ ){0,3}?(?:is|are|gets?) (?!an? )(?:\\S+ ){0,5}?" +
    "(?!(?:us|bas|compar|relat|call|consider|typ|compil|interpret|design|invent|nam|f|sp|n|r)ed)\\w+ed (?!by )\\w" +
    "|^what(?:'s| is| are) (?!an? )\\S+ \\w+ing (?:to|for|on|from|with)\\W*$)",
);
export const HOW_TO = opening(
  "how (?:do|can|would) (?:i|you|one), how to, what(?:'s| is) (?:a|the) \\w+ way to",
);
export const COMPARES =
  /^compare | (?:vs\.?|versus|between|differ(?:s|ent)? from) | (?:differ|the difference)\W*$/;
export const WEIGHS_IT_UP = words(`
  than, vs, versus, better, popular, important, useful, designed, people, dead, (?:good|bad) (?:for|choice|idea)
  complexity of, big o of, worst case, the same, different from, compatible with, related to, (?:hard|easy) to
  (?:form|kind|type|superset|subset) of, lossless, lossy, by (?:value|reference), object.oriented, standardi[sz]ed
  idempotent, compiled, interpreted, typed, single.threaded, turing complete, is \\S+ an? \\w+ language
  so (?:fast|common|hard), suitable, worth, worthwhile, by default, stable, unique, safer, backwards? compatible
`);

/** The asker wants a lesson or common wisdom, whatever the subject. */
export const WANTS_A_LESSON = words(`
  eli5, like i(?:'m| am) (?:five|5), in (?:general|theory), generally, conceptually, stands? for, rule of thumb, analogy
  layman, do people, (?:good|best|any) (?:book|course|textbook), (?:resources?|way) (?:for|to|on) learn\\w*
  first (?:programming )?language, considered (?:bad|good|harmful), worth learning, (?:term|name) .+ come from
  intuition (?:for|behind), mnemonic, way to remember, classic book, settle an argument, in your opinion, convince me
`);
/** The same, given a well-known subject. */
export const LEARNING = words(`
  short version, in (?:one (?:line|sentence)|simple terms|plain english|a nutshell), interview, exam, teacher, professor
  lecture, homework, beginner, tips (?:for|on), (?:i'm|i am) (?:learning|studying|new to), keep (?:hearing|reading)
  never (?:\\w+ )?(?:understood|got), (?:heard|read) about, (?:mixing|mix) up, (?:confused|curious) (?:about|by)
  (?:don'?t|do not|can'?t) (?:\\w+ )?(?:get|understand|grasp), wrap my head, confuses? me, embarrassed to ask, best practice, worth it, typically, usually
`);

/** These ask about a kind of thing, whatever the thing is. */
export const ABOUT_A_KIND = new RegExp(
  `^${anyOf(`
    what(?:'s| is)(?: exactly)?, explain(?: what)?, what makes, what does(?=.* mean)
    (?:what(?:'s| is) )?(?:the )?difference between
  `)} an? (?!(?:good|better|best) (?:\\w+ )+(?:for|to)|way|quick|safe)|^define (?:\\w+ )?\\w+(?<!s)[.?]?$`,
);
export const ABOUT_THE_WORLD = opening(`
  who (?:came up with|invented|discovered|painted|composed|founded|won|directed|sang), (?:what|which) (?:year|country|city|animal)
  how do you (?:say|spell|pronounce)
  (?:write|compose|give|tell)(?: me)? an? (?:\\w+ )?(?:haiku|poem|limerick|sonnet|joke|story) (?:about|on)
`);
export const WHO_WROTE_A_TITLE = /^[Ww]ho wrote (?:[A-Z][a-z]+ )+(?:[a-z]+ ){0,2}[A-Z][a-z]+\??$/;

export const POINTS_HERE = words(`
  (?<!['"])this(?! keyword), these, those, that(?= \\w+[?.]?$), (?<!what(?:'s| is) )that(?=[?.]?$), here, our, we, us
  my(?! teacher| professor| head| friend| interview| \\w+ (?:says|said|claims)), your, mine, above
  it(?= do| fail| break| mean), repo, repository, codebase, project, workspace, folder, directory, readme, todo
  line \\d+, last commit, recent\\w*, changed, fail, failing, failed, broken, breaking, crash\\w*, hanging, flaky, wrong
  missing, (?:not|isn't|doesn't|won't) \\w+ing, so slow, i (?:get|got|see|just \\w+ed|keep getting)
  (?<!like )i(?:'m| am)(?! learning| teaching| studying| new| confused| curious), i have(?! an? (?:interview|exam))
  used(?! for| to| in \\w+[?.]?$), enabled, installed, configured, defined, set ?up, implemented, handled, stored, called
  needed, required, supported, allowed, validated, running, up to date, (?<!short )version, locally, in use, being, doing
  anywhere, yet, already, (?<!people )still(?! don), prod, staging, in (?:production|dev|ci), nightly, on purpose, committed, (?<=\\w )how \\w+ (?:is|are|gets?) \\w+ed
  latest, newest, current\\w*, today, now, news, weather, price
`);
/** Doing one of these depends on how the project is set up. */
export const PROJECT_CHORE = new RegExp(
  `^how (?:do|can|should|would|to)(?: i| you)? ${anyOf(`
    run, build, start, deploy, install, test, configure, add, fix, debug, release, publish, update, upgrade, connect
    enable, contribute
  `)}\\b`,
);
export const AN_ORDER = new RegExp(
  `(?:^|[.?!;:,] |\\b(?:and|then|also|so) )(?:(?:please|can you|could you|then|also|now) )*${anyOf(`
    add, fix, write, build, create, make, change, update, implement, refactor, apply, use, convert, replace, remove
    delete, run, save, put, check, find, look, search, install, set, migrate, rename, switch, benchmark
  `)}\\b`,
);

/** A path, a file name, an address, quoted code, or a name in a programmer's spelling. */
const CODE =
  /`|@|:\/\/|\w[\\/]\w|\w\.[a-z]{1,5}\b|(?:^|\s)\.\w|\w_\w|\w\(|--\w|\b[a-z]+[A-Z]|\b[A-Z][a-z]+[A-Z]/;
const WELL_KNOWN_SPELLING = new RegExp(
  `\\b${anyOf(`
    JavaScript, TypeScript, GitHub, GraphQL, PostgreSQL, MySQL, NoSQL, MongoDB, WebSockets?, WebAssembly, WebRTC, MapReduce
    PowerShell, PyTorch, TensorFlow, NumPy, FastAPI, RabbitMQ, localStorage, sessionStorage, DevOps, jQuery, gRPC, macOS, iOS, NaN, WiFi, YouTube, O(?=\\(), e\\.g
    use(?:Effect|State|Memo|Ref|Callback), (?:node|next|vue|react|express)\\.js, async/await, tcp/ip, ci/cd, i/o, http/\\d
  `)}\\b\\(?`,
  "gi",
);

export function mentionsCode(prompt: string): boolean {
  return CODE.test(prompt) && CODE.test(prompt.replace(WELL_KNOWN_SPELLING, ""));
}
