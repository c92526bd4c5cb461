import { RE2JS } from "re2js";
import * as z from "zod/mini";
import { defineTool, nonEmpty as pattern, type Tool } from "../../../../shared/agent/tool.ts";
import { pathMatcher } from "../../../../shared/files/glob.ts";
import { clip } from "../../../../shared/files/limits.ts";
import { decode, splitLines } from "../../../../shared/files/text.ts";
import { redact } from "../../../../shared/secrets.ts";
import type { MemoryWorkspace } from "./workspace.ts";

const MAX_MATCHES = 200;
const MAX_LINE_CHARS = 300;

/** RE2 takes linear time, so no pattern can freeze the tab. What it cannot read is taken as plain text. */
function compile(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch {
    return RE2JS.compile(RE2JS.quote(pattern));
  }
}

/** `glob` and `grep`, where there is no ripgrep. */
export function searchTools(workspace: MemoryWorkspace): Tool[] {
  async function filesMatching(glob: string) {
    const matches = await pathMatcher(glob, { workspace });
    return [...workspace.files].filter(([path]) => matches(path));
  }

  return [
    defineTool({
      name: "glob",
      description: "Find files by name, such as *.css. * lists the project.",
      onlyReads: true,
      schema: z.object({ pattern }),
      effects: () => [{ type: "read", path: "." }],
      async run(input) {
        const paths = (await filesMatching(input.pattern)).map(([path]) => path);
        return { text: paths.sort().join("\n") || "No files match." };
      },
    }),
    defineTool({
      name: "grep",
      description: "Search inside files with a regex. path narrows it to a file or folder.",
      onlyReads: true,
      schema: z.object({ pattern, path: z.optional(z.string()) }),
      effects: () => [{ type: "read", path: "." }],
      async run(input) {
        const regex = compile(input.pattern);
        const found = (await filesMatching(input.path || "*"))
          .filter(([, bytes]) => !bytes.includes(0))
          .flatMap(([path, bytes]) =>
            splitLines(redact(decode(bytes))).flatMap((line, at) =>
              regex.matcher(line).find() ? `${path}:${at + 1}:${clip(line, MAX_LINE_CHARS)}` : [],
            ),
          );
        const more =
          found.length > MAX_MATCHES ? "\n[There are more matches. Narrow the pattern or the path.]" : "";
        return { text: found.slice(0, MAX_MATCHES).join("\n") + more || "No matches." };
      },
    }),
  ];
}
