// Lists every line of some repositories that redaction would change, so that the false ones can be counted.
// Usage: tsx tests/bench/redaction.ts <repository>...
import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { KnownSecrets } from "../../cli/safety/known-secrets.ts";
import { redact } from "../../shared/secrets.ts";

for (const cwd of process.argv.slice(2)) {
  const secrets = new KnownSecrets({ cwd, root: cwd, env: {} });
  secrets.learnFiles();
  const paths = execFileSync("git", ["ls-files", "-z"], { cwd, encoding: "utf8" }).split("\0");
  let [lines, changed] = [0, 0];
  for (const path of paths.filter((each) => statSync(join(cwd, each), { throwIfNoEntry: false })?.isFile())) {
    const text = readFileSync(join(cwd, path), "utf8");
    if (text.includes("\0")) continue;
    const before = text.split("\n");
    lines += before.length;
    for (const [index, line] of redact(text, secrets).split("\n").entries()) {
      if (line === before[index] || !line.includes("[REDACTED:")) continue;
      changed++;
      console.log(`  ${path}:${index + 1}: ${line.trim().slice(0, 160)}`);
    }
  }
  console.log(`${cwd}: ${changed} of ${lines} lines`);
}
