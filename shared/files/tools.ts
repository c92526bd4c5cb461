import * as z from "zod/mini";
import { defineTool, type Effect, nonEmpty as path, type Tool, type ToolOutput } from "../agent/tool.ts";
import { isSecretFile, unmasker } from "../secret-files.ts";
import { applyEdit, applyWrite, type Revision } from "./edit.ts";
import { DEFAULT_LIMITS, type ToolLimits } from "./limits.ts";
import { showLines } from "./read.ts";
import { saveFile } from "./save.ts";
import { decode, readTextBytes } from "./text.ts";
import { nearMiss, type Workspace } from "./workspace.ts";

const lineCount = z.optional(z.int().check(z.nonnegative()));

/** `read_file`, `write_file` and `edit_file`. */
export function fileTools(workspace: Workspace, given: Partial<ToolLimits> = {}): Tool[] {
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

  /** The preview and the run of a write. Each reads afresh, as the file may change while approval is awaited. */
  function writing<Input extends { path: string }>(
    verb: "Wrote" | "Edited",
    revise: (before: Uint8Array | undefined, input: Input) => Promise<Revision>,
  ) {
    async function plan(input: Input) {
      const path = await workspace.resolve(input.path);
      const old = await read(path);
      const { bytes, summary } = await revise(old, input);
      return { path, bytes, summary, before: old ? decode(old) : "", after: decode(bytes) };
    }
    return {
      effects: (input: Input): Effect[] => [
        { type: "write", path: input.path, partial: verb === "Edited", preview: () => plan(input) },
      ],
      async run(input: Input): Promise<ToolOutput> {
        const { path, bytes, summary, before, after } = await plan(input);
        const { boundedDiff } = await import("./diff.ts");
        const change = await saveFile(workspace, path, bytes);
        // This diff is stored, and a hunk could hold the middle of a secret.
        const diff = boundedDiff(path, limits().redact(before), limits().redact(after));
        return { text: `${verb} ${path} (${summary}).`, change, diff };
      },
    };
  }

  const writeSchema = z.object({ path, content: z.string() });
  const editSchema = z.object({
    path,
    old_text: z.string(),
    new_text: z.string(),
    replace_all: z.optional(z.boolean()),
  });

  return [
    defineTool({
      name: "read_file",
      description: "Read a text file. For a part, give offset (first line) and limit (lines).",
      onlyReads: true,
      schema: z.object({ path, offset: lineCount, limit: lineCount }),
      effects: ({ path }) => [{ type: "read", path }],
      async run(input) {
        const bytes = await read(input.path);
        if (!bytes) throw await noSuchFile(input.path);
        return showLines(new TextDecoder().decode(bytes), input, limits());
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
