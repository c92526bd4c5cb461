// The few facts about a project that a model would otherwise spend its first steps on.
import { spawnSync } from "node:child_process";
import { existsSync, opendirSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { RecordedEvent } from "../../shared/agent/events.ts";
import { TEST_COMMANDS, testScriptIn } from "../../shared/files/test-command.ts";
import { fits } from "../../shared/models/tokens.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { findOutsideProject, withSlashes } from "../safety/places.ts";
import { readText } from "../system/files.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { findProgram } from "../system/process/find-program.ts";

const HEADING = "The project when this session began:";

const BRANCH_TOKENS = 20;
const CHANGED_TOKENS = 40;
const TOP_LEVEL_TOKENS = 60;
const MOST_NAME_CHARS = 60;
const MOST_ENTRIES = 1000;
const MOST_FILE_BYTES = 1_000_000;
/** About 10,000 files. With more, `git status` would hold up the first request. */
const MOST_INDEX_BYTES = 1_000_000;
const GIT_TIMEOUT_MS = 1000;

/** By their lock files. */
const NODE_MANAGERS = { "pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run" };
const PYTHON_MANAGERS = { "uv.lock": "uv run", "poetry.lock": "poetry run" };

const UNTELLING =
  /^(?:\.|node_modules$|__pycache__$|venv$|licen[cs]e|code_of_conduct)|[.-]lock(?:\.json|\.yaml|b)?$|^go\.sum$/i;
/** Through these, a repository's own config could make `git status` start a program. No escape can hide a name. */
const MAY_RUN_PROGRAM = /\[\s*(?:filter|include|hook|lfs[\s.]+\S)|promisor|partialclone/i;

type IsDenied = (path: string) => boolean;

/** Gives the same brief at every call: the one that a resumed session had, or else one that the first call makes. */
export function sessionBrief(
  config: Config,
  past: readonly RecordedEvent[],
  isDenied: IsDenied,
): () => string {
  let brief: string | undefined;
  return () => {
    brief ??= earlierBrief(past) ?? briefOf(config, isDenied);
    return brief;
  };
}

function earlierBrief(past: readonly RecordedEvent[]): string | undefined {
  const texts = past.flatMap((event) =>
    event.type === "frame" && !event.agent ? Object.values(event.texts ?? {}) : [],
  );
  const paragraphs = texts.flatMap((text) => text.split("\n\n"));
  return paragraphs.findLast((paragraph) => paragraph.startsWith(`${HEADING}\n`));
}

/** Empty for an empty folder, and for the home folder, which is no project. */
export function briefOf(config: Config, isDenied: IsDenied): string {
  const { cwd, root, userHome } = config;
  if (cwd === userHome) return "";
  const pointer = /^gitdir: (.*)/.exec(smallFile(join(root, ".git")))?.[1];
  const gitFolder = resolve(root, pointer ?? ".git");
  const names = topLevel(cwd);
  const branch = /^ref: refs\/heads\/(?!\.invalid)(.+)/.exec(smallFile(join(gitFolder, "HEAD")))?.[1];
  const tests = testCommand(config, names);
  const changed = changedFiles(config, gitFolder);
  const facts = Object.entries({
    Branch: branch && listed([branch], BRANCH_TOKENS, () => false),
    Changed: changed?.length === 0 ? "nothing" : changed && listed(changed, CHANGED_TOKENS, isDenied),
    "Top level": listed(
      names.filter((name) => !UNTELLING.test(name.replace(/\/$/, ""))),
      TOP_LEVEL_TOKENS,
      isDenied,
    ),
    Tests: tests,
  }).flatMap(([name, value]) => (value ? `${name}: ${value}` : []));
  return facts.length > 0 ? [HEADING, ...facts].join("\n") : "";
}

/** Empty unless it is a regular file of a modest size. */
function smallFile(path: string): string {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    return (stats?.isFile() && stats.size <= MOST_FILE_BYTES && readText(path)) || "";
  } catch {
    return "";
  }
}

/** Folders first, each ending in a slash. */
function topLevel(cwd: string): string[] {
  const [folders, files]: [string[], string[]] = [[], []];
  try {
    const folder = opendirSync(cwd);
    for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
      if (entry.isDirectory()) folders.push(`${entry.name}/`);
      else files.push(entry.name);
      if (folders.length + files.length === MOST_ENTRIES) break;
    }
    folder.closeSync();
  } catch {
    // A folder that cannot be listed can still be worked in.
  }
  return [...folders.sort(), ...files.sort()];
}

