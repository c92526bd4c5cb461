// What the gate does with npm, against the registry that npm is set up for.
import { join } from "node:path";
import spawn from "cross-spawn";

/** npm would otherwise answer from its cache, with the tags as they were. */
const FRESH = ["--prefer-online", "--prefer-offline=false"];

export interface Release {
  version: string;
  /** The digest of its tarball. */
  integrity: string;
}

/** Builds the working copy and packs it into `folder`. */
export function pack(folder: string): Release & { tarball: string } {
  const packed = ask("pack", "--ignore-scripts=false", "--pack-destination", folder);
  // A list until npm 11, and an object by name from npm 12.
  const [{ version, integrity, filename }] = Object.values(packed) as [Release & { filename: string }];
  return { version, integrity, tarball: join(folder, filename) };
}

/** Undefined when the registry has no such package, version or tag. */
export function published(spec: string): Release | undefined {
  try {
    // From npm 12, even one match comes as a list.
    const [found] = [ask("view", spec, "version", "dist.integrity", ...FRESH)].flat();
    return found && { version: found.version, integrity: found["dist.integrity"] };
  } catch (error) {
    if (error instanceof Error && error.cause === "E404") return undefined;
    throw error;
  }
}

/** Installs as a user would, and returns the path of the command. */
export function install(spec: string, prefix: string): string {
  act("install", "--global", "--prefix", prefix, ...FRESH, "--ignore-scripts", "--no-fund", spec);
  return join(prefix, process.platform === "win32" ? "polycode.cmd" : "bin/polycode");
}

export function publish(tarball: string, tag: string): void {
  act("publish", tarball, "--tag", tag, "--loglevel=warn");
}

export function promote(spec: string): void {
  try {
    act("dist-tag", "add", spec, "latest");
  } catch (cause) {
    throw new Error(
      `${spec} passed its probes, but npm could not tag it. A trusted publisher must be allowed to run ` +
        `\`npm dist-tag\`, in the package's settings. Or log in and run: npm dist-tag add ${spec} latest`,
      { cause },
    );
  }
}

function ask(...args: string[]) {
  const { status, stdout, stderr, error } = spawn.sync("npm", [...args, "--json"], { encoding: "utf8" });
  if (error) throw error;
  const answer = stdout.trim() ? JSON.parse(stdout) : undefined;
  if (status !== 0) throw new Error(`npm ${args[0]} failed:\n${stderr}`, { cause: answer?.error?.code });
  return answer;
}

/** npm gets the terminal, since it may ask for a one-time password. */
function act(...args: string[]): void {
  const { status, error } = spawn.sync("npm", args, { stdio: "inherit" });
  if (status !== 0) throw error ?? new Error(`npm ${args[0]} failed.`);
}
