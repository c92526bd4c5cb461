import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually } from "../../support/agent-script.ts";
import { fakeGroq, GROQ_KEY } from "../../support/fake-groq.ts";
import { fakeService } from "../../support/fake-services.ts";
import { serve } from "../../support/serve.ts";
import { never, READY, userAtShell, userInRepl } from "./user.ts";

test("the free tier shows its turns, and /key leaves it at once without showing or recording the key", async () => {
  const proxy = await serve((await fakeGroq(["From the proxy."])).env);
  const user = await userInRepl(["From your key."], {
    env: { GROQ_API_KEY: "", POLYCODE_PROXY_URL: proxy.url },
  });
  await user.shows(/hosted · [\s\S]*60 free turns left/);
  user.enter("hi");
  await user.shows(/From the proxy\.[\s\S]*59 free turns left/);
  user.enter("/quota");
  await user.shows("59 of 60 turns left");
  user.enter("/model");
  await user.shows(/Models of hosted[\s\S]*gpt-oss-20b/);
  user.press("Escape");
  await user.hides("Models of hosted");

  user.enter("/key");
  await user.shows("Paste the key");
  user.paste(`${GROQ_KEY}\n`);
  await user.shows("••••");
  user.press("Enter");
  await user.shows("Now using groq");
  user.enter("hi again");
  await user.shows("From your key.");
  expect(readFileSync(join(user.home, "secrets.env"), "utf8")).toBe(`GROQ_API_KEY=${GROQ_KEY}\n`);
  expect(user.screen() + user.stored()).not.toContain("gsk_");
  expect(user.screen()).not.toContain("free turns left\n");
});

test("/key takes a provider's name, and /effort lasts through a change of model", async () => {
  const { env, chats } = await fakeService("mistral");
  const user = await userInRepl([], { env: { MISTRAL_BASE_URL: env.MISTRAL_BASE_URL } });
  user.enter("/effort high");
  await user.shows("Effort: high.");
  user.enter("/key mistral");
  await user.shows("Paste your mistral key");
  user.enter(env.MISTRAL_API_KEY);
  await user.shows("Now using mistral");
  user.enter("hi");
  await user.shows(/^\W*Hi$/m);
  user.enter("/effort default");
  await user.shows("Effort: the model's default.");
  user.enter("hi again");
  await user.shows(/hi again[\s\S]*Hi/);
  expect(chats().map((body) => body.reasoning_effort)).toEqual(["high", undefined]);
});

test("a key typed after /key is masked too, and replaces a wrong one from the environment", async () => {
  const user = await userInRepl(["It works."], { env: { GROQ_API_KEY: "gsk_wrong" } });
  user.type(`/key ${GROQ_KEY}`);
  await user.shows("› /key ••••");
  user.press("Enter");
  await user.shows("GROQ_API_KEY will come first again");
  user.enter("hi");
  await user.shows("It works.");
  user.enter(`my key is ${GROQ_KEY}`);
  await user.shows(/neither sent nor stored[\s\S]*run\s+\/key/);
  expect(user.screen() + user.stored()).not.toContain(GROQ_KEY);
});

test("sessions are started, resumed from a picker, compacted, exported and verified", async () => {
  const user = await userInRepl(["About apples.", "About pears.", "Apples again.", "A summary."]);
  const steps = [
    ["what are apples?", "About apples."],
    ["/mode plan", "Mode: plan"],
    ["/model openai/gpt-oss-20b", "Now using groq · openai/gpt-oss-20b"],
    ["/new", /\/new\s+▌ polycode/],
    ["what are pears?", "About pears."],
    ["/resume", /Resume a session[\s\S]*what are apples\?\s+1 turn, \d+s ago/],
    ["", /About pears\.[\s\S]*About apples\./],
    ["and more?", "Apples again."],
    ["/cost", /2 turns: [\d,]+ tokens in, 20 tokens out, \$0\.\d{4}/],
    ["/save", /Saved \S+/],
    ["/export talk.md", "talk.md\n"],
    ["/verify", /\/verify\s+.*\d+ rows/],
    ["/compcat", "Did you mean /compact?"],
  ];
  for (const [line, shown] of steps) {
    user.enter(line);
    await user.shows(typeof shown === "string" ? shown.trim() : shown);
  }
  expect(user.groq.chats.map(({ body }) => body.model.slice(-4))).toEqual(["120b", "-20b", "-20b"]);
  expect(user.sent().join()).toMatch(/apples\?,About apples\.,and more/);
  expect(user.read("talk.md")).toContain("Apples again.");
  const [, saved] = /Saved\s+(\S+)/.exec(user.screen());
  expect(await user.run(["--verify", saved])).toMatchObject({ code: 0 });

  user.enter("/compact");
  await user.shows(/Summarised the earlier steps[\s\S]*plan · /);
  user.enter("/exit");
  await user.ended(0);
  expect(user.screen()).toMatch(/To go on: polycode --resume \S+/);
});

test("the user's shell is a key or a ! away, and the draft waits", async () => {
  const user = await userInRepl();
  user.enter("!printf answer$((6*7)); exit 3");
  await user.shows(/answer42\s+exit code 3[\s\S]*Ask, or/);
  user.type("half a thought");
  user.press("BTab");
  await user.shows(/exit to come back\.\s+sh> /);
  user.enter("echo inside$((1+1)); exit");
  await user.shows(/inside2[\s\S]*› half a thought/);
  user.press("C-z");
  await user.shows("Stopped");
  user.enter("fg");
  await user.shows(/Stopped[\s\S]*› half a thought/);
});

test.each([
  ["SIGTERM", 143],
  ["SIGHUP", 129],
  ["SIGUSR2", 1],
])("the terminal is restored after %s", async (signal, code) => {
  const crash = `require("fs").writeFileSync("pid", "" + process.pid); process.on("SIGUSR2", () => { throw new Error("crash"); });`;
  const user = await userInRepl([], {
    files: { "crash.cjs": crash },
    before: "NODE_OPTIONS=--require=./crash.cjs BUN_OPTIONS=--preload=./crash.cjs",
  });
  process.kill(Number(user.read("pid")), signal);
  await user.ended(code);
  expect([user.ask("cursor_flag"), user.ask("wrap_flag")]).toEqual(["1", "1"]);
  expect(user.screen()).not.toContain(READY);
});

test.each([
  ["", READY],
  ["hi", "chat · groq"],
])("closing the window ends polycode %s without a core dump", async (words, sign) => {
  const user = await userAtShell([() => never]);
  user.launch(words, `sh -c 'trap : HUP; "$@"; echo $? > code' sh`);
  await user.shows(sign);
  user.tmux("respawn-pane", "-k");
  await eventually(() => expect(user.read("code")).toMatch(/^\d+\n/));
  expect(Number(user.read("code"))).not.toBe(128 + constants.signals.SIGABRT);
});

test("a dumb terminal gets plain lines, and a paste is still one message", async () => {
  const user = await userAtShell([{ calls: [["write_file", { path: "a", content: "x" }]] }, "Written."]);
  const run = user.launch("", "TERM=dumb");
  await user.shows("/help lists the commands.");
  user.paste("write the file\ncalled a\n", { marked: false });
  await user.shows("Allow?");
  user.enter("y");
  await user.shows(/Written\.\s+Changed: a\s+>/);
  expect(user.sent()[1]).toContain("write the file\ncalled a");
  user.enter("/cost");
  await user.shows(/1 turn: .*\s+>/);
  user.press("C-d");
  await run.ended(0);
  expect(user.screen("-e")).not.toContain("\x1b");
});
