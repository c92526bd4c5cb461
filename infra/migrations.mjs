// Writes a migration for any change to the store's schemas, then gathers each dialect's migrations into
// bundled.json, because an installed polycode has only its bundle. Arguments go to drizzle-kit.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pinnedTool } from "./pinned-tools.mjs";

const drizzleKit = join(pinnedTool("drizzle-kit"), "drizzle-kit/bin.cjs");

for (const [name, dialect] of [
  ["sqlite", "sqlite"],
  ["postgres", "postgresql"],
]) {
  const folder = `server/store/migrations/${name}`;
  const flags = [`--dialect=${dialect}`, `--schema=server/store/${name}-schema.ts`, `--out=${folder}`];
  execFileSync(process.execPath, [drizzleKit, "generate", ...flags, ...process.argv.slice(2)], {
    stdio: "inherit",
  });
  const files = readdirSync(folder).filter((file) => file.endsWith(".sql"));
  const migrations = files.sort().map((file) => readFileSync(join(folder, file), "utf8"));
  writeFileSync(join(folder, "bundled.json"), `${JSON.stringify(migrations, null, 2)}\n`);
}
