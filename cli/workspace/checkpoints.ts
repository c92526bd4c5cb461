// Keeps what a session's turns change, before they change it. A turn that only reads never touches the store.
import { existsSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { FileChanged, type Workspace } from "../../shared/files/workspace.ts";
import { gitCommit } from "../history/git-commit.ts";
import { CLOCK_SLACK_MS, explainDiskError, removeFile } from "../system/files.ts";
import { sameBytes } from "./disk.ts";
import {
  type Change,
  type FileState,
  type Found,
  fileOf,
  modeOf,
  readState,
  type Span,
  sameContent,
} from "./file-state.ts";
import {
  type Heading,
  Journal,
  netChanges,
  pruneCheckpoints,
  readCheckpoint,
  readCheckpoints,
} from "./journal.ts";
import { changesSince, type Project, type Snapshot, takeSnapshot } from "./snapshot.ts";
import { pruneHome, storesUsedSince } from "./store.ts";

/** The project at one moment, and what other sessions had named by then. */
interface Baseline {
  snapshot: Snapshot;
  others: Map<string, string>;
}

/** The checkpoint of one turn. */
export class TurnCheckpoint {
  #journal?: Journal;
  readonly #writes: Change[] = [];
  /** What running commands started on, and the commit that was checked out then. */
  #running?: Baseline & { commit: string | null };
  /** What background jobs started on, and the paths whose way back is not to be taken from that. */
  #jobs?: Baseline & { accounted: Set<string> };

  constructor(
    readonly project: Project,
    private readonly heading: Pick<Heading, "id" | "title" | "session">,
  ) {}

  #open(): Journal {
    if (this.#journal) return this.#journal;
    const { store, home, cwd } = this.project;
    pruneHome(home);
    this.#journal = Journal.start(store, {
      ...this.heading,
      kind: "turn",
      folder: cwd,
    });
    return this.#journal;
  }

  /** Lets `change` bring a path from what was found there to `next`, once what was found is safe on disk. */
  async keep(
    path: string,
    { state, bytes: found }: Found,
    next: FileState,
    change: () => unknown,
  ): Promise<void> {
    const { cwd, store } = this.project;
    const after = next && {
      ...next,
      mode: next.mode ?? (next.kind === state?.kind ? state.mode : undefined),
    };
    const changes: Change[] = missingFolders(cwd, path).map((folder) => ({
      path: folder,
      before: null,
      after: { kind: "folder", hash: "" },
    }));
    // An editor's unsaved text is newer than anything that a snapshot has seen.
    if (this.#jobs && !sameContent(state, readState(cwd, path).state)) this.#jobs.accounted.add(path);
    let journal: Journal;
    let copy: Span | undefined;
    try {
      journal = this.#open();
      copy = found && (await journal.pack().fill((pack) => pack.add(found)));
      changes.push({ path, before: state && { ...state, copy }, after });
      journal.append({ changes });
    } catch (error) {
      throw new Error(
        `${path} was not changed, as no backup of it could be saved: ${explainDiskError(error)}`,
      );
    }
    try {
      await change();
      this.#writes.push(...changes.slice(-1));
    } catch (error) {
      // Even a write that failed may have come as far as the rename.
      if (error instanceof FileChanged || readState(cwd, path).state?.hash === state?.hash) {
        journal.append({ cancelled: changes.map(({ path }) => path) });
        if (copy) removeFile(join(store, copy[0]));
      }
      throw error;
    }
  }

  /** Takes the snapshot that `settle` will compare with. Throws `TooLarge`, or a fault of the disk. */
  async watch(signal: AbortSignal, copyAll = false): Promise<void> {
    // After a `settle` that failed, the earlier snapshot still has to be accounted for.
    if (this.#running) return;
    const baseline = await this.#baseline(signal, copyAll);
    this.#open().append({ running: baseline.snapshot.span });
    this.#running = { ...baseline, commit: gitCommit(this.project.cwd) };
  }

  /** Records what has changed since `watch`, and returns it. */
  async settle(): Promise<Change[]> {
    const running = this.#running;
    if (!running) return [];
    const changes = await this.#changesSince(running);
    const commit = gitCommit(this.project.cwd);
    this.#open().append({
      changes,
      running: null,
      commit: (commit !== running.commit && commit) || undefined,
    });
    this.#running = undefined;
    return changes;
  }

  /** Watches between calls too: from the start of the command that is running, or else from now. Throws like `watch`. */
  async watchJobs(signal: AbortSignal): Promise<void> {
    this.#jobs ??= {
      ...(this.#running ?? (await this.#baseline(signal))),
      accounted: new Set(this.#named().map(({ path }) => path)),
    };
  }

  /** Records what has changed since `watchJobs` and was no call's doing. It may be the user's, so undo will ask. */
  async settleJobs(): Promise<void> {
    const jobs = this.#jobs;
    if (!jobs) return;
    this.#jobs = undefined;
    const found = (await this.#changesSince(jobs)).filter(({ path }) => !jobs.accounted.has(path));
    const firstNamed = new Map(
      this.#named()
        .toReversed()
        .map((change) => [change.path, change]),
    );
    const earlier = found.flatMap((change) => leadingUpTo(firstNamed.get(change.path), change) ?? []);
    this.#open().append({ earlier: earlier.map((change) => ({ ...change, isShared: true })) });
  }

  /** The command was refused after all. */
  unwatch(): void {
    if (this.#running) this.#note({ running: null });
    this.#running = undefined;
  }

  noteUnwatched(reason: string): void {
    this.#note({ unwatched: reason });
  }

  /** For a line that undo can do without, on a disk that may be full. */
  #note(line: Parameters<Journal["append"]>[0]): void {
    try {
      this.#open().append(line);
    } catch {}
  }

  /** What `keep` has changed since this was last called. */
  takeWrites(): Change[] {
    return this.#writes.splice(0);
  }

  /** A turn that changed nothing leaves no checkpoint, and so pushes out no other. */
  end(): void {
    const journal = this.#journal;
    const checkpoint = journal && readCheckpoint(this.project.store, journal.number);
    if (!checkpoint) return;
    const { changes, running, commit, unwatched } = checkpoint;
    if (netChanges(changes).length === 0 && !running && !commit && !unwatched) journal.remove();
    else if (!running) journal.append({ isDone: true });
    pruneCheckpoints(this.project.store);
  }

  #named(): Change[] {
    return (this.#journal && readCheckpoint(this.project.store, this.#journal.number))?.changes ?? [];
  }

  async #baseline(signal: AbortSignal, copyAll = false): Promise<Baseline> {
    const snapshot = await takeSnapshot(this.project, signal, copyAll);
    return { snapshot, others: this.#namedByOthers(snapshot.time) };
  }

  async #changesSince({ snapshot, others }: Baseline): Promise<Change[]> {
    const found = await this.#open()
      .pack()
      .fill((pack) => changesSince(this.project, snapshot, pack));
    const named = [...this.#namedByOthers(snapshot.time)];
    const theirs = new Set(named.filter(([key]) => !others.has(key)).map(([, result]) => result));
    return found.filter((change) => !theirs.has(resultOf(this.project.cwd, change)));
  }

  /** The changes that other sessions have lately named. A snapshot cannot tell them from a command's work. */
  #namedByOthers(time: number): Map<string, string> {
    const since = time - CLOCK_SLACK_MS;
    const named = new Map<string, string>();
    for (const store of storesUsedSince(this.project.home, since))
      for (const { id, folder, changes } of readCheckpoints(store, since))
        for (const [at, change] of id === this.heading.id ? [] : changes.entries())
          named.set(`${id} ${at}`, resultOf(folder, change));
    return named;
  }
}

