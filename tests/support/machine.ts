import { spawn } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { inject, onTestFinished } from "vitest";

export const BIN = fileURLToPath(new URL("../../dist/polycode.cjs", import.meta.url));
export const BINARY = fileURLToPath(new URL("../../build/polycode", import.meta.url));

/** The command under test, and its PATH. The `binary` project runs the binary, on a machine with no Node. */
function underTest() {
  const pathWithoutNode = inject("pathWithoutNode");
  if (pathWithoutNode) return { command: [BINARY], PATH: pathWithoutNode };
  return { command: [process.execPath, BIN], PATH: process.env.PATH };
}

/** Variables that run a script inside the command, before it starts. Each runtime reads its own. */
export const preloading = (path) => ({
  NODE_OPTIONS: `--require=${JSON.stringify(path)}`,
  BUN_OPTIONS: `--preload=${path}`,
});

/** A folder that is removed when the test ends. */
export function tempDir() {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "polycode-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries<string | Uint8Array>(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

/** A user's machine: an empty home, a project with `files`, and an environment that holds only PATH of the real one. */
export function machine({ files = {}, homeFiles = {}, env: extraEnv = {} } = {}) {
  const root = tempDir();
  const userHome = join(root, "home");
  const cwd = join(root, "project");
  for (const dir of [userHome, cwd]) mkdirSync(dir);
  writeFiles(cwd, files);
  writeFiles(userHome, homeFiles);
  const { command, PATH } = underTest();
  const env = { PATH, HOME: userHome, USERPROFILE: userHome, ...extraEnv };

  /** Starts the built command. `input` is piped in and closed; `input: null` leaves the pipe open. */
  function start(args, { input = "" as string | null, env: moreEnv = {} } = {}) {
    const child = spawn(command[0], [...command.slice(1), ...args], { cwd, env: { ...env, ...moreEnv } });
    onTestFinished(() => void child.kill("SIGKILL"));
    const output = { stdout: "", stderr: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    const done = new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) =>
      child.on("close", (code) => resolve({ code, ...output })),
    );
    return { child, output, done };
  }

  return {
    command,
    cwd,
    userHome,
    home: join(userHome, ".polycode"),
    env,
    start,
    run: (args, options?) => start(args, options).done,
    read: (path) => readFileSync(join(cwd, path), "utf8"),
  };
}

/** The live processes of a `machine()`'s user, on Linux. */
export function processesOf({ userHome }) {
  return readdirSync("/proc").filter((pid) => {
    try {
      return readFileSync(`/proc/${Number(pid)}/environ`, "utf8").includes(`HOME=${userHome}\0`);
    } catch {
      return false;
    }
  });
}
