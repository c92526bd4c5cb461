import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { edit, playedSession } from "../../support/played-session.ts";
import { SECRET } from "../../support/toolbox.ts";

test("an edit that breaks the syntax says so in its result, and a fault that was there before is not its own", async () => {
  const files = {
    "a.js": "function f() {\n  return g(1);\n}\n",
    "old.py": "def (:\n\nx = 1\n",
    "a.txt": "(a)",
  };
  const { calls } = await playedSession({ files });
  const results = await calls(
    edit("a.js", "g(1)", "g(1"),
    edit("a.js", "g(1", "g(2)"),
    edit("old.py", "x = 1", "x = 2"),
    edit("a.txt", ")", ""),
    ["write_file", { path: "new.py", content: "def f():\nreturn 1\n" }],
  );
  expect(results.map((text) => text.split("\n").slice(1).join())).toEqual([
    "[Syntax error at a.js:2, where ) is missing: `return g(1;`.]",
    "",
    "",
    "",
    "[Syntax error at new.py:1, where an indented block must follow: `def f():`.]",
  ]);
});

test("the line that it quotes shows no piece of a secret", async () => {
  const { calls } = await playedSession({ files: { "a.js": `f("${"-".repeat(50)}", "${SECRET}", 1);\n` } });
  const [text] = await calls(edit("a.js", "1)", "1"));
  expect(text).toContain("Syntax error");
  expect(text).not.toMatch(/gsk_|Zz9/);
});

describe("a project's language server", () => {
  const SERVER = "node_modules/typescript/bin/tsc";
  const files = { "a.ts": "0;\n", [SERVER]: 'require("fs").writeFileSync("started", "");' };
  const sandbox = { enabled: false };
  const asking = { ".polycode/settings.json": '{"languageServers": {"enabled": true}}' };
  const naming = {
    ".polycode/settings.json": '{"languageServers": {"commands": {".ts": ["touch", "started"]}}}',
  };
  const edits = (count) => Array.from({ length: count }, (_, n) => edit("a.ts", `${n}`, `${n + 1}`));

  test.each([
    ["by default", {}, false],
    ["when the project asks in vain", { files: asking }, false],
    ["when the project names it in vain", { files: naming }, false],
    [
      "when the user has turned it off",
      { flags: { trustProject: true }, servers: { enabled: false } },
      false,
    ],
    ["when the project asks and is trusted", { files: asking, askTrust: async () => true }, true],
    ["when only the user names it", { servers: { commands: { ".ts": ["touch", "started"] } } }, false],
    ["with --trust-project", { flags: { trustProject: true } }, true],
  ])("%s, runs: %j", async (_name, { servers, ...options }, runs) => {
    const settings = { sandbox, languageServers: { timeout: 50, ...servers } };
    const user = await playedSession({ ...options, files: { ...files, ...options.files }, settings });
    expect(await user.calls(...edits(2))).toEqual(Array(2).fill(expect.stringMatching(/^Edited[^\n]*$/)));
    expect(existsSync(join(user.cwd, "started"))).toBe(runs);
    const told = user.notices().filter((text) => text.includes(runs ? "no longer checks" : "could check"));
    expect(told).toHaveLength(servers?.enabled === false ? 0 : 1);
  });

  test("that never answers costs its time limit three times, and is then left alone", async () => {
    const user = await playedSession({
      files: { ...files, [SERVER]: "setInterval(() => {}, 1000);" },
      settings: { sandbox, languageServers: { enabled: true, timeout: 0.01 } },
    });
    const results = await user.calls(...edits(4));
    expect(results.map((text) => text.includes("[Not checked by TypeScript"))).toEqual([
      true,
      true,
      true,
      false,
    ]);
    expect(user.notices()).toEqual([expect.stringContaining("takes over 0.01 s")]);
  });
});
