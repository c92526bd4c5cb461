// A page is shown at `/play/preview/<its path>`, so that the browser itself follows links between pages.

const BASE = "/play/preview/";

/** The address of React or Recharts on a CDN, in any version. */
export const CHART_LIBRARY = /\/\/[\w./-]+\/(?:react|react-dom|react-is|prop-types|recharts)[@/]/;

export const isPage = (path: string): boolean => /\.(html?|svg)$/i.test(path);

export const addressOf = (path: string): string => BASE + path.split("/").map(encodeURIComponent).join("/");

/** The workspace path that a reference in the file `from` means. Undefined when it points elsewhere. */
export function pathOf(reference: string, from = ""): string | undefined {
  try {
    const root = new URL(location.href).origin;
    const { origin, pathname } = new URL(reference, root + addressOf(from));
    if (origin !== root || /^(#|$|blob:)/.test(reference)) return undefined;
    const path = pathname.slice(pathname.startsWith(BASE) ? BASE.length : 1);
    return decodeURIComponent(path).replace(/(?<=^|\/)$/, "index.html");
  } catch {
    return undefined;
  }
}

/** The file that a web host would serve for a path: `about` may be `about.html` or `about/index.html`. */
export const servedFor = (path: string, files: ReadonlyMap<string, unknown>): string | undefined =>
  [path, `${path}.html`, `${path}/index.html`].find((name) => files.has(name));
