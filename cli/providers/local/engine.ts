import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { codeOf, UsageError } from "../../../shared/errors.ts";
import type { CallOptions } from "../../../shared/models/model.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Config } from "../../config/config.ts";
import { runProcess } from "../../system/process/run-process.ts";
import { packageInstaller } from "../../system/runtime.ts";
import type { Engine } from "./engine-api.ts";
import { fetchOnce } from "./fetch-once.ts";

const VERSION = "3.21.1";
const INSTALL_TIMEOUT_MS = 30 * 60_000;

/** One prebuilt package for each platform. Left to itself, npm would add gigabytes of GPU builds. */
const BUILDS: Record<string, string> = {
  "darwin-arm64": "mac-arm64-metal",
  "darwin-x64": "mac-x64",
  "linux-arm64": "linux-arm64",
  "linux-x64": "linux-x64",
  "win32-arm64": "win-arm64",
  "win32-x64": "win-x64",
};

/** The engine is an ES module, which a CommonJS bundle can reach only through a file beside it. */
const LOADER = "load.cjs";

/** Loads node-llama-cpp from the polycode home, installing it there first if need be. */
export async function loadEngine(config: Config, options: CallOptions): Promise<Engine> {
  const folder = join(config.home, "engine", `${VERSION}-${process.platform}-${process.arch}`);
  await fetchOnce(folder, options, () => install(folder, config, options));
  const loader = join(folder, LOADER);
  return createRequire(loader)(loader);
}

async function install(folder: string, config: Config, options: CallOptions): Promise<void> {
  const platform = `${process.platform}-${process.arch}`;
  const build = BUILDS[platform];
  if (!build) throw new UsageError(`The local engine has no build for ${platform}. Try --provider ollama.`);
  options.onEvent({
    type: "notice",
    level: "info",
    text: `Installing the local engine, node-llama-cpp ${VERSION} (about 85 MB), into ${folder}`,
  });

  const staging = `${folder}.part`;
  const dependencies = { "node-llama-cpp": VERSION, [`@node-llama-cpp/${build}`]: VERSION };
  try {
    await rm(staging, { recursive: true, force: true });
    await mkdir(staging);
    await writeFile(join(staging, "package.json"), JSON.stringify({ private: true, dependencies }));
    await writeFile(join(staging, LOADER), 'module.exports = import("node-llama-cpp");\n');
    await installPackages(staging, config, options.signal);
    await rename(staging, folder);
  } finally {
    await rm(staging, { recursive: true, force: true });
  }
}

async function installPackages(cwd: string, { env }: Config, signal: AbortSignal): Promise<void> {
  const installer = packageInstaller();
  let output = "";
  const { code } = await runProcess(installer.command, {
    cwd,
    env: { ...env, ...installer.env },
    signal,
    timeoutMs: INSTALL_TIMEOUT_MS,
    onOutput: (text) => (output += text),
  }).catch((error) => {
    if (codeOf(error) !== "ENOENT") throw error;
    throw new UsageError("The local engine is installed with npm, which is not on the PATH.");
  });
  signal.throwIfAborted();
  if (code === 0) return;
  const advice = output.includes("ENOSPC") ? "The disk is full: free some space" : "Check the network";
  const cause = oneLine(output.replaceAll(/^npm (error|ERR!) /gm, ""), 200);
  throw new Error(
    `The local engine could not be installed (${cause}). ${advice}, then run the command again.`,
  );
}
