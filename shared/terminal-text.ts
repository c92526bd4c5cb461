/** Control characters other than tab and newline, and the marks that reorder text on screen. */
const OBEYED = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

function visible(character: string): string {
  const code = character.charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, "0")}`;
}

/** Makes untrusted text safe to print: a terminal shows its escape sequences instead of obeying them. */
export function harmless(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(OBEYED, visible);
}

/** Untrusted text as one printable line of at most `length` characters. */
export function oneLine(text: string, length = 100): string {
  const line = harmless(
    text
      .slice(0, length * 4)
      .replace(/\s+/g, " ")
      .trim(),
  );
  return line.length > length ? `${line.slice(0, length - 1).toWellFormed()}…` : line;
}
