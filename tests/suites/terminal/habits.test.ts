// The keys and commands that people bring from other agents.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { readClipboard } from "../../../cli/system/clipboard.ts";
import { eventually, held } from "../../support/agent-script.ts";
import { GROQ_KEY, PNG } from "../../support/fake-groq.ts";
import { tempDir, writeFiles } from "../../support/machine.ts";
import { READY, userAtShell, userInRepl } from "./user.ts";

/** An X server of its own, and its clipboard. */
async function desktop() {
  const server = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [number] = await once(server.stdout, "data");
  const env = { DISPLAY: `:${Number(number)}` };
  const xclip = (args, options) =>
    execFileSync("xclip", ["-selection", "clipboard", ...args], {
      env: { PATH: process.env.PATH, ...env },
      ...options,
    });
  const read = (type = "UTF8_STRING") => xclip(["-out", "-target", type], { stdio: "pipe", maxBuffer: 1e8 });
  const close = () => void server.kill();
  onTestFinished(close);
  async function put(input, type = "UTF8_STRING") {
    xclip(["-target", type], { input, stdio: ["pipe", "ignore", "ignore"] });
    await eventually(() => expect(read(type).equals(Buffer.from(input))).toBe(true));
  }
  return { env, read, put, close };
}

const imagesSent = (user) => JSON.stringify(user.groq.chats).split(PNG.toString("base64")).length - 1;

