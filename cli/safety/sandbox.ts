import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import type { Notify } from "../../shared/agent/events.ts";
import { messageOf } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { isInside } from "../system/file-tree.ts";
import type { Places } from "./places.ts";
import { createCaches, planMounts } from "./sandbox-mounts.ts";

const PROBE_TIMEOUT_MS = 10_000;
/** What root needs to work on files that others own. None of these can undo a mount. */
const ROOT_KEEPS = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_NET_BIND_SERVICE"];

export type Sandbox = (argv: string[], unlocked: boolean) => string[];

/** Tries bubblewrap once, and says why it cannot be used if it cannot. */
export async function probeSandbox(config: Config): Promise<{ launcher: string[] } | { problem: string }> {
  if (process.platform !== "linux") return { problem: "bubblewrap runs only on Linux" };
  const bwrap = findOutsideProject(config, "bwrap");
  if (!bwrap) return { problem: "bubblewrap is not installed" };
  // The process namespace is shared, so that one command can stop a server that another started.
  const options = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
  if (config.settings.sandbox?.network === false) options.push("--unshare-net");
  if (process.getuid?.() === 0)
    options.push("--cap-drop", "ALL", ...ROOT_KEEPS.flatMap((name) => ["--cap-add", name]));
  try {
    await promisify(execFile)(bwrap, [...options, "/bin/sh", "-c", ":"], {
      env: {},
      timeout: PROBE_TIMEOUT_MS,
    });
    return { launcher: [bwrap, ...options] };
  } catch (error) {
    return { problem: `bubblewrap failed (${oneLine(messageOf(error).trim().split("\n").at(-1) ?? "")})` };
  }
}

/** Undefined where there is none, which the user is told. */
export async function openSandbox(
  config: Config,
  places: Places,
  notify: Notify,
): Promise<Sandbox | undefined> {
  const probe = await probeSandbox(config);
  if ("problem" in probe) {
    const { enabled, network } = config.settings.sandbox ?? {};
    if (enabled || network === false)
      throw new Error(
        `Settings require the sandbox, but ${probe.problem}. No command can run until one of them changes.`,
      );
    notify("warning", `Commands run without a sandbox: ${probe.problem}. Rules alone are not a boundary.`);
    return undefined;
  }
  createCaches(config.userHome, (program) => findOutsideProject(config, program) !== undefined);
  const mounts = planMounts(config, places);
  return (argv, unlocked) => [...probe.launcher, ...mounts(unlocked), "--chdir", config.cwd, "--", ...argv];
}

/** Never from a project's own folders, where a command could have put it. */
function findOutsideProject({ env, cwd }: Config, name: string): string | undefined {
  return env.PATH?.split(delimiter)
    .filter((folder) => isAbsolute(folder) && (cwd === "/" || !isInside(cwd, folder)))
    .map((folder) => join(folder, name))
    .find(existsSync);
}
