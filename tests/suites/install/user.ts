import { execFileSync, execSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import spawn from "cross-spawn";
import { onTestFinished } from "vitest";
import { killTree, OWN_TREE } from "../../../cli/system/process/process-tree.ts";
import { machine, tempDir } from "../../support/machine.ts";

export const ROOT = fileURLToPath(new URL("../../..", import.meta.url));
export const WINDOWS = process.platform === "win32";
/** An install from git fetches every build tool and builds twice. */
export const SLOW = { timeout: 600_000 };

const SYSTEM = /^(?:SYSTEMROOT|COMSPEC|PATHEXT|PROGRAMFILES|TE?MP|(?:HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS)$/i;

/** The working copy's files, committed or not, in a folder with a space in its name. Nothing is built. */
export function copyOfSource() {
  const folder = join(tempDir(), "working copy");
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: ROOT,
    encoding: "utf8",
  });
  for (const path of listed.split("\0"))
    if (path && existsSync(join(ROOT, path))) cpSync(join(ROOT, path), join(folder, path));
  return folder;
}

/** The same, as it is after `npm ci --ignore-scripts`. */
export function checkout() {
  const folder = copyOfSource();
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"), "junction");
  return folder;
}

/** Someone with Node, npm and git, and an empty home. Their npm knows `registry` only, and installs under `prefix`. */
export function user(registry = npmSetting("registry")) {
  const { cwd, userHome, env: bare } = machine();
  const prefix = join(userHome, "global");
  const cache = join(userHome, "npm-cache");
  for (const folder of [cache, join(prefix, "lib")]) mkdirSync(folder, { recursive: true });
  // Without the checkout's own tools, which `npm run` puts first.
  const path = bare.PATH.split(delimiter).filter((folder) => !/node_modules[\\/]\.bin$/.test(folder));
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => SYSTEM.test(name))),
    ...bare,
    PATH: [WINDOWS ? prefix : join(prefix, "bin"), ...path].join(delimiter),
    npm_config_registry: registry,
    npm_config_prefix: prefix,
    npm_config_cache: cache,
    npm_config_prefer_offline: "true",
    npm_config_allow_git: "root",
    npm_config_audit: "false",
    npm_config_update_notifier: "false",
  };

  function start([program, ...args]: string[], options = {}) {
    const child = spawn(program, args, { ...OWN_TREE, cwd, ...options, env: { ...env, ...options.env } });
    const output = { stdout: "", stderr: "", running: true };
    child.stdin.end();
    child.stdout.setEncoding("utf8").on("data", (text) => (output.stdout += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (output.stderr += text));
    const done = new Promise((resolve, reject) =>
      child.on("error", reject).on("close", (code) => {
        output.running = false;
        resolve({ code, ...output });
      }),
    );
    onTestFinished(async () => void (output.running && killTree(child.pid) && (await done)));
    return { output, done };
  }

  return {
    cwd,
    userHome,
    prefix,
    packageFolder: join(prefix, WINDOWS ? "" : "lib", "node_modules", "polycode"),
    start,
    run: (argv, options?) => start(argv, options).done,
    /** Returns the output of a command that has to succeed. */
    async must(argv, options?) {
      const { code, stdout, stderr } = await start(argv, options).done;
      if (code !== 0) throw new Error(`${argv.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
      return stdout;
    },
    /** Spares downloading again what `npm ci` has fetched. */
    shareDownloads() {
      const downloads = join(npmSetting("cache"), "_cacache");
      mkdirSync(downloads, { recursive: true });
      symlinkSync(downloads, join(cache, "_cacache"), "junction");
    },
  };
}

function npmSetting(name) {
  return execSync(`npm config get ${name}`, { encoding: "utf8" }).trim();
}
