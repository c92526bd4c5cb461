import { FILLER, WANT } from "./making.ts";
import { mentionsCode } from "./phrasing.ts";
import { TECHNOLOGIES } from "./subjects.ts";
import { anyOf, words, wordsOf } from "./words.ts";

export const PICTURE_QUESTION = "What should the picture show, and in what style?";

const PICTURE = anyOf(`
  image, picture, pic, photo, photograph, logo, icon, illustration, drawing, painting, sketch, portrait, wallpaper, avatar, sprite
  artwork, art, cartoon, caricature, sticker, mascot, emoji, emblem, watercolou?r, doodle, render, (?:studio|product) shot, (?:desktop|phone) background
  (?:album|book) cover, tattoo(?: design)?, png(?= of), crest, comic (?:panel|strip), close-up, (?:aerial|wide) shot
  (?<=seamless (?:\\w+ ){0,3})texture
`);
const DRAW = "(?:draw|paint|sketch|illustrate|doodle)";
const STYLE =
  "(?:photo-?realistic|pixel art|watercolou?r|oil painting|isometric|low[- ]poly|anime|line art|cartoon|8-bit style|claymation|ukiyo-e)";
/** A scene and then how it should look: "a dragon around a teapot, storybook style". */
const LOOK = `(?:, (?:\\w+ style|as a png|16:9)| in the style of \\w[\\w ]*| as an? (?:\\w+ )?(?:painting|drawing|illustration))\\W*$`;
const STYLED = new RegExp(`^(?:(?:${WANT} )?an? |${DRAW} ).+${LOOK}`);
const MAY_BE_ONE = new RegExp(`${PICTURE}|${DRAW}|${STYLE}|${LOOK}`);

const ADJECTIVES = "((?:[\\w'-]+,? ){0,5}?)";
/** The picture word must end its phrase: an "image loader" is no picture. */
const ASKED_FOR = new RegExp(
  `(?:(?:^|[,.] (?:so |and )?(?:can you |could you |please )?| (?=i ))${WANT} (?:an? |some |one )?|^an? )${ADJECTIVES}${PICTURE}s?` +
    "(?:[.!?]*$|[:,] (.+)| (?:of|for|with|showing|depicting|featuring|in|that (?:shows|says|looks)|where) (.+))",
);
/** With no verb, as in "logo for a climbing gym". */
const NAMED = new RegExp(`^${ADJECTIVES}${PICTURE}(?: of| (?:for|with) (?:an?|my|our)|:) (.+)`);
const DRAWN = new RegExp(
  `^${DRAW}(?: me)? (?!the |over |out |up |how |what )\\w+ \\w|^(?:${WANT} )?(?:an? )?(?:3d |cute )?${STYLE} \\w+ \\w`,
);

const NOT_A_PICTURE = words(`
  svg, css, html, canvas, ascii, mermaid, diagram, chart, graph, flowchart, component, function, script, code, class, endpoint
  docker\\w*, container, kubernetes, registry, base image, disk, iso, vm, ami, favicon, button, navbar, header, footer, border
  repo, repository, codebase, project, readme, file, folder, database, schema, architecture, upload\\w*, using(?! an? ), matplotlib, api
  this, these, it, each, every, (?:the|our|my) (?:\\w+ )?(?:app|site|website|page|service|server|backend|frontend|build), production, deploy\\w*
  user, focus, keyboard nav\\w*, hover, scroll, on click, tooltip, cursor, bounding box, plan, editor, tool, generator, filter, effect, shader, viewer, game, broken, missing, isn't, doesn't, won't
`);
/** Before the picture word, these show that it is a thing to work on, or no picture at all. */
const NOT_A_STYLE = words(`
  the, my, our, to, for, that, which, of, with, (?<!black )and, all, alpine, ubuntu, debian, base, test, responsive, default, fallback, no
  what, which, where, why, how, who, is, are, add, fix, use, load, find, get, open, describe, change, replace, remove, delete, resize, crop
`);
const ONLY_FILLER = new RegExp(`^${FILLER}$`);

/** `vague` is a picture of nothing in particular. `text` is the prompt, normalised. */
export function pictureRequest(text: string, prompt: string): "concrete" | "vague" | undefined {
  if (!MAY_BE_ONE.test(text) || NOT_A_PICTURE.test(text) || mentionsCode(prompt)) return undefined;
  const match = ASKED_FOR.exec(text) ?? NAMED.exec(text);
  if (!match) {
    const isScene = DRAWN.test(text) || STYLED.test(text);
    return isScene && !TECHNOLOGIES.isIn(wordsOf(text)) ? "concrete" : undefined;
  }
  const [, style = "", afterColon, subject = afterColon] = match;
  if (NOT_A_STYLE.test(style) || TECHNOLOGIES.isIn(wordsOf(style)) || text.startsWith("build"))
    return undefined;
  return (subject && subject !== "me") || !ONLY_FILLER.test(style) ? "concrete" : "vague";
}
