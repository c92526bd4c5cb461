import { expect, test } from "vitest";
import { userInRepl } from "./user.ts";

const edit = (old_text, new_text) => ({ calls: [["edit_file", { path: "a.txt", old_text, new_text }]] });

async function afterTwoTurns() {
  const script = [
    edit("zero", "one"),
    "First done.",
    { calls: [["bash", { command: "echo two > a.txt" }]] },
    "Second done.",
    "Third done.",
  ];
  const user = await userInRepl(script, { flags: "--allow-all", files: { "a.txt": "zero\n" } });
  user.enter("change a.txt once");
  await user.shows("Changed: a.txt");
  user.enter("change a.txt again");
  await user.shows(/Second done.\s+Changed: a.txt/);
  return user;
}

test("/diff shows a command's change, and /undo and /redo go back and forth", async () => {
  const user = await afterTwoTurns();
  user.enter("/diff");
  await user.shows(/- ?one\n.*\+ ?two/);
  user.enter("/undo");
  await user.shows('Undid "change a.txt again"');
  expect(user.read("a.txt")).toBe("one\n");
  user.enter("/redo");
  await user.shows('Redid "change a.txt again"');
  expect(user.read("a.txt")).toBe("two\n");
});

test.each([
  ["the conversation and the files", "\r", "one\n"],
  ["the conversation only", "\x1b[B\r", "two\n"],
])("Esc twice rewinds %s, and offers the prompt again", async (_parts, keys, content) => {
  const user = await afterTwoTurns();
  user.type("\x1b\x1b");
  await user.shows("Go back to just before");
  user.type("\r");
  await user.shows("What goes back");
  user.type(keys);
  await user.shows("The conversation is as it was before");
  expect(user.read("a.txt")).toBe(content);
  user.enter(", but better");
  await user.shows("Third done.");
  const sent = user.sent().join("\n");
  expect(sent).toMatch(/First done.*change a.txt again, but better/s);
  expect(sent).not.toContain("Second done.");
});
