import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Notify } from "../../../shared/agent/events.ts";
import type { RunConfined, ToolOutput } from "../../../shared/agent/tool.ts";
import { secretsOf } from "../../../shared/secret-files.ts";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Config } from "../../config/config.ts";
import { isInside } from "../../system/file-tree.ts";
import { gitFolderOf } from "../git.ts";
import { realPath } from "../places.ts";
import { forbidsReading, type Policy } from "../policy.ts";
import { gitUse } from "../shell/read-only.ts";
import { type Enclosure, openEnclosure, probeSandbox } from "./bubblewrap.ts";
import { guardFiles } from "./guarded-files.ts";
import {
  hiding,
  isOpened,
  type Mount,
  mountsOf,
  pinning,
  sessionMounts,
  shows,
  toArguments,
} from "./mounts.ts";
import { findObstacle } from "./obstacles.ts";
import { findToolchains } from "./toolchains.ts";
import { deniedFinder, maskFinder } from "./withheld.ts";

/** What programs, and git, say of a file that is hidden. */
const CLOSED = ["Permission denied", "unsupported file type", "can only add regular files"];
const READ_ONLY = ["--unshare-net", "--unshare-pid", "--setenv", "TMPDIR", "/dev/shm"];

/** The terms on which one call's commands run. */
export interface Terms {
  command: string;
  /** It runs unasked because it claims only to read. */
  readOnly: boolean;
  /** The user agreed to a change of protected files. */
  unlocked: boolean;
  redact(text: string): string;
  /** Asks the user whether it may run again outside. */
  mayLeave(reason: string): Promise<boolean>;
}

/** A session's sandbox. Nothing is started until a command runs. */
export class Sandbox {
  /** How many commands have run outside it. */
  ranOutside = 0;
  #probe?: ReturnType<typeof probeSandbox>;
  #opening?: Promise<Opened>;

  constructor(
    private readonly policy: () => Policy,
    private readonly notify: Notify,
  ) {}

  get #bubblewrap(): ReturnType<typeof probeSandbox> {
    const { config } = this.policy();
    if (config.settings.sandbox.enabled === false) return { problem: "settings turn it off" };
    this.#probe ??= probeSandbox(config);
    return this.#probe;
  }

  get works(): boolean {
    return "bwrap" in this.#bubblewrap;
  }

  /** Why no command may run, when settings ask for a sandbox and there is none. */
  get refusal(): string | undefined {
    const { enabled, network } = this.policy().config.settings.sandbox;
    const probe = (enabled ?? !network) ? this.#bubblewrap : undefined;
    if (!probe || "bwrap" in probe) return undefined;
    return `Settings require the sandbox, but ${probe.problem}. No command can run until one of them changes.`;
  }

  async confine(terms: Terms, run: RunConfined): Promise<ToolOutput> {
    const { config } = this.policy();
    const probe = this.#bubblewrap;
    if ("problem" in probe) {
      const { enabled, network } = config.settings.sandbox;
      const loss = network ? "Rules alone are not a boundary." : "They can reach the network.";
      if (this.ranOutside === 0 && (enabled !== false || !network))
        this.notify("warning", `Commands run without a sandbox: ${probe.problem}. ${loss}`);
      return this.#runOutside(run);
    }
    const { enclosure, mountsFor, watch, masks } = await this.#open(probe.bwrap);
    const git = gitUse(terms.command, config);
    const { locked = [], check } = terms.unlocked || terms.readOnly ? {} : watch(git.changes);
    const { mounts, denied } = mountsFor(locked, git.showsNoText);
    const masked = terms.readOnly
      ? masks(terms.redact, git.isUsed).filter(({ path }) => shows(mounts, path))
      : [];
    const options = [...toArguments([...mounts, ...masked], terms.readOnly), ...optionsFor(terms, config)];
    const output = await run((argv) => enclosure.launch(options, argv));

    const { refused = [], checkedOut = [] } = check?.() ?? {};
    if (checkedOut.length > 0)
      this.notify("warning", `Git changed ${listed(checkedOut)}. Check what that allows or runs.`);
    if (refused.length > 0) {
      const why = `The sandbox put back ${listed(refused)}, which can run code outside it or widen the agent's rights.`;
      return this.#told({ ...output, isError: true }, `${why} The refused version ends in .refused.`);
    }
    const rule = denied.find((path) =>
      CLOSED.some((words) => output.text.includes(`${basename(path)}: ${words}`)),
    );
    if (rule) return { ...output, text: `${output.text}\n[A deny rule hides ${oneLine(basename(rule))}.]` };

    const isHidden = (path: string) =>
      !/^\/(?:dev|proc)(?:\/|$)/.test(path) &&
      !shows(mounts, path) &&
      !mounts.some((mount) => mount.kind !== "closed" && isInside(path, mount.path));
    const obstacle = findObstacle(
      { command: terms.command, output: output.text, failed: output.isError ?? false },
      config,
      isHidden,
    );
    if (!obstacle) return output;
    const why = `The sandbox ${obstacle.what}.`;
    if (output.isError && (await terms.mayLeave(`${why} Run this again outside the sandbox?`))) {
      const outside = await this.#runOutside(run);
      return { ...outside, text: `${outside.text}\n[${why} The user let this run again outside it.]` };
    }
    return this.#told(output, obstacle.remedy ? `${why} To allow it, the user can ${obstacle.remedy}.` : why);
  }

  async close(): Promise<void> {
    await (await this.#opening?.catch(() => undefined))?.enclosure.close();
  }

  #runOutside(run: RunConfined): Promise<ToolOutput> {
    this.ranOutside++;
    return run((argv) => argv);
  }

  #told(output: ToolOutput, note: string): ToolOutput {
    this.notify("warning", note.replace("the user can ", ""));
    return { ...output, text: `${output.text}\n[${note}]` };
  }

  /** Opens it again after a change of its settings, which ends what runs in it. */
  async #open(bwrap: string): Promise<Opened> {
    const { sandbox } = this.policy().config.settings;
    const opened = await this.#opening?.catch(() => undefined);
    if (opened?.enclosure.isOpen() && opened.settings === JSON.stringify(sandbox)) return opened;
    await opened?.enclosure.close();
    this.#opening = open(this.policy, bwrap);
    return this.#opening;
  }
}