function listed(paths: string[], tokens: number, isDenied: IsDenied): string {
  const shown: string[] = [];
  for (const path of paths) {
    if (isDenied(path.replace(/\/$/, ""))) continue;
    const name = path.length > MOST_NAME_CHARS ? "" : oneLine(path);
    if (!name || !fits([...shown, name].join(", "), tokens)) return [...shown, "…"].join(", ");
    shown.push(name);
  }
  return shown.join(", ");
}

/** Undefined outside a repository, and where asking git would be slow or could run the repository's own code. */
function changedFiles(config: Config, gitFolder: string): string[] | undefined {
  const { cwd, root } = config;
  const index = join(gitFolder, "index");
  if (!existsSync(index) || statSync(index).size > MOST_INDEX_BYTES) return undefined;
  const common = resolve(gitFolder, smallFile(join(gitFolder, "commondir")).replace(/[\r\n]+$/, ""));
  const configs = [join(common, "config"), join(gitFolder, "config.worktree")]
    .filter(existsSync)
    .map(smallFile);
  const isPlain = configs.length > 0 && configs.every((text) => text && !MAY_RUN_PROGRAM.test(text));
  const git = isPlain && findOutsideProject(config, "git");
  if (!git) return undefined;

  const own = Object.entries(commandEnv(config.env)).filter(([name]) => !name.startsWith("GIT_"));
  // Git is told where each part is, so that it reads no other config than the one that was checked.
  const env = { ...Object.fromEntries(own), GIT_DIR: gitFolder, GIT_COMMON_DIR: common, GIT_WORK_TREE: root };
  const args =
    "-c core.fsmonitor= --no-optional-locks status --porcelain -z --no-renames --ignore-submodules .";
  const options = { cwd, env, encoding: "utf8", timeout: GIT_TIMEOUT_MS, windowsHide: true } as const;
  const { status, stdout } = spawnSync(git, args.split(" "), options);
  if (status !== 0) return undefined;
  return stdout
    .split("\0")
    .filter(Boolean)
    .map(
      (entry) => withSlashes(relative(cwd, join(root, entry.slice(3)))) + (entry.endsWith("/") ? "/" : ""),
    );
}

function testCommand({ cwd, env }: Config, names: string[]): string | undefined {
  const has = (name: string) => names.includes(name);
  const read = (name: string) => (has(name) ? smallFile(join(cwd, name)) : "");
  /** A manager that is not installed would cost the model a step. */
  const managerAmong = (locks: Record<string, string>) =>
    Object.entries(locks).find(
      ([lock, command]) => has(lock) && findProgram(command.replace(/ .*/, ""), env),
    )?.[1];
  const script = testScriptIn(read("package.json"));
  if (script) {
    const manager = managerAmong(NODE_MANAGERS) ?? "npm";
    const runner = /\b(?:vitest|jest|mocha|ava|playwright|node --test)\b/.exec(script)?.[0];
    return `${manager} test${runner ? ` (${runner})` : ""}`;
  }
  for (const [manifest, command] of Object.entries(TEST_COMMANDS)) if (has(manifest)) return command;
  if (has("pom.xml")) return has("mvnw") ? "./mvnw test" : "mvn test";
  if (has("build.gradle") || has("build.gradle.kts"))
    return has("gradlew") ? "./gradlew test" : "gradle test";
  const namesPytest = ["pyproject.toml", "setup.cfg", "tox.ini"].some((name) =>
    read(name).includes("pytest"),
  );
  if (namesPytest || has("pytest.ini") || has("conftest.py"))
    return existsSync(join(cwd, ".venv/bin/pytest"))
      ? ".venv/bin/pytest"
      : `${managerAmong(PYTHON_MANAGERS) ?? "python3 -m"} pytest`;
  if (has("manage.py")) return "python3 manage.py test";
  return /^test:/m.test(read("Makefile")) ? "make test" : undefined;
}
