import * as z from "zod/mini";
import type { FileChange } from "../agent/events.ts";
import {
  defineTool,
  type Effect,
  nonEmpty as path,
  type SeenFiles,
  type Tool,
  type ToolContext,
  type ToolOutput,
} from "../agent/tool.ts";
import { isSecretFile, unmasker } from "../secret-files.ts";
import { applyEdit, applyWrite, checkJson, type Revision } from "./edit.ts";
import { DEFAULT_LIMITS, type ToolLimits } from "./limits.ts";
import type { DefinitionsOf } from "./outline.ts";
import { saveFile, sha256 } from "./save.ts";
import { decode, readTextBytes } from "./text.ts";
import { type FilePart, viewFile } from "./view.ts";
import { FileChanged, nearMiss, type Workspace } from "./workspace.ts";

const lineCount = z.optional(z.int().check(z.nonnegative()));

function refusalOfBlindWrite(path: string, line: number): string {
  const where = line > 1 ? ` from line ${line} on` : "";
  return `Not written: you have not seen what ${path} now holds${where}, and it would be lost. Read it${where} with read_file and try again, or change a part with edit_file.`;
}

/** `read_file`, `write_file` and `edit_file`. */
export function fileTools(
  workspace: Workspace,
  given: Partial<ToolLimits> = {},
  definitionsOf?: DefinitionsOf,
): Tool[] {
  // Read at each use, since a session's limits can change.
  const limits = () => ({ ...DEFAULT_LIMITS, ...given });
  const read = (path: string) => readTextBytes(workspace, path, limits().maxFileBytes);

  /** Models put made-up folders before a real name. Told to create the file, they do. */
  async function noSuchFile(path: string): Promise<Error> {
    const name = path.slice(path.lastIndexOf("/") + 1);
    const isAtRoot = await workspace.read(name, 0).catch(() => undefined);
    return new Error(
      `${path} does not exist. ${nearMiss(workspace, path) ?? (isAtRoot ? `Did you mean ${name}?` : "Find files with glob.")}`,
    );
  }

  /** Puts back the secrets that a model saw as markers in a `.env` file or its kin. */
  function unmasking(path: string, bytes: Uint8Array | undefined): (text: string) => string {
    return bytes && isSecretFile(path)
      ? unmasker(decode(bytes), limits().redact(decode(bytes)))
      : (text) => text;
  }

  /** The first line of a file that the model has not seen as it is now. It sees a secret file with markers. */
  async function firstUnseenLine(path: string, bytes: Uint8Array, seen: SeenFiles) {
    const text = decode(bytes);
    return seen.firstUnseenLine(isSecretFile(path) ? limits().redact(text) : text, await sha256(bytes));
  }

  /**
   * The preview and the run of a write. Each reads afresh, as the file may change while approval is awaited, and
   * the run goes ahead only if it still makes the change that was previewed.
   */
  function writing<Input extends { path: string }>(
    verb: "Wrote" | "Edited",
    revise: (before: Uint8Array | undefined, input: Input) => Promise<Revision>,
  ) {
    const previewed = new WeakMap<Input, string>();
    async function plan(input: Input, seen?: SeenFiles) {
      const path = await workspace.resolve(input.path);
      const old = await read(path);
      const { bytes, summary, gist } = await revise(old, input);
      const [before, after] = [old ? decode(old) : "", decode(bytes)];
      const unseen = old && seen && (await firstUnseenLine(path, old, seen));
      if (unseen && verb === "Wrote") throw new Error(refusalOfBlindWrite(path, unseen));
      checkJson(path, before, after);
      return { path, old, bytes, summary, before, after, isWhole: !unseen, gist: `${path} ${gist}` };
    }
    async function run(input: Input, context: ToolContext): Promise<ToolOutput> {
      const { path, old, bytes, summary, before, after, isWhole, gist } = await plan(input, context.seen);
      if ((previewed.get(input) ?? gist) !== gist) throw new FileChanged(path);
      const { boundedDiff } = await import("./diff.ts");
      let change: FileChange;
      try {
        change = await saveFile(workspace, path, bytes, old);
      } catch (error) {
        // Another session's edit came first, and this one may well fit beside it.
        if (error instanceof FileChanged && !context.signal?.aborted) return run(input, context);
        throw error;
      }
      // This diff is stored, and a hunk could hold the middle of a secret.
      const diff = boundedDiff(path, limits().redact(before), limits().redact(after));
      return { text: `${verb} ${path} (${summary}).`, change, diff, whole: isWhole };
    }
    const preview = async (input: Input, seen?: SeenFiles) => {
      const planned = await plan(input, seen);
      previewed.set(input, planned.gist);
      return planned;
    };
    return {
      effects: (input: Input): Effect[] => [
        {
          type: "write",
          path: input.path,
          partial: verb === "Edited",
          preview: (seen) => preview(input, seen),
        },
      ],
      run,
    };
  }

  const rangeSchema = z.object({ path, offset: lineCount, limit: lineCount });
  const writeSchema = z.object({ path, content: z.string() });
  const editSchema = z.object({
    path,
    old_text: z.string(),
    new_text: z.string(),
    replace_all: z.optional(z.boolean()),
  });

  return [
    defineTool<FilePart>({
      name: "read_file",
      description: `Read a text file. For a part, give offset (first line) and limit (lines)${definitionsOf ? ", or symbol (Class.method)" : ""}.`,
      onlyReads: true,
      schema: definitionsOf ? z.extend(rangeSchema, { symbol: z.optional(z.string()) }) : rangeSchema,
      effects: ({ path }) => [{ type: "read", path }],
      async run(part, { room }) {
        const view = await viewFile(part, { workspace, limits: limits(), room, definitionsOf });
        if (!view) throw await noSuchFile(part.path);
        return view;
      },
    }),
    defineTool({
      name: "write_file",
      description: "Create a file, or replace all of it.",
      schema: writeSchema,
      ...writing<z.infer<typeof writeSchema>>("Wrote", async (before, { path, content }) => {
        if (path.endsWith("/"))
          throw new Error(`${path} names a folder. Write a file in it, which makes the folder.`);
        return applyWrite(before, unmasking(path, before)(content), limits());
      }),
    }),
    defineTool({
      name: "edit_file",
      description: "Change part of a file. old_text is copied exactly from it and must be unique.",
      schema: editSchema,
      ...writing<z.infer<typeof editSchema>>("Edited", async (before, input) => {
        if (!before) throw await noSuchFile(input.path);
        const unmask = unmasking(input.path, before);
        const edit = { ...input, old_text: unmask(input.old_text), new_text: unmask(input.new_text) };
        return applyEdit(before, edit, limits());
      }),
    }),
  ];
}
