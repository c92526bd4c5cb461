import { mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { ifExists } from "../../cli/system/files.ts";

const RUNTIME = /^(node|nodejs|npm|npx|corepack|bun|bunx)$/;

/** Gives the binary's tests a PATH with every program of this machine but Node and its kin. */
export default function setup({ provide }) {
  const folder = mkdtempSync(join(tmpdir(), "polycode-path-"));
  const programs = process.env.PATH.split(delimiter)
    .reverse()
    .flatMap((each) =>
      (ifExists(() => readdirSync(each)) ?? []).map((name) => [name, join(each, name)] as const),
    );
  for (const [name, path] of new Map(programs))
    if (!RUNTIME.test(name)) symlinkSync(path, join(folder, name));
  provide("pathWithoutNode", folder);
  return () => rmSync(folder, { recursive: true });
}