interface Opened {
  enclosure: Enclosure;
  /** Those that it was opened with, as JSON. */
  settings: string;
  watch: ReturnType<typeof guardFiles>;
  masks: ReturnType<typeof maskFinder>;
  mountsFor(locked: string[], showsTracked: boolean): { mounts: Mount[]; denied: string[] };
}

async function open(policy: () => Policy, bwrap: string): Promise<Opened> {
  const { config, places } = policy();
  const { root } = config;
  const tools = findToolchains(config);
  const gitFolder = gitFolderOf(root);
  // Mount options cannot hold every character.
  const stores = tools.stores
    .map(realPath)
    .filter((path) => existsSync(path) && !/[,:\\"]/.test(path) && !isOpened(config, places, path));
  const enclosure = await openEnclosure(config, bwrap, stores);
  const lasting = sessionMounts(config, places, tools, enclosure, gitFolder);
  const findDenied = deniedFinder(policy);
  return {
    enclosure,
    settings: JSON.stringify(config.settings.sandbox),
    watch: guardFiles(config, places, gitFolder),
    masks: maskFinder(config, enclosure.folder),
    mountsFor(locked, showsTracked) {
      const denied = findDenied(showsTracked);
      // Where a rule goes by the name alone, it follows the file.
      const tied = denied.filter((path) => !forbidsReading(policy(), join(root, basename(path))));
      const shown = (paths: string[]) => paths.filter((path) => shows(lasting, path));
      const guarding = [...pinning(root, shown([...locked, ...tied])), ...mountsOf("read", shown(locked))];
      return {
        mounts: [
          ...guarding,
          ...lasting.filter(({ path }) => !locked.includes(path) || !shows(lasting, path)),
          ...hiding(lasting, denied),
        ],
        denied,
      };
    },
  };
}

function optionsFor({ readOnly }: Terms, { cwd, env }: Config): string[] {
  if (!readOnly) return ["--chdir", cwd, ...(env.TMPDIR ? ["--setenv", "TMPDIR", "/tmp"] : [])];
  const secret = Object.entries(env).filter(([name, value]) => secretsOf(name, value ?? "").length > 0);
  return ["--chdir", cwd, ...READ_ONLY, ...secret.flatMap(([name]) => ["--unsetenv", name])];
}

function listed(paths: string[]): string {
  return oneLine(paths.join(", "), 200);
}
