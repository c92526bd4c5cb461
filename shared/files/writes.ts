// What every writing tool does with its operations: previews them, checks that nothing is lost, and makes all or none.
import type { Effect, SeenFiles, ToolContext, ToolOutput } from "../agent/tool.ts";
import { messageOf } from "../errors.ts";
import { isSecretFile, unmasker } from "../secret-files.ts";
import { applyWrite, checkJson, type Revision } from "./edit.ts";
import type { ToolLimits } from "./limits.ts";
import { sha256 } from "./save.ts";
import { decode, readTextBytes } from "./text.ts";
import { FileChanged, noSuchFile, type Workspace } from "./workspace.ts";

/** Puts back the secrets that a model saw as markers in a `.env` file or its kin. */
export type Unmask = (text: string) => string;

export type Operation = { path: string } & (
  | { type: "write"; content: string }
  | { type: "edit"; revise(bytes: Uint8Array, unmask: Unmask): Revision }
  | { type: "move"; to: string }
  | { type: "delete" }
);

const MOST_OPERATIONS = 200;

/** One file, as it is and as the operations so far would leave it. */
interface PlannedFile {
  path: string;
  old?: Uint8Array;
  bytes?: Uint8Array;
  /** The first line of `bytes` that the model has not seen. */
  unseen?: number;
  movedFrom?: string;
}

/** The outcome of some operations, worked out in memory. */
class Plan {
  readonly files = new Map<string, PlannedFile>();
  readonly report: string[] = [];
  /** An approval holds while this stays the same. */
  gist = "";

  constructor(
    private readonly workspace: Workspace,
    private readonly limits: ToolLimits,
    private readonly seen?: SeenFiles,
  ) {}

  async add(operation: Operation): Promise<void> {
    const file = await this.fileAt(operation.path);
    const { path, bytes } = file;
    if (operation.type === "write") {
      if (operation.path.endsWith("/"))
        throw new Error(`${operation.path} names a folder. Write a file in it, which makes the folder.`);
      const revision = applyWrite(bytes, this.#unmasker(file)(operation.content), this.limits);
      refuseBlindLoss(file, "change a part with edit_file");
      return this.#revise(file, "Wrote", revision);
    }
    if (!bytes) throw await noSuchFile(this.workspace, operation.path);
    if (operation.type === "edit")
      return this.#revise(file, "Edited", operation.revise(bytes, this.#unmasker(file)));

    await this.#refuseLink(operation.path, path);
    if (operation.type === "delete") {
      refuseBlindLoss(file, "remove it with bash");
      this.report.push(`Deleted ${path}.`);
    } else {
      const target = await this.fileAt(operation.to);
      if (target === file) return;
      if (target.bytes || operation.to.endsWith("/"))
        throw new Error(`${operation.to} is taken or names a folder, so ${path} cannot move there.`);
      if (isSecretFile(path) && !isSecretFile(target.path))
        throw new Error(`${path} holds secrets, which would not be hidden in ${target.path}.`);
      Object.assign(target, { bytes, unseen: file.unseen, movedFrom: file.movedFrom ?? path });
      this.report.push(`Moved ${path} to ${target.path}.`);
    }
    this.gist += `${path} ${decode(bytes)}`;
    Object.assign(file, { bytes: undefined, unseen: undefined });
  }

  async fileAt(typed: string): Promise<PlannedFile> {
    const path = await this.workspace.resolve(typed);
    const known = this.files.get(path);
    if (known) return known;
    const old = await readTextBytes(this.workspace, path, this.limits.maxFileBytes);
    // The model sees a secret file with markers.
    const shown = old && (isSecretFile(path) ? this.limits.redact(decode(old)) : decode(old));
    const unseen = old && shown ? this.seen?.firstUnseenLine(shown, await sha256(old)) : undefined;
    const file = { path, old, bytes: old, unseen };
    this.files.set(path, file);
    return file;
  }

  #revise(file: PlannedFile, verb: string, { bytes, summary, gist }: Revision): void {
    file.bytes = bytes;
    this.report.push(`${verb} ${file.path} (${summary}).`);
    this.gist += `${file.path} ${gist}`;
  }

  #unmasker({ path, bytes }: PlannedFile): Unmask {
    return bytes && isSecretFile(path) ? unmasker(decode(bytes), this.limits.redact(decode(bytes))) : String;
  }

  /** A workspace follows links, so what would go is the file behind it. */
  async #refuseLink(typed: string, path: string): Promise<void> {
    const cut = Math.max(typed.lastIndexOf("/"), typed.lastIndexOf("\\"));
    const folder = cut === -1 ? "." : await this.workspace.resolve(typed.slice(0, cut) || "/");
    if (![path, `./${path}`].includes(`${folder}/${typed.slice(cut + 1)}`))
      throw new Error(`${typed} is a link to ${path}. Move or remove it with bash.`);
  }
}