/** The part of a path's whole change that came before a call's, if there is one and it can be taken back. */
function leadingUpTo(call: Change | undefined, whole: Change): Change | undefined {
  if (!call) return whole;
  const hasWayBack = !whole.before || whole.before.copy;
  return hasWayBack && !sameContent(whole.before, call.before) ? { ...whole, after: call.before } : undefined;
}

function resultOf(cwd: string, { path, after }: Change): string {
  return `${after?.hash} ${join(cwd, path)}`;
}

/** The one place that every file tool's write passes through. */
export function keepingBackups(workspace: Workspace, turn: TurnCheckpoint): Workspace {
  async function change(
    typed: string,
    bytes: Uint8Array | undefined,
    expected?: Uint8Array | null,
    like?: string,
  ) {
    const path = await workspace.resolve(typed);
    // In an editor this is the unsaved text, which is what undo must bring back.
    const old = await workspace.read(path);
    if (expected !== undefined && !sameBytes(old ?? null, expected)) throw new FileChanged(path);
    const modeAt = (name: string) => {
      const stats = statSync(join(turn.project.cwd, name), { throwIfNoEntry: false });
      return stats && modeOf(stats);
    };
    const state = old ? { ...fileOf(old), mode: modeAt(path) } : null;
    const next = bytes ? { ...fileOf(bytes), ...(like && !old && { mode: modeAt(like) }) } : null;
    await turn.keep(path, { state, bytes: old }, next, () =>
      bytes ? workspace.write(path, bytes, old ?? null, like) : workspace.remove(path, old ?? null),
    );
  }
  return {
    ...workspace,
    write: change,
    remove: (path, expected) => change(path, undefined, expected),
  };
}

function missingFolders(cwd: string, path: string): string[] {
  const folder = posix.dirname(path);
  return folder === "." || existsSync(join(cwd, folder)) ? [] : [...missingFolders(cwd, folder), folder];
}
