// Ctrl-V and `/copy`.
import { Lexer, type Token } from "marked";
import { UsageError } from "../../../shared/errors.ts";
import type { Image } from "../../../shared/models/model.ts";
import { harmless } from "../../../shared/terminal-text.ts";
import { findOutsideProject } from "../../safety/places.ts";
import type { Session } from "../../session/session.ts";
import { type Desktop, readClipboard, writeClipboard } from "../../system/clipboard.ts";
import { commandEnv } from "../../system/process/command-env.ts";
import { imageOf } from "../../tools/describe-image.ts";
import type { Action, ReplHost } from "./slash/command.ts";
import { counted } from "./words.ts";

function desktopOf({ config }: Session): Desktop {
  return { env: commandEnv(config.env), find: (program) => findOutsideProject(config, program) };
}

/** The clipboard's image, or else its text. */
export async function paste(session: Session): Promise<Image | string> {
  const held = await readClipboard(desktopOf(session));
  if (!held) throw new UsageError("The clipboard holds no image and no text.");
  return typeof held === "string" ? held : imageOf("The image in the clipboard", held);
}

export const copy: Action<ReplHost> = async ({ session, tally, view, terminal }, argument) => {
  if (!/^(?:code)?$/i.test(argument))
    throw new UsageError("Use /copy for the last answer, or /copy code for its last code block.");
  if (!tally.lastAnswer) throw new UsageError("There is no answer to copy yet.");
  const text = harmless(argument ? lastCodeBlock(tally.lastAnswer) : tally.lastAnswer);
  const size = counted(text.split("\n").length, "line");
  if (await writeClipboard(desktopOf(session), text)) return view.say(`Copied ${size}.`);
  if (!terminal.stdout.isTTY || terminal.env.TERM === "dumb")
    throw new UsageError("There is no clipboard here. /export notes.md saves the conversation.");
  terminal.stdout.write(`\x1b]52;c;${Buffer.from(text).toString("base64")}\x07`);
  view.say(`Asked the terminal to copy ${size}. Some terminals have a setting that must allow it.`);
};

function lastCodeBlock(answer: string): string {
  const codeIn = (tokens: Token[]): string[] =>
    tokens.flatMap((token) => {
      if (token.type === "code") return token.text;
      if (token.type === "list") return codeIn(token.items);
      return token.type === "list_item" || token.type === "blockquote" ? codeIn(token.tokens ?? []) : [];
    });
  const code = codeIn(Lexer.lex(answer)).at(-1);
  if (code === undefined) throw new UsageError("The last answer has no code block.");
  return code;
}
