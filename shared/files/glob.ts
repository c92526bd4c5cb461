import picomatch from "picomatch";
import type { Workspace } from "./workspace.ts";

/**
 * Tests relative paths against a glob. As in .gitignore, a pattern with no slash matches at any depth and a folder's
 * name matches what it holds. ripgrep's own globs would override .gitignore, so they cannot do this.
 */
export async function pathMatcher(
  pattern: string,
  { workspace }: { workspace: Workspace },
): Promise<(path: string) => boolean> {
  const { base, glob, negated } = picomatch.scan(pattern, { unescape: true });
  const folder = await workspace.resolve(base || ".");
  const options = { dot: true, windows: false };
  const prefix = folder === "." ? "" : `${folder}/`;
  const anyDepth = !pattern.includes("/");
  if (!glob)
    return (path) => path === folder || path.startsWith(prefix) || (anyDepth && path.endsWith(`/${folder}`));

  const regex = picomatch.makeRe(withContents(glob), options);
  const matches = anyDepth
    ? (path: string) => regex.test(path.slice(path.lastIndexOf("/") + 1))
    : (path: string) => path.startsWith(prefix) && regex.test(path.slice(prefix.length));
  return negated ? (path) => !matches(path) : matches;
}

/** The path that a pattern spells out before its first wildcard, or "." if there is none. */
export function namedPart(pattern: string, { workspace }: { workspace: Workspace }): Promise<string> {
  const { base, negated } = picomatch.scan(pattern, { unescape: true });
  return workspace.resolve((!negated && base) || ".");
}

/** `src/*` is how a model asks what is in `src`, and the answer must not be "nothing" when that is only folders. */
function withContents(glob: string): string {
  return glob === "*" ? "**" : glob.replace(/\/\*?$/, "/**");
}
