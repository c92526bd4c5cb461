// One turn of ten steps in a clone of this repository, in each agent's own tools.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const TASK = "fix the comments in shared/errors.ts, shared/json.ts and shared/timers.ts";
/** Each with a name that it exports. */
const FILES = {
  "shared/errors.ts": "UsageError",
  "shared/json.ts": "JsonObject",
  "shared/timers.ts": "MAX_TIMER_MS",
};
const MARK = " // checked";

const call = (tool, input) => ({ tool, input });
const patch = (path, from, to) =>
  `*** Begin Patch\n*** Update File: ${path}\n@@\n-${from}\n+${to}\n*** End Patch`;

const TOOLS = {
  polycode: {
    read: (path) => call("read_file", { path }),
    edit: (path, old_text, new_text) => call("edit_file", { path, old_text, new_text }),
  },
  claude: {
    read: (file_path) => call("Read", { file_path }),
    edit: (file_path, old_string, new_string) => call("Edit", { file_path, old_string, new_string }),
  },
  // It reads through the shell, and takes a patch from there without starting one.
  codex: {
    read: (path) => ({ shell: `cat ${path}` }),
    edit: (...edit: [string, string, string]) => ({ shell: `apply_patch <<'EOF'\n${patch(...edit)}\nEOF` }),
  },
  pi: {
    read: (path) => call("read", { path }),
    edit: (path, oldText, newText) => call("edit", { path, edits: [{ oldText, newText }] }),
  },
};

export function tenSteps(folder: string, env) {
  const git = (...args) => execFileSync("git", args, { cwd: folder, env, encoding: "utf8" });
  execFileSync("git", ["clone", "--quiet", fileURLToPath(new URL("../../..", import.meta.url)), folder], {
    env,
  });
  const [a, b, c] = Object.entries(FILES).map(([name, word]) => {
    const path = join(folder, name);
    const line = /^export .*/m.exec(readFileSync(path, "utf8"))[0];
    return { path, line, word };
  });

  return {
    files: git("ls-files").split("\n").length - 1,
    /** Nine calls, each with a text that its result must hold. The answer is the tenth step. */
    callsOf(agent: keyof typeof TOOLS) {
      const read = ({ path, word }) => ({ reply: TOOLS[agent].read(path), shows: word });
      const edit = ({ path, line }) => ({ reply: TOOLS[agent].edit(path, line, line + MARK), shows: "" });
      const run = (shell, shows) => ({ reply: { shell }, shows });
      return [
        run("git grep -c onlyReads -- shared", "shared/agent/tool.ts"),
        read(a),
        read(b),
        edit(a),
        edit(b),
        run("git diff --stat > changes.txt && cat changes.txt", "2 files changed"),
        read(c),
        edit(c),
        run("git diff --stat > changes.txt && cat changes.txt", "3 files changed"),
      ];
    },
    /** Says whether the turn made its changes, and takes them back. */
    reset() {
      const isDone = git("diff").split(MARK).length === Object.keys(FILES).length + 1;
      git("checkout", "--quiet", ".");
      git("clean", "--quiet", "--force");
      return isDone;
    },
  };
}
