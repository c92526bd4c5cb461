import { anyOf } from "./words.ts";

const SHORTHANDS: Record<string, string> = {
  u: "you",
  im: "i'm",
  whats: "what's",
  wats: "what's",
  wat: "what",
  waht: "what",
  wht: "what",
  hwo: "how",
  dose: "does",
  teh: "the",
  mkae: "make",
  amke: "make",
  biuld: "build",
  bulid: "build",
  buidl: "build",
  phtoo: "photo",
  iamge: "image",
  imgae: "image",
  drwa: "draw",
  webapp: "web app",
  websight: "website",
  creat: "create",
  pls: "please",
  plz: "please",
  wanna: "want to",
  gimme: "give me",
};

/** Words that decide a route, and are long enough that a slip in one is no other word. */
const OFTEN_MISTYPED =
  `generate picture illustration wallpaper website landing portfolio dashboard something application
  business printable explain difference between javascript typescript recursion dependency`.split(/\s+/);

const COURTESY = new RegExp(
  `^(?:${anyOf(`
    hey, hi, hello, yo, ok, okay, so, now, um, btw, just, please, kindly, (?:quick|dumb|silly|random|general) (?:question|q|one)
    (?:can|could|would|will) (?:you|someone)(?: mind| be able to)?, i'd like you to, i was (?:hoping|wondering if) you could, i (?:want|need) you to, just curious, out of curiosity, sorry
  `)}[,:!]? )+(?=\\S)|,? (?:please|thanks|thx|lol|or whatever|or something)(?=[.!?]*$)`,
  "g",
);

/** Lower case, with slips mended and courtesies dropped. */
export function normalise(prompt: string): string {
  return prompt
    .toLowerCase()
    .replaceAll("’", "'")
    .replace(/\s+/g, " ")
    .replace(/[a-z']+/g, (word) => (Object.hasOwn(SHORTHANDS, word) && SHORTHANDS[word]) || mended(word))
    .replace(COURTESY, "");
}

function mended(typed: string): string {
  return OFTEN_MISTYPED.find((word) => isSlip(typed, word)) ?? typed;
}

/** One letter inside the word is missing, doubled, swapped with the next, or the wrong vowel. */
function isSlip(typed: string, word: string): boolean {
  if (typed[0] !== word[0] || Math.abs(typed.length - word.length) > 1) return false;
  const at = [...word].findIndex((letter, index) => letter !== typed[index]);
  if (at < 0) return false;
  const [rest, wanted] = [typed.slice(at), word.slice(at)];
  return (
    rest === wanted.slice(1) ||
    rest === `${word[at - 1]}${wanted}` ||
    rest === `${wanted[1]}${wanted[0]}${wanted.slice(2)}` ||
    (rest.slice(1) === wanted.slice(1) && /^[aei]{2}$/.test(`${rest[0]}${wanted[0]}`))
  );
}
