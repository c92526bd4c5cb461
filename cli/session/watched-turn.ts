// Decides, from a call's effects, when the project is snapshotted, and reports what the call changed.
import type { Notify } from "../../shared/agent/events.ts";
import type { Admission, Guard, GuardedCall, ToolOutput } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { Config } from "../config/config.ts";
import { describeChanges } from "../history/changes.ts";
import type { Safety } from "../safety/safety.ts";
import { destroys } from "../safety/shell/dangers.ts";
import { onlyReads } from "../safety/shell/read-only.ts";
import { explainDiskError } from "../system/files.ts";
import { keepingBackups, TurnCheckpoint } from "../workspace/checkpoints.ts";
import { netChanges, titleOf } from "../workspace/journal.ts";
import { type Project, projectOf, TooLarge } from "../workspace/snapshot.ts";

const SLOW_MS = 3000;
/** `.git`, or a pattern for every hidden name. */
const MAY_NAME_GIT = /(?:^|[\s/'"])\.(?:git(?![\w-])|[*?[])/;

export interface Watching {
  config: Config;
  disk: Workspace;
  safety: Pick<Safety, "guard" | "canRead">;
  notify: Notify;
  /** Why this project has no snapshots. It holds for the session, so that a huge tree is walked once. */
  tooLarge?: string;
  /** How many of the session's calls have left something that still runs. */
  runningJobs?: number;
}

/** One turn's checkpoint, as the pipeline meets it. */
export class WatchedTurn implements Pick<Guard, "admitCall" | "reviewResult"> {
  readonly workspace: Workspace;
  readonly #project: Project;
  readonly #checkpoint: TurnCheckpoint;

  constructor(
    private readonly session: Watching,
    { prompt, ...heading }: { id: string; prompt: string; session: string },
  ) {
    this.#project = projectOf(session.config, session.config.env);
    this.#checkpoint = new TurnCheckpoint(this.#project, { ...heading, title: titleOf(prompt) });
    this.workspace = keepingBackups(session.disk, this.#checkpoint);
  }

  async admitCall(call: GuardedCall, signal: AbortSignal): Promise<Admission> {
    const { config, safety } = this.session;
    await (this.session.runningJobs ? this.#watchJobs(signal) : this.#settleJobs());
    const commands = call.effects.flatMap((effect) => (effect.type === "command" ? effect.command : []));
    const mayChange =
      (!call.onlyReads && call.effects.some(({ type }) => type === "unknown")) ||
      commands.some((line) => !onlyReads(line, config));
    if (!mayChange) return safety.guard.admitCall(call, signal);

    const destructive = commands.filter((line) => destroys(line, config));
    // What the repository holds is not copied, unless the repository itself may be about to go.
    const copyAll = destructive.some((line) => MAY_NAME_GIT.test(line));
    let problem = await this.#watch(signal, copyAll);
    const caution = destructive.length > 0 && problem ? `This cannot be undone. ${problem}` : undefined;
    let admission: Admission | undefined;
    try {
      admission = await safety.guard.admitCall({ ...call, caution }, signal);
    } finally {
      if (admission?.approval !== "allowed") this.#checkpoint.unwatch();
    }
    if ("reason" in admission) return admission;
    // What the user saved while the question was open is not the command's doing.
    if (admission.approval === "approved" && !problem) problem = await this.#watch(signal, copyAll);
    if (!problem) return admission;
    if (destructive.length > 0 && !caution) return { approval: "blocked", reason: `Not run. ${problem}` };
    this.#checkpoint.noteUnwatched(problem);
    return admission;
  }

  async reviewResult(call: GuardedCall, output: ToolOutput, signal: AbortSignal): Promise<ToolOutput> {
    const { config, safety } = this.session;
    if (output.leftRunning) await this.#followJob(output.leftRunning, signal);
    const written = this.#checkpoint.takeWrites().filter(({ path }) => path !== output.change?.path);
    // A hook that formats what was just written is part of the turn.
    if ((output.change ?? output.files) && config.settings.hooks.postToolUse?.length && !signal.aborted)
      await this.#watch(signal);
    // Whatever becomes of the result, the files did change.
    const reviewed = await safety.guard.reviewResult(call, output, signal).catch((error) => ({
      text: signal.aborted ? "Interrupted by the user." : safety.guard.redact(messageOf(error)),
      isError: true,
    }));
    const changes = netChanges([...written, ...(await this.#settle())]);
    if (changes.length === 0) return reviewed;
    const source = {
      ...this.#project,
      canRead: safety.canRead,
      redact: (text: string) => safety.guard.redact(text),
    };
    return { ...reviewed, changes: describeChanges(changes, source) };
  }

  async end(): Promise<void> {
    await this.#settle();
    await this.#settleJobs();
    try {
      this.#checkpoint.end();
    } catch {
      // Only tidying, which the next turn does again.
    }
  }

  async #followJob(ended: Promise<unknown>, signal: AbortSignal): Promise<void> {
    const { session } = this;
    const count = (change: number) => {
      session.runningJobs = (session.runningJobs ?? 0) + change;
    };
    count(1);
    void ended.then(() => count(-1));
    await this.#watchJobs(signal);
  }

  #watch(signal: AbortSignal, copyAll = false): Promise<string | undefined> {
    return this.#snapshot(() => this.#checkpoint.watch(signal, copyAll), signal, copyAll);
  }

  #watchJobs(signal: AbortSignal): Promise<unknown> {
    return this.#snapshot(() => this.#checkpoint.watchJobs(signal), signal);
  }

  /** Resolves to why no snapshot could be taken, which the user has then been told. */
  async #snapshot(
    take: () => Promise<void>,
    signal: AbortSignal,
    copyAll = false,
  ): Promise<string | undefined> {
    const { session } = this;
    if (session.tooLarge) return session.tooLarge;
    const slow = setTimeout(() => session.notify("info", "Taking a checkpoint of the project."), SLOW_MS);
    try {
      await take();
      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      const problem = `No checkpoint can be taken: ${explainDiskError(error)}`;
      if (error instanceof TooLarge && !copyAll) session.tooLarge = problem;
      session.notify("warning", `${problem} What commands change cannot be undone.`);
      return problem;
    } finally {
      clearTimeout(slow);
    }
  }

  #settle() {
    return this.#checkpoint.settle().catch((error) => {
      this.session.notify(
        "warning",
        `What the command changed could not be listed, and undo will look again: ${explainDiskError(error)}`,
      );
      return [];
    });
  }

  #settleJobs(): Promise<void> {
    return this.#checkpoint.settleJobs().catch((error) => {
      this.session.notify("warning", `What jobs changed cannot be undone: ${explainDiskError(error)}`);
    });
  }
}
