export type PageKind = "website" | "data_view" | "printable";

/** What a page needs to draw with Recharts and no build step, as paths under `CHART_CDN`. */
export const CHART_CDN = "https://cdn.jsdelivr.net/npm/";
export const CHART_SCRIPTS = [
  "react@18.3.1/umd/react.production.min.js",
  "react-dom@18.3.1/umd/react-dom.production.min.js",
  "react-is@18.3.1/umd/react-is.production.min.js",
  "recharts@3.11.3/umd/Recharts.js",
];

const OWN_STACK = "If the project already has a stack, use that and its conventions. Otherwise";

/** A page has to fit in one reply, which on a free plan is a few thousand tokens. */
const ONE_FILE = "in under 150 lines, with charset and viewport tags and its CSS inline";

const GUIDANCE: Record<PageKind, string> = {
  website: `${OWN_STACK} write one index.html ${ONE_FILE}, loading nothing from elsewhere. Make it look premium: a hero with one clear action, three or four sections of specific copy (no lorem ipsum), one accent colour on a calm palette, a serif display face over system text, generous spacing, clamp() sizes, a grid that folds on phones, semantic tags and good contrast. Use gradients or inline SVG in place of photos.`,
  data_view: `${OWN_STACK} write one new HTML file ${ONE_FILE}, that draws with Recharts. Load these scripts, in order, from ${CHART_CDN}: ${CHART_SCRIPTS.join(" ")}. No JSX or imports: use React.createElement with the globals React, ReactDOM and Recharts. Put the chart in a ResponsiveContainer of fixed height, with a title and the key figures above it, compact axis numbers, 12px ticks, a light grid, a tooltip and few colours. Use the user's data; label made-up data as a sample.`,
  printable: `${OWN_STACK} write one new HTML file ${ONE_FILE}, made for paper: @page with size and margins, sizes in pt and mm, dark text on white with no filled backgrounds, a clear type hierarchy, prices or figures aligned, break-inside: avoid on each item, one page if it fits, no scripts and nothing loaded from elsewhere. Under @media screen, centre it as a padded sheet. Write real, specific content. Tell the user to print it from a browser.`,
};

export function guidanceFor(page: PageKind): string {
  return `<guidance>${GUIDANCE[page]}</guidance>`;
}
