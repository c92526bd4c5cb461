// Times the glob and grep tools against bare ripgrep in a generated repository of 100,000 files.
import { deepEqual, match } from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadConfig } from "../../cli/config/load.ts";
import { createSafety } from "../../cli/safety/safety.ts";
import { ripgrepPath } from "../../cli/system/runtime.ts";
import { createToolbox } from "../../cli/tools/registry.ts";
import { diskWorkspace } from "../../cli/workspace/disk.ts";
import type { ToolContext } from "../../shared/agent/tool.ts";
import { FILES, makeLargeRepository } from "./large-repository.ts";
import { MACHINE, median } from "./report.ts";

const RUNS = 9;
const MAX_RATIO = 2;
const CASES = [
  ["glob", "**/file77777.*", ["--files", "--glob=**/file77777.*"]],
  ["glob", "**/*.ts", ["--files", "--glob=**/*.ts"]],
  ["glob", "*", ["--files"]],
  ["glob", "packages/p7/**/*.py", ["--files", "--glob=packages/p7/**/*.py"]],
  ["grep", "handler77777\\b", ["--line-number", "handler77777\\b"]],
  ["grep", "function \\w+999\\(", ["--line-number", "function \\w+999\\("]],
  ["grep", "return", ["--line-number", "return"]],
] as const;

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const home = mkdtempSync(join(tmpdir(), "polycode-bench-"));
try {
  const cwd = join(home, "project");
  makeLargeRepository(cwd);
  const notify = () => {};
  const config = await loadConfig({ env: { HOME: home, USERPROFILE: home }, cwd, flags: {}, notify });
  const { guard, canRead } = await createSafety({ config, notify, persist: false });
  const { tools } = createToolbox({
    config,
    workspace: diskWorkspace(cwd),
    redact: guard.redact,
    notify,
    canRead,
  });
  const context = { signal: new AbortController().signal } as ToolContext;

  async function bareRipgrep(args) {
    const child = spawn(ripgrepPath(), ["--no-config", ...args], {
      cwd,
      stdio: ["ignore", "pipe", "inherit"],
    });
    child.stdout.resume();
    deepEqual(await once(child, "close"), [0, null]);
  }

  console.log(`${FILES} files, median of ${RUNS} alternating runs, ${MACHINE}\n`);
  console.log("| Tool | Pattern | polycode (ms) | ripgrep (ms) | Ratio |\n|---|---|--:|--:|--:|");
  for (const [name, pattern, args] of CASES) {
    const call = tools.find((tool) => tool.name === name).prepare({ pattern });
    const [ours, theirs] = [[], []];
    for (let run = 0; run < RUNS; run++) {
      theirs.push(await time(() => bareRipgrep(args)));
      ours.push(await time(async () => match((await call.run(context)).text, /file\d+\./)));
    }
    const ratio = median(ours) / median(theirs);
    const figures = [median(ours).toFixed(0), median(theirs).toFixed(0), ratio.toFixed(2)];
    console.log(`| ${name} | \`${pattern}\` | ${figures.join(" | ")} |`);
    if (ratio > MAX_RATIO) process.exitCode = 1;
  }
} finally {
  rmSync(home, { recursive: true, force: true });
}
