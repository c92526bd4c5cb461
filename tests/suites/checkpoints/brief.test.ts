import { execFileSync } from "node:child_process";
import { existsSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { briefOf } from "../../../cli/session/brief.ts";
import { testConfig } from "../../support/config.ts";
import { writeFiles } from "../../support/machine.ts";
import { playedSession } from "../../support/played-session.ts";

function commitAll({ cwd, env }, branch = "main") {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@a.test", ...args], { cwd, env });
  git("init", "-q", "-b", branch);
  git("add", ".");
  git("commit", "-qm", "Start");
  return git;
}

const changedIn = (config) => /^Changed: (.*)/m.exec(briefOf(config, () => false))?.[1];

test("names the changed files, from a subfolder and a linked worktree too", async () => {
  const user = await testConfig({ files: { "a.txt": "a", "web/b é.txt": "b" } });
  const git = commitAll(user);
  expect(changedIn(user.config)).toBe("nothing");
  git("worktree", "add", "-q", "../linked");
  const linked = join(user.cwd, "../linked");
  writeFiles(user.cwd, { "a.txt": "aa", "web/b é.txt": "bb", "web/new/c.txt": "c" });
  writeFiles(linked, { "d.txt": "d" });
  expect(changedIn(user.config)).toBe("a.txt, web/b é.txt, web/new/");
  expect(changedIn({ ...user.config, cwd: join(user.cwd, "web") })).toBe("b é.txt, new/");
  expect(changedIn({ ...user.config, cwd: linked, root: linked })).toBe("d.txt");
});

test.each([
  ["core.fsmonitor", "touch ran; true"],
  ["filter.own.clean", "touch ran; cat"],
  ["include.path", "../more.config"],
  ["core.hooksPath", "hooks"],
])("runs no program that the repository's %s names", async (key, value) => {
  const files = {
    ".gitattributes": "*.txt filter=own\n",
    "a.txt": "a",
    "more.config": '[filter "own"]\nclean = touch ran && cat\n',
    "hooks/post-index-change": "#!/bin/sh\ntouch ran\n",
  };
  const user = await testConfig({ files });
  execFileSync("chmod", ["+x", join(user.cwd, "hooks/post-index-change")]);
  const git = commitAll(user);
  git("config", key, value);
  utimesSync(join(user.cwd, "a.txt"), 1, 1);
  changedIn(user.config);
  expect(existsSync(join(user.cwd, "ran"))).toBe(false);
  git("status");
  expect(existsSync(join(user.cwd, "ran"))).toBe(true);
});

test("with the longest brief and every tool, the first request stays within 1,000 tokens", async () => {
  const many = (text) =>
    Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`part${n}/index.test.ts`, text]));
  const user = await playedSession({
    files: { ...many("a"), "package.json": '{"scripts": {"test": "node --test"}}' },
    arrange(user) {
      commitAll(user, "feature/ABC-1234-make-the-parser-much-faster");
      writeFiles(user.cwd, many("bb"));
    },
  });
  await user.run("say hi");
  const { messages, tools } = user.lastRequest();
  const tokens = countTokens(JSON.stringify({ messages, tools }));
  console.info(`first request: ${tokens} tokens`);
  expect(messages[0].content).toMatch(
    /Branch: feature.*\nChanged: part0.*…\nTop level: part0.*…\nTests: npm test/,
  );
  expect(tokens).toBeLessThanOrEqual(1000);
});
