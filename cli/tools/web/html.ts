import { convert, type FormatCallback, type SelectorDefinition } from "html-to-text";
import { Parser } from "htmlparser2";

/** Browsers stop nesting at about this depth. Past it, parsing slows down and recursion overflows. */
const MAX_DEPTH = 512;

const NOT_CONTENT = [
  "title",
  "nav",
  "footer",
  "img",
  "svg",
  "noscript",
  "template",
  "select",
  "button",
  "[hidden]",
];

const ONE_LINE = { leadingLineBreaks: 1, trailingLineBreaks: 1 };

const FORMATTERS: Record<string, FormatCallback> = {
  prefixed(element, walk, builder, { prefix = "", leadingLineBreaks }) {
    builder.openBlock({ leadingLineBreaks });
    builder.addInline(prefix);
    walk(element.children, builder);
    builder.closeBlock({ trailingLineBreaks: 1 });
  },
  cell(element, walk, builder) {
    walk(element.children, builder);
    builder.addInline(" | ");
  },
};

/** A page's title and text, without the menus around it and without layout that only costs tokens. */
export function htmlToText(html: string, url: URL): string {
  const { title, hasMain } = survey(html);
  const pathRewrite = (href: string) => (URL.canParse(href, url.href) ? new URL(href, url).href : href);
  const selectors: SelectorDefinition[] = [
    ...NOT_CONTENT.map((selector) => ({ selector, format: "skip" })),
    ...[1, 2, 3, 4, 5, 6].map((level) => ({
      selector: `h${level}`,
      format: "prefixed",
      options: { prefix: `${"#".repeat(level)} `, leadingLineBreaks: 2 },
    })),
    { selector: "a", options: { hideLinkHrefIfSameAsText: true, pathRewrite } },
    { selector: 'a[href^="#"]', format: "inline" },
    { selector: 'a[href^="javascript:"]', format: "inline" },
    // The library's own lists and quotes indent all their text again at each level, which a page could exploit.
    { selector: "li", format: "prefixed", options: { prefix: "- ", leadingLineBreaks: 1 } },
    ...["ul", "ol", "blockquote", "hr", "tr", "dt", "dd"].map((selector) => ({
      selector,
      format: "block",
      options: ONE_LINE,
    })),
    ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
  ];
  const text = convert(html, {
    wordwrap: false,
    baseElements: { selectors: [hasMain ? "main" : "body"] },
    selectors,
    formatters: FORMATTERS,
  });
  return [title, text.replace(/\n{3,}/g, "\n\n").trim()].filter(Boolean).join("\n\n");
}

function survey(html: string): { title: string; hasMain: boolean } {
  const open: string[] = [];
  let title = "";
  let hasMain = false;
  new Parser({
    onopentagname(name) {
      hasMain ||= name === "main";
      if (open.push(name) > MAX_DEPTH)
        throw new Error(`The page nests more than ${MAX_DEPTH} elements deep.`);
    },
    onclosetag: () => open.pop(),
    ontext(text) {
      if (open.at(-1) === "title" && !open.includes("svg")) title += text;
    },
  }).end(html);
  return { title: title.replace(/\s+/g, " ").trim(), hasMain };
}
