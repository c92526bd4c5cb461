// Several processes in one project and one home, and processes that end badly.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { listSessions } from "../../../cli/history/sessions.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { BIN, machine } from "../../support/machine.ts";

const ACT = ["-p", "--allow-all", "change the files in this project"];
const never = new Promise(() => {});
const soon = (check) => vi.waitFor(check, { timeout: 30_000 });

test("eight sessions that edit one file lose no edit", async () => {
  const lines = (word) => Array.from({ length: 160 }, (_, n) => `${word} ${n};\n`).join("");
  const user = machine({ files: { f: lines("old") } });
  const session = async (_, number) => {
    const edit = (_, n) => [
      "edit_file",
      { path: "f", old_text: `old ${n * 8 + number};`, new_text: `new ${n * 8 + number};` },
    ];
    const groq = await fakeGroq([{ calls: Array.from({ length: 20 }, edit) }, "Done."], {
      tokensPerMinute: 250_000,
    });
    return user.run(ACT, { env: groq.env });
  };
  for (const { code, stderr } of await Promise.all(Array.from({ length: 8 }, session)))
    expect(code, stderr).toBe(0);
  expect(user.read("f")).toBe(lines("new"));
  expect((await user.run(["--verify"])).code).toBe(0);
}, 180_000);

test("a command's deletions come back after kill -9, and not while the turn still runs", async () => {
  const groq = await fakeGroq([{ calls: [["bash", { command: "rm a; sleep 600" }]] }]);
  const user = machine({ files: { a: "precious" }, env: groq.env });
  const { child, done } = user.start(ACT);
  await soon(() => expect(existsSync(join(user.cwd, "a"))).toBe(false));
  expect((await user.run(["undo"])).stderr).toContain("is still running");
  child.kill("SIGKILL");
  await done;
  await user.run(["undo"]);
  expect(user.read("a")).toBe("precious");
});

test("a session that was killed in a container can be resumed at once, and not before", async () => {
  const groq = await fakeGroq([() => never, "Resumed."]);
  const user = machine({ env: groq.env });
  const container = ["--dev-bind", "/", "/", "--unshare-pid", "--proc", "/proc", "--die-with-parent"];
  const child = spawn("bwrap", [...container, process.execPath, BIN, ...ACT], {
    ...user,
    stdio: ["ignore", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  await soon(() => expect(groq.chats).toHaveLength(1));
  const resume = () => user.run(["-p", "--resume", listSessions(user)[0].id, "go on"]);
  expect((await resume()).stderr).toContain("is open in process");
  child.stdout.resume();
  child.kill("SIGKILL");
  await once(child, "close");
  expect(await resume()).toMatchObject({ code: 0, stdout: "Resumed.\n" });
});

test("a hook that formats a written file is undone with the write", async () => {
  const hooks = { postToolUse: [{ command: "echo ';' >> a" }] };
  const groq = await fakeGroq([
    { calls: [["edit_file", { path: "a", old_text: "old", new_text: "new" }]] },
    "Done.",
  ]);
  const user = machine({
    files: { a: "old" },
    homeFiles: { ".polycode/settings.json": JSON.stringify({ hooks }) },
    env: groq.env,
  });
  await user.run(ACT);
  expect(user.read("a")).toBe("new;\n");
  expect((await user.run(["undo"])).code).toBe(0);
  expect(user.read("a")).toBe("old");
});

test("in the home folder a destructive command is not run unasked, even with --allow-all", async () => {
  const groq = await fakeGroq([{ calls: [["bash", { command: "rm a" }]] }, "Done."]);
  const user = machine({ files: { a: "precious" }, env: groq.env });
  const { stderr } = await user.run(ACT, { env: { HOME: user.cwd } });
  expect([user.read("a"), stderr]).toEqual([
    "precious",
    expect.stringContaining("No checkpoint can be taken"),
  ]);
});
