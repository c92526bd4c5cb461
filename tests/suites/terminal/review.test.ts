import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { groqErrors, PNG } from "../../support/fake-groq.ts";
import { writeFiles } from "../../support/machine.ts";
import { READY, userAtShell } from "./user.ts";

/** A user whose files are committed on `main`. */
async function userInRepository(script, files) {
  const user = await userAtShell(script, { files });
  const author = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
  const git = (...args) => execFileSync("git", [...author, ...args], { cwd: user.cwd, env: user.env });
  const commit = () => [git("add", "-A"), git("commit", "-qm", "change")];
  git("init", "-qb", "main");
  commit();
  async function open(flags) {
    user.launch(flags);
    await user.shows(READY);
  }
  return { ...user, git, commit, open, write: (more) => writeFiles(user.cwd, more) };
}

test("the working tree is reviewed without its hidden files, and cannot be changed meanwhile", async () => {
  const edit = { calls: [["write_file", { path: "made.txt", content: "x" }]] };
  const old = { "a.js": "one\n", "old.js": "moved\n", ".env": "TOKEN=formerValue81\n", "private.txt": "a\n" };
  const settings = { ".polycode/settings.json": '{"permissions": {"deny": ["read_file:private.txt"]}}' };
  const user = await userInRepository([edit, "One fault."], { ...old, ...settings });
  user.write({ "a.js": "two\n", "né w*.js": "fresh\n", ".env": "TOKEN=x\n", "private.txt": "UNSEEN\n" });
  user.write({ "package-lock.json": "{}", "dot.png": PNG });
  user.git("mv", "old.js", "new.js");
  await user.open("--allow-all");
  user.enter("/review mind the edges");
  await user.shows(/One fault\.[\s\S]*auto · /);
  expect(user.screen()).toMatch(
    /\.env \(hidden\), private\.txt \(hidden\), dot\.png \(binary\), package-lock\.json \(generated\)/,
  );
  const sent = user.sent().join("\n");
  expect(sent).toMatch(/-one\n\+two.*rename to new\.js.*né w\*\.js.*\+fresh.*mind the edges/s);
  expect(sent).not.toMatch(/formerValue81|UNSEEN/);
  expect(existsSync(join(user.cwd, "made.txt"))).toBe(false);
});

test("a clean tree means the branch, and a large one goes file by file until a turn fails", async () => {
  const long = (name) => Array.from({ length: 300 }, (_, line) => `${name}(${line});\n`).join("");
  const user = await userInRepository(["First seen.", groqErrors.wrongKey()], { "base.js": "one\n" });
  user.git("switch", "-qc", "work");
  user.write({ "a.js": long("alpha"), "b.js": long("beta"), "c.js": long("gamma") });
  user.commit();
  await user.open();
  user.enter("/review");
  await user.shows(/changes since main: 3 files, in 3 turns[\s\S]*First seen[\s\S]*2 files went unreviewed/);
  const [first, second] = user.groq.chats.map(({ body }) => body.messages.at(-1).content);
  expect([/alpha\(299\)/.test(first), /beta/.test(first), /beta\(299\)/.test(second)]).toEqual([
    true,
    false,
    true,
  ]);
  user.enter("/review work");
  await user.shows("There are no changes to review.");
});

test("git's settings start no program unless the user agrees", async () => {
  const user = await userInRepository([], { "a.js": "one\n", ".gitattributes": "* filter=own\n" });
  user.git("config", "filter.own.clean", "touch filtered; cat");
  user.write({ "a.js": "two\n" });
  await user.open();
  user.enter("/review");
  await user.shows("can start programs");
  user.press("n");
  await user.hides("can start programs");
  await user.shows(READY);
  expect(existsSync(join(user.cwd, "filtered"))).toBe(false);
});
