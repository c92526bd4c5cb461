import * as z from "zod/mini";
import { defineTool, type Guard, type Tool } from "../../shared/agent/tool.ts";
import { DEFAULT_LIMITS, type Limits } from "../../shared/files/limits.ts";
import { fileTools } from "../../shared/files/tools.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import type { Model } from "../../shared/models/model.ts";
import type { Config } from "../config/config.ts";
import { commandEnv } from "../system/process/command-env.ts";
import { findShell } from "../system/process/shell.ts";
import type { Bash } from "./bash.ts";

export interface ToolboxOptions {
  config: Config;
  workspace: Workspace;
  /** Asked at each call, as the route can change during a session. */
  vision?(): Model | undefined;
  redactor: Pick<Guard, "redact" | "redactStream">;
  /** Wraps the shell's argv in the sandbox, if there is one. */
  confine(argv: string[]): Promise<string[]>;
  /** False for a file that rules hide, which searches then leave out. */
  canRead(relativePath: string): boolean;
}

export interface Toolbox {
  tools: Tool[];
  shellName: string;
  /** Ends the processes that commands left in the background. */
  close(): Promise<void>;
}

const text = z.string().check(z.minLength(1));

/** The built-in tools. Only their specs are made here: each one's code is loaded when it is first called. */
export function createToolbox({
  config,
  workspace,
  vision,
  redactor,
  confine,
  canRead,
}: ToolboxOptions): Toolbox {
  const limits: Limits = {
    maxFileBytes: config.settings.limits?.maxFileBytes ?? DEFAULT_LIMITS.maxFileBytes,
    maxOutputChars: config.settings.limits?.maxOutputChars ?? DEFAULT_LIMITS.maxOutputChars,
    redact: (text) => redactor.redact(text),
  };
  const shell = findShell(config.env);
  const scope = () => ({ cwd: config.cwd, env: commandEnv(config.env), workspace, limits, canRead });
  let bash: Bash | undefined;

  const tools = [
    defineTool({
      name: "bash",
      description: `Run a ${shell.name} command in the working folder. timeout is in seconds.`,
      access: "execute",
      schema: z.object({ command: text, timeout: z.optional(z.number().check(z.nonnegative())) }),
      subject: ({ command }) => command,
      async run(input, context) {
        const { createBash } = await import("./bash.ts");
        const { maxOutputChars } = limits;
        bash ??= createBash({ config, shell, maxOutputChars, confine, redactor });
        return bash.run(input, context);
      },
    }),
    ...fileTools(workspace, limits),
    defineTool({
      name: "glob",
      description: "Find files by name, such as *.py or src/**/*.ts. * lists the project.",
      access: "read",
      schema: z.object({ pattern: text }),
      subject: ({ pattern }) => pattern,
      run: async ({ pattern }, { signal }) => (await import("./glob.ts")).glob(pattern, scope(), signal),
    }),
    defineTool({
      name: "grep",
      description: "Search inside files with a regex. path narrows it to a file or folder.",
      access: "read",
      schema: z.object({ pattern: text, path: z.optional(z.string()) }),
      subject: ({ pattern }) => pattern,
      run: async (input, { signal }) => (await import("./grep.ts")).grep(input, scope(), signal),
    }),
    defineTool({
      name: "describe_image",
      description: "Look at an image file and describe it, or answer a question about it.",
      access: "read",
      schema: z.object({ path: text, question: z.optional(z.string()) }),
      subject: ({ path }) => path,
      async run(input, context) {
        const { describeImage } = await import("./describe-image.ts");
        return describeImage(input, { workspace, vision: vision?.(), limits }, context);
      },
    }),
    defineTool({
      name: "fetch_url",
      description: "Read a public web page as text.",
      access: "network",
      schema: z.object({ url: text }),
      subject: ({ url }) => url,
      async run({ url }, { signal }) {
        const { fetchUrl } = await import("./fetch-url.ts");
        const { realNetwork } = await import("./web/network.ts");
        return fetchUrl(url, { network: realNetwork(config.env), limits }, signal);
      },
    }),
    defineTool({
      name: "web_search",
      description: "Search the web. Gives titles, URLs and snippets.",
      access: "network",
      schema: z.object({ query: text }),
      subject: ({ query }) => query,
      async run({ query }, { signal }) {
        const { webSearch } = await import("./web-search.ts");
        return webSearch(query, { config, limits }, signal);
      },
    }),
  ];

  return { tools, shellName: shell.name, close: async () => bash?.close() };
}
