import { expect, onTestFinished, test } from "vitest";
import { openSession } from "../../../cli/session/open.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { machine } from "../../support/machine.ts";

const read = (path) => ({ calls: [["read_file", { path }]] });
const FILES = { "a.js": "1", "web/AGENTS.md": "Use tabs.", "web/a.js": "2", "web/b.js": "3" };

/** How often each request holds the guide. */
async function timesTold(prompt, script, files = {}) {
  const groq = await fakeGroq([...script, "Done."]);
  const { cwd, env } = machine({ files: { ...FILES, ...files }, env: groq.env });
  const session = await openSession({ cwd, env, flags: {} }, { onEvent() {} });
  onTestFinished(() => session.close());
  await session.run(prompt, { signal: new AbortController().signal });
  return groq.chats.map(({ body }) => JSON.stringify(body).split("Use tabs.").length - 1);
}

test("a nested AGENTS.md reaches the model once, when it first touches a file below it", async () => {
  expect(await timesTold("fix it", [read("a.js"), read("web/a.js"), read("web/b.js")])).toEqual([0, 0, 1, 1]);
});

test("a mentioned file brings it along", async () => {
  expect(await timesTold("fix @web/a.js", [read("web/b.js")])).toEqual([1, 1]);
});

test("a deny rule keeps it back", async () => {
  const files = { ".polycode/settings.json": '{"permissions": {"deny": ["read_file:web/*.md"]}}' };
  expect(await timesTold("fix it", [read("web/a.js")], files)).toEqual([0, 0]);
});
