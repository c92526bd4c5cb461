// Times checkpoints against `git status` in a generated repository of 100,000 committed files.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { projectOf, takeSnapshot } from "../../cli/workspace/snapshot.ts";
import { FILES, makeLargeRepository } from "./large-repository.ts";
import { MACHINE, median } from "./report.ts";

const RUNS = 9;
const MAX_RATIO = 3;

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const userHome = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "polycode-bench-")));
try {
  const cwd = join(userHome, "project");
  const env = { PATH: process.env.PATH, HOME: userHome, GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args) => execFileSync("git", args, { cwd, env, maxBuffer: 2 ** 30 });
  makeLargeRepository(cwd);
  git("init", "-q");
  // One pack is much quicker to write than as many loose objects.
  git("-c", "core.bigFileThreshold=1", "add", ".");
  git("-c", "user.name=T", "-c", "user.email=t@example.test", "-c", "gc.auto=0", "commit", "-qm", "All");
  git("status");

  const project = projectOf({ cwd, root: cwd, userHome, home: join(userHome, ".polycode") }, env);
  const checkpoint = () => takeSnapshot(project, new AbortController().signal);
  const first = await time(checkpoint);
  const sizes = fs
    .readdirSync(project.store, { recursive: true })
    .map((name) => fs.statSync(join(project.store, name)).size);
  const stored = sizes.reduce((sum, size) => sum + size) / 1e6;

  const [ours, gits] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    fs.appendFileSync(join(cwd, `packages/p${run}/src/m0/file${run * 1000}.ts`), "// Changed.\n");
    await sleep(50);
    ours.push(await time(checkpoint));
    gits.push(await time(() => git("status", "--porcelain")));
  }
  const ratio = median(ours) / median(gits);
  console.log(`${FILES} files; medians of ${RUNS} runs; ${MACHINE}`);
  console.log(`First checkpoint: ${(first / 1000).toFixed(1)} s, ${stored.toFixed(1)} MB stored`);
  console.log(
    `After one edit: ${median(ours).toFixed(0)} ms, against ${median(gits).toFixed(0)} ms for git status`,
  );
  console.log(`Ratio: ${ratio.toFixed(2)} (target: at most ${MAX_RATIO})`);
  if (ratio > MAX_RATIO) process.exitCode = 1;
} finally {
  fs.rmSync(userHome, { recursive: true });
}
