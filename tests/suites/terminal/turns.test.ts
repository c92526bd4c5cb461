import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { held } from "../../support/agent-script.ts";
import { groqErrors } from "../../support/fake-groq.ts";
import { never, READY, times, userAtShell, userInRepl } from "./user.ts";

const bash = (command) => ({ calls: [["bash", { command }]] });
const edit = (old_text, new_text) => ({ calls: [["edit_file", { path: "a.txt", old_text, new_text }]] });

test("approvals are once, no with a reason, or always, and /undo takes the turn back", async () => {
  const user = await userInRepl(
    [edit("one", "uno"), bash("touch first"), bash("touch second"), bash("touch second"), "Finished."],
    { files: { "a.txt": "one\ntwo\n" } },
  );
  user.enter("fix a.txt");
  await user.shows(/\? edit_file a\.txt\s+1 - one\s+1 \+ uno/);
  user.paste("y");
  user.press("Enter");
  await user.shows("? bash touch first");
  user.press("r");
  await user.shows("What should it do instead?");
  user.enter("call it second");
  await user.shows("? bash touch second");
  user.press("a");
  await user.shows("Finished.");
  expect(user.read("a.txt")).toBe("uno\ntwo\n");
  expect(["first", "second"].map((name) => existsSync(join(user.cwd, name)))).toEqual([false, true]);
  expect(user.sent()).toContain("The user said no: call it second");
  expect(user.screen("-e")).toContain("\x1b[32m+ uno".replace("+ ", "+\x1b[39m \x1b[32m"));

  user.enter("/undo");
  await user.shows("restored a.txt");
  expect(user.read("a.txt")).toBe("one\ntwo\n");
  user.groq.steps.push("Noted.");
  user.enter("try another way");
  await user.shows("Noted.");
  expect(user.sent().at(-1)).toContain("The user undid the last changes to a.txt, second.");
});

test.each(["Escape", "C-c"])("%s stops a running command, and the session goes on", async (key) => {
  const user = await userInRepl([bash("echo tick$((1+1)); sleep 600"), "Still here."], {
    flags: "--allow-all",
  });
  user.enter("run the slow thing");
  await user.shows("│ tick2");
  user.press(key);
  await user.shows("Interrupted.");
  user.enter("and now?");
  await user.shows("Still here.");
  user.press("C-c");
  await user.shows("Press Ctrl-C again to leave");
  user.press("C-c");
  await user.ended(0);
});

test("an approval too tall for the screen is printed whole, and the draft is kept", async () => {
  const content = Array.from({ length: 80 }, (_, line) => `row${line}`).join("\n");
  const reply = held({ calls: [["write_file", { path: "big.txt", content }]] });
  const user = await userInRepl([() => reply, "Declined."]);
  user.enter("write big.txt");
  await user.shows("Type to steer");
  user.type("why");
  await user.shows("› why");
  reply.release();
  await user.shows(/row0\s[\s\S]*row79\s+Allow the write_file above\?/);
  user.press("n");
  await user.shows(/Declined\.[\s\S]*› why/);
});

test.each(["add a test first", "you need not", "not now"])(
  "%j, typed key by key at an approval, is a reason",
  async (reason) => {
    const user = await userInRepl([bash("touch a"), "Finished."]);
    user.enter("run it");
    await user.shows("? bash touch a");
    user.press(reason[0]);
    user.type(reason.slice(1));
    await user.shows(`› ${reason}`);
    user.press("Enter");
    await user.shows("Finished.");
    expect(existsSync(join(user.cwd, "a"))).toBe(false);
    expect(user.sent()).toContain(`The user said no: ${reason}`);
  },
);

test("one answer allows all edits, and a command that only reads is never asked about", async () => {
  const write = (path) => ({ calls: [["write_file", { path, content: "new" }]] });
  const user = await userInRepl([write("a.txt"), write("src/b.js"), bash("ls src | wc -l"), "Finished."]);
  user.enter("make the files");
  await user.shows("all edits in this session");
  user.press("e");
  await user.shows("Finished.");
  expect([user.read("src/b.js"), user.sent().at(-1)]).toEqual(["new", "1"]);
});

test("words at an approval are an answer or a reason, and no letter inside them allows anything", async () => {
  const names = ["a", "b", "c"];
  const user = await userInRepl([...names.map((name) => bash(`touch ${name}`)), "Finished."]);
  user.enter("run them");
  await user.shows("? bash touch a");
  user.enter("yes");
  await user.shows("? bash touch b");
  user.enter("ask me later");
  await user.shows("? bash touch c");
  user.type("wait");
  await user.shows(/instead\?\s+› wait/);
  user.press("Escape");
  await user.shows("? bash touch c");
  user.type("3");
  await user.shows("› 3");
  user.press("Enter");
  await user.shows("Finished.");
  expect(names.map((name) => existsSync(join(user.cwd, name)))).toEqual([true, false, false]);
  expect(user.sent().slice(2).filter(Boolean)).toEqual([
    "[no output]",
    "The user said no: ask me later",
    "The user said no: 3",
  ]);
});

