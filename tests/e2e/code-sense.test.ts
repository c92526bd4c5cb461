import { expect, test } from "vitest";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";

test("the built command finds its parser and its grammars", async () => {
  const calls = [
    ["grep", { pattern: "return" }],
    ["edit_file", { path: "a.go", old_text: "g(1)", new_text: "g(1" }],
  ];
  const groq = await fakeGroq([{ calls }, "Done."]);
  const files = { "a.py": "def f():\n    return 1\n", "a.go": "package a\nfunc f() {\n\tg(1)\n}\n" };
  await machine({ files, env: groq.env }).run(["-p", "--allow-all", "fix it"]);
  expect(groq.chats[1].body.messages.slice(-2).map(({ content }) => content)).toEqual([
    expect.stringContaining("[In f, lines 1-2:]"),
    expect.stringContaining("[Syntax error at a.go:3"),
  ]);
});