test("Ctrl-V pastes the clipboard's image or text, and refuses an image that is too large", async () => {
  const { env, put } = await desktop();
  const user = await userInRepl(["A red dot.", "It is red."], { env });
  await put(Buffer.concat([PNG], 4_000_000), "image/png");
  user.press("C-v");
  await user.shows("The image in the clipboard is over the limit");
  await put("what is ");
  user.press("C-v");
  await user.shows("› what is");
  await put(PNG, "image/png");
  user.type("\x16about?\r");
  await user.shows(/› what is \[Image #1\] about\?[\s\S]*It is red\./);
  expect(imagesSent(user)).toBe(1);
  expect(user.sent().at(-1)).toContain("A red dot.");
});

test("a text that the clipboard hands out in parts is read whole, every time", async () => {
  const { env, put } = await desktop();
  const long = "A line of a long log.\n".repeat(200_000);
  await put(long);
  const find = (program) => program;
  for (let time = 0; time < 10; time++)
    expect((await readClipboard({ env: { PATH: process.env.PATH, ...env }, find })) === long).toBe(true);
});

test("with no desktop, Ctrl-V says what else works, and a screenshot can be dragged in from anywhere", async () => {
  const user = await userInRepl(["A red dot.", "It is red."]);
  user.press("C-v");
  await user.shows("There is no clipboard to read here");
  writeFiles(user.userHome, { "Desktop/Screenshot at 9.41\u202fAM.png": PNG });
  user.paste(`${user.userHome}/Desktop/Screenshot\\ at\\ 9.41\u202fAM.png `);
  user.enter("what is this?");
  await user.shows(/\+ image .*Screenshot[\s\S]*It is red\./);
  expect(imagesSent(user)).toBe(1);
});

const ANSWER = "Run this, señor:\n\n```sh\nmake\tall\n```";

test("/copy puts the last answer, or its code, in the desktop's clipboard", async () => {
  const { env, read, close } = await desktop();
  const user = await userInRepl([ANSWER], { env });
  user.enter("/copy");
  await user.shows("no answer to copy");
  user.enter("how do I build?");
  await user.shows(/señor[\s\S]*Ask, or/);
  user.enter("/copy");
  await user.shows("Copied 5 lines.");
  await eventually(() => expect(String(read())).toBe(ANSWER));
  user.enter("/copy code");
  await eventually(() => expect(String(read())).toBe("make\tall"));
  close();
});

test.each([
  ["tmux", "", "Copied 5 lines."],
  ["the terminal", "TMUX=", "Asked the terminal to copy"],
])("with no desktop, /copy goes through %s", async (_way, before, said) => {
  const user = await userInRepl([ANSWER], { before });
  user.tmux("set", "-g", "set-clipboard", "on");
  user.enter("how do I build?");
  await user.shows(/señor[\s\S]*Ask, or/);
  user.enter("/copy");
  await user.shows(said);
  expect(user.tmux("show-buffer")).toBe(ANSWER);
});

test("Ctrl-G hands the draft to the editor, and keeps it if the editor fails", async () => {
  const script = 'read -r more; [ -n "$more" ] && printf "\\n$more\\n" >> "$2"';
  const TMPDIR = tempDir();
  const user = await userInRepl(["Seen."], {
    files: { "edit.sh": `echo "editing: $(cat "$2")"; ${script}` },
    env: { EDITOR: "sh edit.sh --wait", TMPDIR },
  });
  user.type("first line");
  user.press("C-g");
  await user.shows("editing: first line");
  user.press("Enter");
  await user.shows(/The draft is unchanged[\s\S]*› first line/);
  user.press("C-g");
  await user.shows(/unchanged[\s\S]*editing: first line/);
  user.enter("second line");
  await user.shows(/› first line\s+second line/);
  user.press("Enter");
  await user.shows("Seen.");
  expect(user.sent().at(-1)).toBe("first line\nsecond line");
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test("Alt-M and Ctrl-Q go round the modes, but never to auto", async () => {
  const write = { calls: [["write_file", { path: "a.txt", content: "made\n" }]] };
  const user = await userInRepl([write, "Written."], { flags: "--permission-mode auto" });
  for (const mode of ["manual", "edits", "plan", "manual"]) {
    user.press("M-m");
    await user.shows(`${mode}, which`);
  }
  user.press("C-q");
  user.enter("make a.txt");
  await user.shows(/Written\.[\s\S]*edits · /);
  expect(user.read("a.txt")).toBe("made\n");
});

test("!! shows the model a command's output, redacted, and plain ! does not", async () => {
  const user = await userInRepl(["Nothing seen.", "Fixed."], {
    files: {
      "x.sh": "echo one; echo Trace$((6*7)) >&2; cut -d= -f2 api/.env; exit 1",
      "api/.env": "DB_PASSWORD=h7Kq92LmZx41\n",
    },
  });
  user.enter("!sh x.sh");
  await user.shows(/Trace42[\s\S]*!! runs it again[\s\S]*Ask, or/);
  user.enter("fix that error");
  await user.shows(/Nothing seen\.[\s\S]*Ask, or/);
  expect(user.sent().join()).not.toContain("Trace42");
  user.enter("!!");
  await user.shows(/Nothing seen[\s\S]*Trace42[\s\S]*with your next message[\s\S]*Ask, or/);
  user.enter("fix that error");
  await user.shows("Fixed.");
  expect(user.sent().at(-1)).toMatch(/sh x\.sh\none\nTrace42\n.*\n\[exit code 1\]/);
  expect(user.sent().join() + user.stored()).not.toContain("h7Kq92LmZx41");
});

test("what comes in one write with Shift-Tab reaches the shell, and what follows its exit the model", async () => {
  const user = await userInRepl(["Hello."]);
  user.type("\x1b[Zexport KEPT=$((6*7))\r");
  await user.shows(/exit to come back\.\s+sh> /);
  user.enter("echo kept$KEPT; exit");
  await user.shows(/kept42[\s\S]*Ask, or/);
  user.type("\x1b[Zecho inside$((1+1))\rexit\rhi\r");
  await user.shows(/inside2[\s\S]*Hello\./);
});

test("what comes in one write with the first menu's answer is kept, and a key in it does not show", async () => {
  const user = await userAtShell(["Hello."], { env: { GROQ_API_KEY: "" } });
  const run = user.launch();
  await user.shows("1, 2 or 3");
  user.type(`2\r${GROQ_KEY}\rhi\r/exit\r`);
  await run.ended(0);
  expect(user.screen()).toContain("Hello.");
  expect(user.screen()).not.toContain("gsk_");
});

test("the picker takes 20b for the model that is named so", async () => {
  const user = await userInRepl(["Hello."]);
  user.enter("/model");
  await user.shows("Models of groq");
  user.enter("20b");
  await user.hides("Models of groq");
  user.enter("hi");
  await user.shows("Hello.");
  expect(user.groq.chats[0].body.model).toBe("openai/gpt-oss-20b");
});

test("the bell rings for a question and for the end of a turn, once the user has been away", async () => {
  const end = held("Made.");
  const user = await userAtShell([{ calls: [["bash", { command: "touch a" }]] }, () => end]);
  writeFiles(user.home, { "settings.json": '{"terminal": {"notifyAfter": 0.2}}' });
  user.tmux("set-hook", "-g", "alert-bell", "set-buffer -ab bells x");
  user.tmux("set-buffer", "-b", "bells", ">");
  user.launch();
  await user.shows(READY);
  user.enter("make a file");
  await eventually(() => expect(user.tmux("show-buffer", "-b", "bells")).toBe(">x"));
  await user.shows("Yes, once");
  user.press("y");
  await user.shows(/● bash touch a[\s\S]*Working [1-9]\d*s/);
  end.release();
  await eventually(() => expect(user.tmux("show-buffer", "-b", "bells")).toBe(">xx"));
});

test("/init drafts a guide, /context shows its cost in the next session, and /review reads it as a change", async () => {
  const guide = { calls: [["write_file", { path: "AGENTS.md", content: "Run `make check`.\n" }]] };
  const user = await userInRepl([guide, "Drafted.", "No faults."], { flags: "--permission-mode edits" });
  execFileSync("git", ["init", "-q", user.cwd], { env: user.env });
  user.enter("/init");
  await user.shows(/Drafted\.[\s\S]*holds from the next one/);
  user.enter("/context");
  await user.shows(
    /of the 8,000 tokens[\s\S]*tool definitions +\d+ +\d+%[\s\S]*Results of write_file[\s\S]*Free/,
  );
  user.enter("/new");
  await user.shows(/Free[\s\S]*\/help for commands[\s\S]*Ask, or/);
  user.enter("/context");
  await user.shows(/AGENTS\.md, skills, memories +\d+/);
  user.enter("/review");
  await user.shows(/the uncommitted changes: 1 file[\s\S]*No faults\.[\s\S]*edits · /);
  expect(user.sent().at(-1)).toContain("+Run `make check`.");
});