test.each([
  ["", "/exit\r"],
  ["", "\x04"],
  ["TERM=dumb", "/exit\r"],
  ["TERM=dumb", "\x04"],
])("a message typed before the start is answered before leaving: %s %j", async (variables, leave) => {
  const user = await userAtShell(["Hello."]);
  const run = user.launch("", `echo wait$((1+1)); until [ -e go ]; do sleep 0.1; done; ${variables}`);
  await user.shows("wait2");
  user.type(`hi\r${leave}`);
  writeFileSync(join(user.cwd, "go"), "");
  await run.ended(0);
  expect(user.screen()).toMatch(/Hello\.[\s\S]*To go on/);
  expect(user.sent().at(-1)).toBe("hi");
});

test("Esc at an approval stops the turn and runs nothing", async () => {
  const user = await userInRepl([bash("touch made")]);
  user.enter("run it");
  await user.shows("Yes, once");
  user.press("Escape");
  await user.shows("Interrupted.");
  expect(existsSync(join(user.cwd, "made"))).toBe(false);
});

test("a session killed during a command resumes, with what it had shown", async () => {
  const user = await userInRepl([bash("echo tick$((1+1)); sleep 600"), "Back."], {
    flags: "--allow-all",
    before: `sh -c 'echo $$ > pid; exec "$@"' sh`,
  });
  user.enter("run the slow thing");
  await user.shows("│ tick2");
  process.kill(Number(user.read("pid")), "SIGKILL");
  await user.shows("Killed");
  user.tmux("respawn-pane", "-k");
  user.tmux("clear-history");
  user.launch("--resume");
  await user.shows(/› run the slow thing[\s\S]*Ask, or/);
  user.enter("go on");
  await user.shows("Back.");
});

test("text typed during a turn steers its next step, and a command waits for its end", async () => {
  const user = await userInRepl([bash("until [ -e go ]; do sleep 0.1; done"), "Steered."], {
    flags: "--allow-all",
  });
  user.enter("run the wait");
  await user.shows("○ bash");
  user.enter("use tabs");
  await user.shows("next: use tabs");
  user.enter("/history");
  await user.shows("next: /history");
  writeFileSync(join(user.cwd, "go"), "");
  await user.shows(/› use tabs[\s\S]*Steered\.[\s\S]*\d+ rows in/);
  expect(user.sent().at(-1)).toContain("use tabs");
});

test("a rate limit is counted down, and reasoning shows on request", async () => {
  const user = await userInRepl([{ reasoning: "Pondering.", text: "Hello." }, groqErrors.minuteLimit(80)]);
  user.enter("hi");
  await user.shows("Hello.");
  expect(user.screen()).not.toContain("Pondering.");
  user.press("C-t");
  await user.shows("Pondering.");
  user.enter("hi again");
  await user.shows(/Going on in 1m \d+s/);
  const [first] = /Going on in 1m \d+s/.exec(user.screen());
  await user.hides(first);
  user.press("Escape");
  await user.shows("Interrupted.");
});

test("escape sequences from a model or a command are shown, not obeyed", async () => {
  const user = await userInRepl(
    [
      bash(String.raw`printf '\033]2;owned\007\033[2Jout'`),
      "Title \x1b]2;owned\x07 and &#27;[2J \x9b2J end.",
    ],
    { flags: "--allow-all" },
  );
  user.enter("run it");
  await user.shows("end.");
  expect(user.screen()).toMatch(/› run it[\s\S]*␛\]2;owned␇/);
  expect(user.ask("pane_title")).not.toBe("owned");
});

test("a resize repeats nothing and keeps the scrollback, even in the middle of an answer", async () => {
  const paragraphs = Array.from({ length: 40 }, (_, index) => `Paragraph ${index}.`).join("\n\n");
  const user = await userInRepl([{ text: `${paragraphs}\n\n${"open ".repeat(30)}ending`, hold: never }], {
    before: "echo earlier$((1+1));",
  });
  user.enter("hi");
  await user.shows("ending");
  user.type(`${"draft ".repeat(12)}caret`);
  await user.shows("caret");
  for (const [columns, rows] of [
    [40, 30],
    [120, 20],
    [60, 40],
  ]) {
    user.tmux("resize-window", "-x", String(columns), "-y", String(rows));
    await user.shows(new RegExp(`^─{${columns - 1}}\\s*$`, "m"));
    const screen = user.screen();
    const parts = ["earlier2", "Paragraph 0.", "Paragraph 39.", "ending", "caret", "Esc to stop", "manual"];
    expect(
      parts.map((part) => times(screen, part)),
      screen,
    ).toEqual(parts.map(() => 1));
    expect(times(screen, "open "), screen).toBeLessThanOrEqual(30);
  }
});

test("NO_COLOR at 40 columns has no styling, and every line fits", async () => {
  const user = await userInRepl([edit("one", "uno ".repeat(20)), "# Done\n\n```js\nconst a = 1;\n```"], {
    files: { "a.txt": "one\n" },
    env: { NO_COLOR: "1" },
    size: { columns: 40 },
  });
  user.enter("fix a.txt");
  await user.shows("Yes, once");
  user.press("y");
  await user.shows("const a = 1;");
  user.enter("/help");
  await user.shows(new RegExp(`Ctrl-T[^]*${READY}`));
  const own = user.screen("-e").split("▌").slice(1).join("▌");
  expect(own).not.toContain("\x1b");
  expect(own.split("\n").filter((line) => line.trimEnd().length > 40)).toEqual([]);
});
