import { onTestFinished } from "vitest";
import * as z from "zod/mini";
import { runCommand } from "../../cli/tools/bash.ts";
import { createToolbox, TOOLS } from "../../cli/tools/registry.ts";
import { diskWorkspace } from "../../cli/workspace/disk.ts";
import { defineTool, type Tool, type ToolContext } from "../../shared/agent/tool.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { redact } from "../../shared/secrets.ts";
import { testConfig } from "./config.ts";

export const SECRET = ["gsk", "Zz9".repeat(17)].join("_");

/** Calls a tool by name, with no guard around it. */
export function caller(tools: Tool[], grant = {}) {
  return async (name: string, input, context: Partial<ToolContext> = {}) => {
    const tool = tools.find((tool) => tool.name === name);
    const idle = { signal: new AbortController().signal, onOutput() {}, grant, room: 25_000 };
    return tool.prepare(input).run({ ...idle, ...context } as ToolContext);
  };
}

/** The real tools in a new project. The other options are those of `testConfig`. */
export async function testToolbox({
  vision = undefined,
  confine = (run) => run((argv) => argv),
  canRead = (_path) => true,
  ...options
} = {}) {
  const user = await testConfig(options);
  const workspace = diskWorkspace(user.cwd);
  const { config } = user;
  const toolbox = createToolbox({
    config,
    workspace,
    vision: () => vision,
    redact,
    notify: user.notify,
    canRead,
  });
  onTestFinished(() => toolbox.close());
  return { ...user, ...toolbox, call: caller(toolbox.tools, { confine }) };
}

/** Adds a tool that runs commands, as its author would: a definition, and a line in the registry. */
export function registerScriptTool(changes = {}) {
  TOOLS.push((host) =>
    defineTool({
      name: "run_script",
      description: "Run lines of shell.",
      schema: z.object({ lines: z.array(z.string()) }),
      subject: ({ lines }) => `${lines.length} lines`,
      effects: ({ lines }) => [{ type: "command", command: lines.join("\n") }],
      run: ({ lines }, context) => runCommand({ command: lines.join("\n") }, host, context),
      ...changes,
    }),
  );
  onTestFinished(() => void TOOLS.pop());
}

export function memoryWorkspace(initial: Record<string, string | Uint8Array> = {}) {
  const files = new Map(Object.entries(initial).map(([path, content]) => [path, Buffer.from(content)]));
  const workspace: Workspace = {
    resolve: async (path) => path,
    read: async (path) => files.get(path),
    write: async (path, bytes) => void files.set(path, Buffer.from(bytes)),
    remove: async (path) => void files.delete(path),
  };
  return { files, workspace };
}
