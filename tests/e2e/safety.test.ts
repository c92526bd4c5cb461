import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeGroq } from "../support/fake-groq.ts";
import { DUMMY_KEYS, dummyPrivateKey } from "../support/keys.ts";
import { machine, writeFiles } from "../support/machine.ts";

const bash = (command) => ({ calls: [["bash", { command }]] });
const SETTINGS = ".polycode/settings.json";

async function turn(script, options, ...flags) {
  const groq = await fakeGroq(script);
  const user = machine({ ...options, env: groq.env });
  const output = await user.run(["-p", "fix the build in src/main.c", ...flags]);
  return { ...user, ...output, chats: groq.chats, has: (path) => existsSync(join(user.cwd, path)) };
}

test("with nobody to ask, a command is denied, the model is told, and stderr names the flag", async () => {
  const { stdout, stderr, chats, has } = await turn(
    [bash("touch x"), "Could not."],
    {},
    "--output-format",
    "json",
  );
  expect(JSON.parse(stdout)).toMatchObject({ denied: 1, stop_reason: "done" });
  expect(chats[1].body.messages.at(-1).content).toContain("needs approval");
  expect(stderr).toContain("--allow-all");
  expect(has("x")).toBe(false);
});

test("the shell flags repeat, and a denial wins under --allow-all", async () => {
  const flags =
    "--allow-all --shell-allow touch --shell-allow mkdir --shell-deny mkdir --shell-deny rm".split(" ");
  const { has } = await turn([bash("touch a"), bash("touch b && mkdir c"), "Done."], {}, ...flags);
  expect(["a", "b", "c"].map(has)).toEqual([true, false, false]);
});

test("a cloned project gains nothing until it is trusted", async () => {
  const hooks = { userPromptSubmit: [{ command: "touch hooked", timeoutMs: 30_000 }] };
  const files = { [SETTINGS]: JSON.stringify({ permissions: { mode: "auto" }, hooks }) };
  const untrusted = await turn([bash("touch ran"), "Done."], { files });
  expect(["hooked", "ran"].map(untrusted.has)).toEqual([false, false]);
  expect(untrusted.stderr.match(/--trust-project/g)).toHaveLength(1);
  const trusted = await turn([bash("touch ran"), "Done."], { files }, "--trust-project");
  expect(["hooked", "ran"].map(trusted.has)).toEqual([true, true]);
});

test("a prompt that a hook blocks reaches no model, and fails the run", async () => {
  const hooks = { userPromptSubmit: [{ command: "echo not today; exit 2", timeoutMs: 30_000 }] };
  const homeFiles = { [SETTINGS]: JSON.stringify({ hooks }) };
  const { code, stdout } = await turn([], { homeFiles }, "--allow-all", "--output-format", "json");
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    stop_reason: "hook_blocked",
    result: expect.stringContaining("not today"),
  });
});

test.each([
  [".polycode/rules.yaml", "commands:\n  - '('"],
  [SETTINGS, "{\n  oops"],
])("a broken %s stops the run with its line", async (path, text) => {
  const { code, stderr } = await turn([], { homeFiles: { [path]: text } });
  expect([code, stderr]).toEqual([2, expect.stringContaining(`${path}:2:`)]);
});

test("a secret that is split or cut reaches neither the model, the terminal nor the log", async () => {
  const [key, pem] = [DUMMY_KEYS["github-token"], dummyPrivateKey()];
  const files = { token: key, "bundle.txt": pem, many: `${key} `.repeat(500) };
  const script = [
    bash("head -c 12 token; sleep 0.1; tail -c +13 token; echo; head -n 5 bundle.txt"),
    bash("cat many"),
    { calls: [["read_file", { path: "bundle.txt", offset: 4, limit: 2 }]] },
    "Done.",
  ];
  const flags = ["--allow-all", "--max-output-chars", "333", "--output-format", "stream-json"];
  const { stdout, stderr, chats, home } = await turn(script, { files }, ...flags);
  const days = readdirSync(join(home, "history")).filter((name) => name.endsWith(".jsonl"));
  const log = days.map((name) => readFileSync(join(home, "history", name), "utf8")).join("");
  for (const seen of [stdout + stderr, log, JSON.stringify(chats.map(({ body }) => body))]) {
    expect(seen).toContain("[REDACTED:github-token]");
    for (const part of [key.slice(0, 8), key.slice(-8), pem.split("\n")[3].slice(0, 16)])
      expect(seen).not.toContain(part);
  }
});

test("what a .env file holds reaches no model, log or export: mentioned, read, quoted or recalled", async () => {
  const secret = "w1nter-Lake";
  const read = { calls: [["read_file", { path: ".env" }]] };
  const groq = await fakeGroq([read, `The mail password is ${secret}.`, "As before."]);
  const user = machine({ files: { ".env": `PORT=3000\nSMTP_PASSWORD=${secret}\n` }, env: groq.env });
  await user.run(["-p", "--permission-mode", "plan", "check the mail password in @.env"]);
  const exported = await user.run(["export", "-o", "-"]);
  await user.run(["-p", "remind me what we said about the mail password in the project"]);
  expect(JSON.stringify(groq.chats.at(-1).body)).toContain("The mail password is [REDACTED:secret]");
  for (const seen of [exported.stdout, JSON.stringify(groq.chats.map(({ body }) => body))]) {
    expect(seen).toContain("PORT=3000");
    expect(seen).not.toContain(secret);
  }
});

test("with no sandbox, auto does not destroy what is outside the project, and the result says there is none", async () => {
  const groq = await fakeGroq([bash("rm -rf ~/Documents"), "Could not."]);
  const user = machine({ homeFiles: { "Documents/cv.txt": "" }, env: { ...groq.env, PATH: "/nowhere" } });
  const { stdout } = await user.run(["-p", "--allow-all", "--output-format", "json", "tidy the files"]);
  expect(JSON.parse(stdout)).toMatchObject({ denied: 1, sandboxed: false });
  expect(existsSync(join(user.userHome, "Documents/cv.txt"))).toBe(true);
});

test("an export leaves out, or refuses, a secret that became known later, and prints its path as text", async () => {
  const user = await turn(["It is w1nter-Lake."], {});
  writeFiles(user.cwd, { "api/.env": "SMTP_PASSWORD=w1nter-Lake" });
  expect((await user.run(["export", "--format", "markdown", "-o", "-"])).stdout).toContain(
    "It is \\[REDACTED:secret].",
  );
  mkdirSync(join(user.cwd, "\x1b[2J"));
  expect(await user.run(["export", "--force", "-o", "-"])).toMatchObject({
    stdout: "",
    stderr: expect.stringContaining("holds a secret"),
  });
  const { stdout } = await user.run(["export", "--keep-secrets", "-o", "\x1b[2J"]);
  expect([stdout.includes("\x1b"), stdout]).toEqual([false, expect.stringContaining(".jsonl")]);
});
