import * as z from "zod/mini";
import { defineTool, nonEmpty as path, type Tool } from "../agent/tool.ts";
import { applyPatchTool, editOperation, multiEditTool } from "./batch-tools.ts";
import { DEFAULT_LIMITS, type ToolLimits } from "./limits.ts";
import type { DefinitionsOf } from "./outline.ts";
import { type FilePart, viewFile } from "./view.ts";
import { noSuchFile, type Workspace } from "./workspace.ts";
import { writing } from "./writes.ts";

const lineCount = z.optional(z.int().check(z.nonnegative()));

/** `read_file`, and the tools that write. */
export function fileTools(
  workspace: Workspace,
  given: Partial<ToolLimits> = {},
  definitionsOf?: DefinitionsOf,
): Tool[] {
  // Read at each use, since a session's limits can change.
  const limits = () => ({ ...DEFAULT_LIMITS, ...given });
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
        if (!view) throw await noSuchFile(workspace, part.path);
        return view;
      },
    }),
    defineTool({
      name: "write_file",
      description: "Create a file, or replace all of it.",
      schema: writeSchema,
      ...writing<z.infer<typeof writeSchema>>(workspace, limits, (input) => [{ type: "write", ...input }]),
    }),
    defineTool({
      name: "edit_file",
      description: "Change part of a file. old_text is copied exactly from it and must be unique.",
      schema: editSchema,
      ...writing<z.infer<typeof editSchema>>(workspace, limits, (input) => [editOperation(input, limits())]),
    }),
    multiEditTool(workspace, limits),
    applyPatchTool(workspace, limits),
  ];
}
