import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const FILES = 100_000;

export function makeLargeRepository(root) {
  mkdirSync(join(root, ".git"), { recursive: true });
  writeFileSync(join(root, ".gitignore"), "node_modules/\n*.log\n");
  const filler = "// An ordinary line of source code, about as long as most are.\n".repeat(15);
  for (let n = 0; n < FILES; n++) {
    const folder = join(root, "packages", `p${Math.floor(n / 1000)}`, "src", `m${Math.floor(n / 25) % 40}`);
    if (n % 25 === 0) mkdirSync(folder, { recursive: true });
    const name = `file${n}.${["ts", "js", "py", "md"][n % 4]}`;
    writeFileSync(join(folder, name), `${filler}export function handler${n}() {\n  return ${n};\n}\n`);
  }
}