function refuseBlindLoss({ path, unseen }: PlannedFile, otherWay: string): void {
  if (!unseen) return;
  const where = unseen > 1 ? ` from line ${unseen} on` : "";
  throw new Error(
    `Not written: you have not seen what ${path} now holds${where}, and it would be lost. Read it${where} with read_file and try again, or ${otherWay}.`,
  );
}

function textsOf({ old, bytes }: PlannedFile): { before: string; after: string } {
  return { before: old ? decode(old) : "", after: bytes ? decode(bytes) : "" };
}

/**
 * The effects and the run of a writing tool. Preview and run each read afresh, as a file may change while approval is
 * awaited, and the run goes ahead only if it still makes the change that was previewed.
 */
export function writing<Input extends object>(
  workspace: Workspace,
  limits: () => ToolLimits,
  operationsOf: (input: Input) => Operation[],
) {
  const previews = new WeakMap<Input, Promise<Plan>>();

  async function makePlan(input: Input, seen?: SeenFiles): Promise<Plan> {
    const operations = operationsOf(input);
    const plan = new Plan(workspace, limits(), seen);
    for (const operation of operations)
      await plan.add(operation).catch((error) => {
        if (operations.length === 1) throw error;
        throw new Error(`No file was changed. ${operation.path}: ${messageOf(error)}`);
      });
    for (const file of plan.files.values()) {
      const { before, after } = textsOf(file);
      if (file.bytes) checkJson(file.path, before, after);
    }
    return plan;
  }

  function effects(input: Input): Effect[] {
    const operations = operationsOf(input);
    if (operations.length > MOST_OPERATIONS) throw new Error(`One call may make ${MOST_OPERATIONS} changes.`);
    const isPartial = new Map<string, boolean>();
    for (const operation of operations)
      for (const path of operation.type === "move" ? [operation.path, operation.to] : [operation.path])
        isPartial.set(path, operation.type === "edit" && isPartial.get(path) !== false);
    return [...isPartial].map(([path, partial]) => ({
      type: "write",
      path,
      partial,
      async preview(seen) {
        const plan = previews.get(input) ?? makePlan(input, seen);
        previews.set(input, plan);
        return textsOf(await (await plan).fileAt(path));
      },
    }));
  }

  async function run(input: Input, context: ToolContext): Promise<ToolOutput> {
    const plan = await makePlan(input, context.seen);
    if (((await previews.get(input)) ?? plan).gist !== plan.gist)
      throw new FileChanged([...plan.files.keys()].join(" or "));
    const files = [...plan.files.values()].filter(({ old, bytes }) => old || bytes);
    const { boundedDiff } = await import("./diff.ts");
    try {
      await saveAll(workspace, files);
    } catch (error) {
      // Another session's edit came first, and this one may well fit beside it.
      if (error instanceof FileChanged && !context.signal?.aborted) return run(input, context);
      throw error;
    }
    // These diffs are stored, and a hunk could hold the middle of a secret.
    const { redact } = limits();
    const diffs = files.map((file) => {
      const { before, after } = textsOf(file);
      return boundedDiff(file.path, redact(before), redact(after));
    });
    return { text: plan.report.join("\n"), diff: diffs.join("\n"), ...(await describe(files)) };
  }

  return { effects, run };
}

async function describe(files: PlannedFile[]): Promise<Pick<ToolOutput, "change" | "whole" | "files">> {
  const hashOf = async (bytes?: Uint8Array) => (bytes ? sha256(bytes) : null);
  const changes = await Promise.all(
    files.map(async ({ path, old, bytes, unseen }) => ({
      path,
      before: await hashOf(old),
      after: await hashOf(bytes),
      ...(bytes && !unseen && { whole: true as const }),
    })),
  );
  const [only] = changes;
  if (changes.length > 1 || !only?.after) return { files: changes };
  return { change: { path: only.path, before: only.before, after: only.after }, whole: only.whole ?? false };
}

/** Takes back what was done when one file fails. Removals come last, as they are the hardest to take back. */
async function saveAll(workspace: Workspace, files: PlannedFile[]): Promise<void> {
  const save = ({ path, old, bytes, movedFrom }: PlannedFile) =>
    bytes ? workspace.write(path, bytes, old ?? null, movedFrom) : workspace.remove(path, old ?? null);
  const stage = ({ old, bytes }: PlannedFile) => (!bytes ? 2 : old ? 0 : 1);
  const saved: PlannedFile[] = [];
  try {
    for (const file of files.toSorted((a, b) => stage(a) - stage(b))) {
      await save(file);
      saved.unshift(file);
    }
  } catch (error) {
    const stuck: string[] = [];
    for (const { path, old, bytes } of saved)
      await save({ path, old: bytes, bytes: old }).catch(() => stuck.push(path));
    if (stuck.length > 0)
      throw new Error(`${messageOf(error)} These could not be put back: ${stuck.join(", ")}.`);
    throw files.length === 1 || error instanceof FileChanged
      ? error
      : new Error(`No file was changed. ${messageOf(error)}`);
  }
}
