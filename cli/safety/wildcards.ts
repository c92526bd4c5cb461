// Patterns may come from an untrusted project, so they are matched without regular expressions: no pattern
// costs more than its length times the text's.

const ANY = Symbol("any run of items");
const MAX_ALTERNATIVES = 64;

function matchesRun<Part, Item>(
  pattern: readonly (Part | typeof ANY)[],
  items: ArrayLike<Item>,
  fits: (part: Part, item: Item) => boolean,
): boolean {
  let next = 0;
  let retry: { next: number; index: number } | undefined;
  for (let index = 0; index < items.length; ) {
    const part = pattern[next];
    if (part === ANY) retry = { next: ++next, index };
    else if (part !== undefined && fits(part, items[index] as Item)) [next, index] = [next + 1, index + 1];
    else if (retry) [next, index] = [retry.next, ++retry.index];
    else return false;
  }
  return pattern.slice(next).every((part) => part === ANY);
}

function characters(pattern: string): (string | typeof ANY)[] {
  return (pattern.match(/\\\*|[\s\S]/g) ?? []).map((part) => (part === "*" ? ANY : part.slice(-1)));
}

/** `*` stands for any text, slashes included, and `\*` for a star. */
export function matchesText(pattern: string, text: string): boolean {
  return matchesRun(characters(pattern), text, (part, character) => part === character);
}

/** A pattern that matches only this text. */
export function literalPattern(text: string): string {
  return text.replaceAll("*", "\\*");
}

/** Tests one name of a path: `*` is any text and `?` any character. */
export function nameMatcher(pattern: string): (name: string) => boolean {
  const parts = characters(pattern);
  return (name) => matchesRun(parts, name, (part, character) => part === character || part === "?");
}

/** Tests a path with forward slashes, or a folder above it. `**` is any number of folders, and `{a,b}` a choice. */
export function globMatcher(glob: string): (path: string) => boolean {
  const choices = expandBraces(glob).map((choice) =>
    [...choice.split("/").filter(Boolean), "**"].map((name) => (name === "**" ? ANY : nameMatcher(name))),
  );
  return (path) => {
    const names = path.split("/").filter(Boolean);
    return choices.some((choice) => matchesRun(choice, names, (matches, name) => matches(name)));
  };
}

export function expandBraces(text: string): string[] {
  const pieces = text.split(/\{([^{},]*,[^{}]*)\}/);
  return combinations(pieces.map((piece, index) => (index % 2 === 1 ? piece.split(",") : [piece])));
}

/** The texts made by taking one choice from each list, up to a limit. */
export function combinations(choices: readonly (readonly string[])[]): string[] {
  return choices.reduce<string[]>(
    (starts, ends) => starts.flatMap((start) => ends.map((end) => start + end)).slice(0, MAX_ALTERNATIVES),
    [""],
  );
}
