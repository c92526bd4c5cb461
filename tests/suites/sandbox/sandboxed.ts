import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeFiles } from "../../support/machine.ts";
import { guarded } from "../../support/safety.ts";

export const GITCONFIG = "[user]\n\tname = Test\n\temail = test@example.com\n";

/** A user in `auto` with a real sandbox. The options are those of `guarded`. */
export async function sandboxed({ sandbox = {}, settings = {}, homeFiles = {}, ...more } = {}) {
  const user = await guarded({
    flags: { allowAll: true },
    homeFiles: { ".bashrc": "mine", ".gitconfig": GITCONFIG, ...homeFiles },
    settings: { sandbox: { enabled: true, ...sandbox }, ...settings },
    ...more,
  });
  return {
    ...user,
    /** Rules cannot see into a script, so only the sandbox stands in its way. */
    script(text, before = "") {
      writeFiles(user.config.cwd, { "script.sh": text });
      return user.bash(`${before}sh script.sh`);
    },
    /** What the user runs in the project's root, outside the sandbox. */
    outside: (line) =>
      execFileSync("sh", ["-ec", line], { cwd: user.cwd, env: user.env, encoding: "utf8", stdio: "pipe" }),
    readHome: (path) => readFileSync(join(user.userHome, path), "utf8"),
  };
}
