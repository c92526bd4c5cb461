// What git says has changed below the working folder: in the working tree, or since a branch began.
import { execFile } from "node:child_process";
import { UsageError } from "../../shared/errors.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { findOutsideProject } from "../safety/places.ts";
import { commandEnv } from "../system/process/command-env.ts";

const MOST_OUTPUT_BYTES = 20_000_000;
const OPTIONS = "-c core.fsmonitor= -c core.quotepath=off --no-optional-locks --literal-pathspecs".split(" ");
const DIFF = "diff --no-color --no-ext-diff --no-textconv --ignore-submodules --find-renames".split(" ");
const USUAL_BASES = ["origin/HEAD", "main", "master", "origin/main", "origin/master"];

export interface ChangedFile {
  path: string;
  /** Its old path too, if it has moved. */
  paths: string[];
  /** Undefined when it is too large to read. */
  diff(): Promise<string | undefined>;
}

export class Repository {
  constructor(
    private readonly config: Config,
    private readonly signal: AbortSignal,
  ) {}

  async exists(): Promise<boolean> {
    return (await this.#line("rev-parse", "--is-inside-work-tree")) === "true";
  }

  async hasCommit(name: string): Promise<boolean> {
    if (!/^[^-]/.test(name)) return false;
    return (await this.#line("rev-parse", "--verify", "--quiet", `${name}^{commit}`)) !== undefined;
  }

  /** The branch that others start from. */
  async usualBase(): Promise<string | undefined> {
    for (const name of USUAL_BASES)
      if (await this.hasCommit(name)) return (await this.#line("rev-parse", "--abbrev-ref", name)) || name;
    return undefined;
  }

  /** The working tree, new files included, against the commit at which `HEAD` parted from `base`. */
  async changesSince(base: string): Promise<ChangedFile[]> {
    const start = (await this.hasCommit("HEAD"))
      ? await this.#line("merge-base", base, "HEAD")
      : await this.#line("hash-object", "-t", "tree", "--stdin");
    if (!start) throw new UsageError(`This branch shares no commit with ${oneLine(base)}.`);
    const diff = [...DIFF, "--relative", "--irreversible-delete", start];
    const [changed, added] = await Promise.all([
      this.#ask([...diff, "--name-status", "-z", "--"]),
      this.#ask(["ls-files", "--others", "--exclude-standard", "-z"]),
    ]);
    if (changed === undefined || added === undefined)
      throw new Error("Git could not list the changes. `git status` may say why.");

    const tracked = [...changed.matchAll(/(?:[RC]\d*\0([^\0]+)|[A-Z]\d*)\0([^\0]+)\0/g)].map(
      ([, old, path = ""]) => {
        const paths = old ? [old, path] : [path];
        return { path, paths, diff: () => this.#ask([...diff, "--", ...paths]) };
      },
    );
    // A name that ends in a slash is another repository.
    const untracked = added
      .split("\0")
      .filter((path) => path && !path.endsWith("/"))
      .map((path) => ({
        path,
        paths: [path],
        diff: () => this.#ask([...DIFF, "--no-index", "--", "/dev/null", path], 1),
      }));
    return [...tracked, ...untracked];
  }

  async #line(...args: string[]): Promise<string | undefined> {
    return (await this.#ask(args))?.trim();
  }

  /** Undefined when git fails. */
  async #ask(args: string[], alsoFine?: number): Promise<string | undefined> {
    const { config, signal } = this;
    const git = findOutsideProject(config, "git");
    if (!git) throw new UsageError("That needs git, which is not installed.");
    const options = {
      cwd: config.cwd,
      env: commandEnv(config.env),
      signal,
      maxBuffer: MOST_OUTPUT_BYTES,
      windowsHide: true,
    };
    const output = await new Promise<string | undefined>((resolve) => {
      execFile(git, [...OPTIONS, ...args], options, (error, stdout) =>
        resolve(!error || (alsoFine && error.code === alsoFine) ? stdout : undefined),
      ).stdin?.end();
    });
    signal.throwIfAborted();
    return output;
  }
}
