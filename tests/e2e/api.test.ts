import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";

const { run, UsageError } = createRequire(import.meta.url)("../../dist/index.cjs");

async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}

test("a turn yields its events, asks the caller for approval, and ends with the result", async () => {
  const groq = await fakeGroq([{ calls: [["write_file", { path: "a", content: "hi" }]] }, "Done."]);
  const { cwd, env, read } = machine({ env: groq.env });
  const asked = [];
  const approve = async ({ subject }) => asked.push(subject) && { answer: "once" };
  const events = await collect(run("write a", { cwd, env, approve, instructions: "Be terse." }));
  expect(events.at(-1)).toMatchObject({ type: "result", result: "Done.", session_id: events[0].session_id });
  expect([asked, read("a")]).toEqual([["a"], "hi"]);
  expect(groq.chats[0].body.messages[0].content).toContain("Be terse.");
});

test.each(["no", false, undefined, true, { answer: "yes" }])(
  "an approver's %j allows nothing",
  async (reply) => {
    const groq = await fakeGroq([{ calls: [["write_file", { path: "a", content: "hi" }]] }, "Refused."]);
    const { cwd, env, read } = machine({ env: groq.env });
    const events = await collect(run("write a", { cwd, env, approve: async () => reply }));
    expect(events.find(({ type }) => type === "tool_call").approval).toBe("denied");
    expect(() => read("a")).toThrow("ENOENT");
  },
);

test("leaving the loop stops the turn and frees the session", async () => {
  const groq = await fakeGroq([{ text: "Slow", hold: new Promise(() => {}) }, "Back."]);
  const { cwd, env } = machine({ env: groq.env });
  for await (const event of run("go", { cwd, env })) if (event.type === "text_delta") break;
  expect((await collect(run("continue", { cwd, env, resume: true }))).at(-1).result).toBe("Back.");
});

test("a session that cannot be opened throws", async () => {
  const { cwd, env } = machine();
  await expect(collect(run("go", { cwd, env }))).rejects.toBeInstanceOf(UsageError);
});

test.each([
  ["go", { noPersist: true }, 'unknown key "noPersist"'],
  ["go", { permissionMode: "Plan" }, '"permissionMode" must be one of'],
  ["go", { shellDeny: "rm" }, '"shellDeny" must be a list'],
  [" ", {}, "empty"],
])("the prompt %j with %j is refused before any request", async (prompt, options, fault) => {
  const { cwd, env } = machine({ env: (await fakeGroq([])).env });
  await expect(collect(run(prompt, { cwd, env, ...options }))).rejects.toThrow(fault);
});
