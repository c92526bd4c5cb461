// The questions that are asked outside the REPL.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fakeGroq, GROQ_KEY } from "../../support/fake-groq.ts";
import { serve } from "../../support/serve.ts";
import { READY, userAtShell } from "./user.ts";

const keyless = { env: { GROQ_API_KEY: "" } };

test("a first run takes a key after a wrong one, and then runs the prompt already typed", async () => {
  const user = await userAtShell(["Hello."], keyless);
  const run = user.launch("hi");
  await user.shows("1, 2 or 3");
  user.enter("2");
  await user.shows("Paste the key");
  user.enter("nonsense");
  await user.shows(/That is not a key[\s\S]*1, 2 or 3/);
  user.enter("2");
  await user.shows(/That is not a key[\s\S]*Paste the key/);
  user.paste(`${GROQ_KEY}\n`);
  await run.ended(0);
  expect(user.screen()).toContain("Hello.");
  expect(user.screen()).not.toMatch(/gsk_f|nonsense/);
});

test("a first run takes a proxy and opens the REPL, or is left with Ctrl-C", async () => {
  const proxy = await serve((await fakeGroq()).env);
  const user = await userAtShell([], keyless);
  const left = user.launch();
  await user.shows("1, 2 or 3");
  user.press("C-c");
  await left.ended(130);

  user.launch();
  await user.shows(/run 1: 130[\s\S]*1, 2 or 3/);
  user.enter("3");
  await user.shows("Address:");
  user.enter(proxy.url);
  await user.shows("Invite code");
  user.press("Enter");
  await user.shows(new RegExp(`Registered with[^]*${READY}[^]*60 free turns left`));
});

test("a project's hooks run only once the folder is trusted", async () => {
  const hooks = { userPromptSubmit: [{ command: "touch hooked" }] };
  const user = await userAtShell(["One.", "Two."], {
    files: { ".polycode/settings.json": JSON.stringify({ hooks }) },
  });
  for (const [answer, isHooked] of [
    ["n", false],
    ["y", true],
  ]) {
    const run = user.launch("hi");
    await user.shows(/touch hooked\s+Trust this folder\? \[y\/N\]\s*$/);
    user.enter(answer);
    await run.ended(0);
    expect(existsSync(join(user.cwd, "hooked"))).toBe(isHooked);
  }
});

test("login never shows the key", async () => {
  const user = await userAtShell([], keyless);
  const run = user.launch("login");
  await user.shows("it will not show");
  user.enter(GROQ_KEY);
  await run.ended(0);
  expect(user.screen()).toContain("Saved your groq key");
  expect(user.screen()).not.toContain("gsk_");
});

test("one turn asks for approvals, and Ctrl-C at one stops it", async () => {
  const touch = (name) => ({ calls: [["bash", { command: `touch ${name}` }]] });
  const user = await userAtShell([touch("a"), touch("b"), touch("c")]);
  const run = user.launch("'make the files'");
  await user.shows(/touch a\s+Allow\?/);
  user.enter("y");
  await user.shows(/touch b\s+Allow\?/);
  user.enter("not that one");
  await user.shows(/touch c\s+Allow\?/);
  user.press("C-c");
  await run.ended(130);
  expect(["a", "b", "c"].map((name) => existsSync(join(user.cwd, name)))).toEqual([true, false, false]);
  expect(user.sent()).toContain("The user said no: not that one");
  expect(user.screen()).not.toMatch(/why not: +\S*bash/);
});

test("the count of free turns has a line of its own where both streams share a pipe", async () => {
  const proxy = await serve({ ...(await fakeGroq(["Hello."])).env, POLYCODE_TURNS_PER_HOUR: "2" });
  const user = await userAtShell([], { env: { ...keyless.env, POLYCODE_PROXY_URL: proxy.url } });
  await user.launch("hi 2>&1 | cat").ended(0);
  expect(user.screen()).toContain("Hello.\nFree turns left this hour: 1\nsession:");
});
