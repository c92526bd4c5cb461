import { expect, test } from "vitest";
import { toMarkdown } from "../../../shared/history/markdown.ts";
import { prompt, reply, toolCall, toolResult, turnEnd } from "../../support/recorded-events.ts";

test("a session reads as a document", () => {
  const events = [
    prompt("Fix it"),
    toolCall("edit_file", { path: "a.ts" }),
    toolResult("edit_file", "Edited", { diff: "-a\n+b\n" }),
    reply("Use `Map<K>`:\n```ts\nlet a: Map<K>;\n```"),
    turnEnd("ignored"),
  ];
  expect(toMarkdown("id", events).split("\n\n")).toEqual([
    "# polycode session id",
    "## User",
    "> Fix it",
    "**Tool (allowed):** edit_file a.ts",
    "```diff\n-a\n+b\n```",
    "### m",
    "> Use `Map<K>`:\n> ```ts\n> let a: Map<K>;\n> ```",
    "*done: 10 tokens in, 2 out.*\n",
  ]);
});

test.each([
  ["<script>", "> \\<script>"],
  ["\\<img>", "> \\\\\\<img>"],
  ["![x](http://localhost/leak)", "> !\\[x](http://localhost/leak)"],
  ["a\n## User", "> a\n> ## User"],
  ["```\nnever closed", "> ```\n> never closed\n> ```"],
])("%j stays inside its quotation as text", (text, expected) => {
  expect(toMarkdown("id", [reply(text)])).toBe(`# polycode session id\n\n### m\n\n${expected}\n`);
});

test("tool output cannot close its own fence", () => {
  expect(toMarkdown("id", [toolResult("bash", "```\n<b>")])).toContain("````\n```\n<b>\n````");
});

test("shows the session's own recalled turns, and not those of others", () => {
  const markdown = toMarkdown("id", [
    { type: "briefing", recalled: "its own turn" },
    { type: "briefing", recalled: "a private matter", other_sessions: true },
  ]);
  expect([markdown.includes("its own turn"), markdown.includes("private")]).toEqual([true, false]);
});
