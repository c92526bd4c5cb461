import { expect, test } from "vitest";
import { eventually } from "../../support/agent-script.ts";
import { READY, userInRepl } from "./user.ts";

const trace = Array.from({ length: 20 }, (_, line) => `\tat step${line} ($& ${line})`).join("\n");

test.each([true, false])("a paste is folded, and sent whole as one message (marked: %s)", async (marked) => {
  const user = await userInRepl(["Seen."]);
  user.type("explain ");
  await user.shows("› explain");
  user.paste(`${trace}\n`, { marked });
  await user.shows("explain [Pasted #1 (20 lines)]");
  user.press("Enter");
  await user.shows("Seen.");
  expect(user.groq.chats).toHaveLength(1);
  expect(user.sent().at(-1)).toContain(`explain ${trace}`);
});

test("a paste is deleted as one character, or unfolded to be edited, and is never a command", async () => {
  const user = await userInRepl(["Seen."]);
  user.paste("one\ntwo");
  await user.shows("[Pasted #1 (2 lines)]");
  user.press("BSpace");
  await user.shows(READY);
  user.paste("!touch made\n/exit");
  await user.shows("[Pasted #2 (2 lines)]");
  user.press("Enter");
  await user.shows("Seen.");
  user.paste("alpha\nbeta");
  user.press("C-o");
  await user.shows(/› alpha\s+beta/);
});

test("the real cursor stays at the caret among wide characters", async () => {
  const user = await userInRepl();
  user.type("你好世界abcdef");
  user.press("C-a", "Right", "Right");
  user.type("，");
  await user.shows("› 你好，世界abcdef");
  await eventually(() => expect([user.ask("cursor_x"), user.ask("cursor_flag")]).toEqual(["8", "1"]));
  user.press("C-k", "C-u");
  user.type("한글👍🏽");
  user.press("BSpace");
  await user.shows(/› 한글\s*\n/);
  await eventually(() => expect(user.ask("cursor_x")).toBe("6"));
});

test("what was typed can be recalled and searched in the next run", async () => {
  const user = await userInRepl(["One.", "Two."]);
  user.type("what is a monad");
  await user.shows("monad");
  user.press("M-Enter");
  user.enter("in short?");
  await user.shows("One.");
  user.enter("what is a functor?");
  await user.shows("Two.");
  user.press("C-d");
  await user.ended(0);
  expect(user.sent()).toContain("what is a monad\nin short?");

  user.enter("clear");
  await user.hides("functor");
  user.launch();
  await user.shows(READY);
  user.press("Up");
  await user.shows("› what is a functor?");
  user.press("C-r");
  await user.shows("Search what you typed");
  user.enter("monad");
  await user.shows(/› what is a monad\s+in short\?/);
});

test("commands, files, skills and sub-agents are completed, and reach the model", async () => {
  const user = await userInRepl(["Read.", "Reviewed.", "Judged."], {
    files: {
      "src/deep/parser.ts": "const needle = 1;",
      ".agents/commands/review.md": "---\ndescription: Look for faults\n---\nReview $ARGUMENTS with care.",
      ".agents/skills/release/SKILL.md": "---\nname: release\ndescription: Cuts one\n---\nTag it first.",
      ".agents/agents/critic/agent.md": "---\ndescription: Finds fault\n---\nYou are harsh.",
    },
  });
  user.type("explain @pars");
  await user.shows("→ src/deep/parser.ts");
  user.press("Tab");
  user.type("@rel");
  await user.shows("Cuts one");
  user.press("Tab", "Enter");
  await user.shows("Read.");
  expect(user.sent().join()).toMatch(/const needle = 1;.*Tag it first/s);

  user.type("/rev");
  await user.shows("Look for faults");
  user.press("Tab");
  user.enter("the parser");
  await user.shows("Reviewed.");
  expect(user.sent().at(-1)).toContain("Review the parser with care.");

  user.enter("/agent critic judge it");
  await user.shows("Judged.");
  expect(user.sent()[0]).toContain("You are harsh.");
});
