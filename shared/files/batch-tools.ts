// Several changes in one call. Each model is offered the form that it writes best, and any may call either.
import * as z from "zod/mini";
import { defineTool, nonEmpty, type PlainCall, type Tool } from "../agent/tool.ts";
import { messageOf } from "../errors.ts";
import type { ModelInfo } from "../models/model.ts";
import { applyEdit, type Edit } from "./edit.ts";
import { applyHunks } from "./hunks.ts";
import type { ToolLimits } from "./limits.ts";
import { type Hunk, parsePatch, type Section, sideOf } from "./patch.ts";
import type { Workspace } from "./workspace.ts";
import { type Operation, type Unmask, writing } from "./writes.ts";

const writesPatches = ({ id, upstream = id }: ModelInfo) => /gpt-?oss/i.test(upstream);

export function editOperation(
  input: Edit & { path: string },
  limits: ToolLimits,
): Operation & { type: "edit" } {
  return {
    type: "edit",
    path: input.path,
    revise: (bytes, unmask) =>
      applyEdit(
        bytes,
        { ...input, old_text: unmask(input.old_text), new_text: unmask(input.new_text) },
        limits,
      ),
  };
}

export function applyPatchTool(workspace: Workspace, limits: () => ToolLimits): Tool {
  return defineTool<{ patch: string }>({
    name: "apply_patch",
    description:
      "Change files, all or none: *** Begin Patch, then *** Add/Delete/Update File: path sections with @@ hunks, then *** End Patch.",
    isOffered: writesPatches,
    needs: ["edit_file", "write_file"],
    schema: z.object({ patch: z.string() }),
    subject: ({ patch }) => String(parsePatch(patch).map(({ path }) => path)),
    amountsTo: ({ patch }) => parsePatch(patch).flatMap(plainCalls),
    ...writing<{ patch: string }>(workspace, limits, ({ patch }) =>
      parsePatch(patch).flatMap((section) => operationsOf(section, limits())),
    ),
  });
}

export function multiEditTool(workspace: Workspace, limits: () => ToolLimits): Tool {
  const edit = z.object({
    path: nonEmpty,
    old_text: z.string(),
    new_text: z.string(),
    replace_all: z.optional(z.boolean()),
  });
  const schema = z.object({ edits: z.array(edit).check(z.minLength(1)) });
  type Input = z.infer<typeof schema>;
  return defineTool<Input>({
    name: "multi_edit",
    description: "Make several edit_file changes in order, all or none.",
    isOffered: (model) => !writesPatches(model) && !model.small,
    needs: ["edit_file"],
    schema,
    subject: ({ edits }) => String([...new Set(edits.map(({ path }) => path))]),
    amountsTo: ({ edits }) => edits.map((input) => ({ name: "edit_file", input })),
    ...writing<Input>(workspace, limits, ({ edits }) =>
      edits.map((input, at) => numbered(editOperation(input, limits()), at + 1)),
    ),
  });
}

function numbered(operation: Operation & { type: "edit" }, number: number): Operation {
  return {
    ...operation,
    revise(bytes, unmask) {
      try {
        return operation.revise(bytes, unmask);
      } catch (error) {
        throw new Error(`Edit ${number}: ${messageOf(error)}`);
      }
    },
  };
}

function operationsOf(section: Section, limits: ToolLimits): Operation[] {
  const { path } = section;
  if (section.action === "Add") return [{ type: "write", path, content: section.content }];
  if (section.action === "Delete") return [{ type: "delete", path }];
  const { hunks, moveTo } = section;
  const revise = (bytes: Uint8Array, unmask: Unmask) =>
    applyHunks(
      bytes,
      hunks.map((hunk) => unmasked(hunk, unmask)),
      limits,
    );
  return [
    ...(hunks.length > 0 ? [{ type: "edit", path, revise } as const] : []),
    ...(moveTo ? [{ type: "move", path, to: moveTo } as const] : []),
  ];
}

function unmasked(hunk: Hunk, unmask: Unmask): Hunk {
  const runs = hunk.runs.map(({ sign, lines }) => ({ sign, lines: unmask(lines.join("\n")).split("\n") }));
  return { ...hunk, runs, anchors: hunk.anchors.map(unmask) };
}

function plainCalls(section: Section): PlainCall[] {
  const { path } = section;
  if (section.action === "Add") return [{ name: "write_file", input: { path, content: section.content } }];
  const removal = { name: "write_file", input: { path, content: "", deleted: true } };
  if (section.action === "Delete") return [removal];
  const { hunks, moveTo } = section;
  const edits = hunks.map((hunk) => ({
    name: "edit_file",
    input: {
      path: moveTo ?? path,
      old_text: sideOf(hunk, "-").join("\n"),
      new_text: sideOf(hunk, "+").join("\n"),
    },
  }));
  if (!moveTo) return edits;
  return [removal, { name: "write_file", input: { path: moveTo, content: "", moved_from: path } }, ...edits];
}
