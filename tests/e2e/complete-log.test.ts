import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { chooseRoute } from "../../cli/providers/choose-route.ts";
import { sha256 } from "../../cli/system/sha256.ts";
import { SUMMARY_PROMPT } from "../../shared/agent/prompt/wording.ts";
import { eventsOf } from "../../shared/history/record.ts";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";
import { rebuildRequests } from "../support/rebuild-requests.ts";
import { testToolbox } from "../support/toolbox.ts";

const { run } = createRequire(import.meta.url)("../../dist/index.cjs");

const INSTRUCTIONS = "Answer as the tenant Acme would like.";
const prose = (label, lines) =>
  Array.from({ length: lines }, (_, n) => `${label} says something on line ${n}`).join("\n");
const call = (name, input) => ({ calls: [[name, input]], reasoning: "That comes next." });

test("every request of a session is rebuilt from its export alone", async () => {
  const steps = [
    "We go with LRU.",
    // A page, which brings guidance; then a correction, a sub-agent, and enough work for both stages of compaction.
    "",
    call("delegate", { agent: "scout", task: "look at big" }),
    call("read_file", { path: "big", limit: 2 }),
    "It is prose.",
    ...[0, 1, 2, 3, 4, 5].flatMap((n) => [
      call("read_file", { path: "big", offset: n * 200 + 1 }),
      call("write_file", { path: `page-${n}.html`, content: prose("page", 60) }),
    ]),
    "Built.",
    // Resumed, with a recall from the first session and an input in parts.
    call("read_part", { part: 1 }),
    "LRU.",
  ];
  const groq = await fakeGroq([], {
    otherwise: ({ body }) => (body.messages[0].content === SUMMARY_PROMPT ? "NOTES" : steps.shift()),
  });
  const files = {
    big: prose("big", 2_000),
    "AGENTS.md": "Use tabs.",
    ".agents/agents/scout/agent.md": "---\ndescription: Looks around.\n---\nYou look around.",
  };
  const user = machine({ files, env: groq.env });
  async function turn(prompt, options) {
    const given = { cwd: user.cwd, env: user.env, permissionMode: "edits", ...options };
    for await (const event of run(prompt, given)) if (event.type === "result") return event;
  }

  await turn("pick a cache policy for this project", {});
  const { session_id } = await turn("build a landing page for a bakery", { instructions: INSTRUCTIONS });
  const attachments = [{ name: "stdin", text: prose("log", 1_000) }];
  const last = await turn("what did we decide about the cache earlier?", { resume: session_id, attachments });
  expect([last.result, steps]).toEqual(["LRU.", []]);

  const { stdout, stderr } = await user.run(["export", session_id, "-o", "-"]);
  const events = eventsOf(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  );
  expect(stderr).toContain("recalled from other sessions");
  expect(stdout).not.toContain(INSTRUCTIONS);
  expect(stdout.split("Use tabs.").length - 1).toBe(2);
  expect(events).toEqual(
    expect.arrayContaining(
      [
        { type: "briefing", guidance: expect.any(String) },
        { type: "briefing", recalled: expect.stringContaining("LRU"), request: expect.any(String) },
        { type: "briefing", agent: "scout" },
        { type: "note", text: expect.stringContaining("empty") },
        { type: "compaction", stage: "tool_output" },
        { type: "compaction", stage: "summary" },
      ].map((part) => expect.objectContaining(part)),
    ),
  );

  const again = await fakeGroq([], { otherwise: "Heard." });
  const { config, notify } = await testToolbox({ env: again.env });
  const [model] = (await chooseRoute(config, notify)).models;
  for (const request of rebuildRequests(events, { [sha256(INSTRUCTIONS)]: INSTRUCTIONS }))
    await model.complete(
      { ...request, turnId: "" },
      { signal: new AbortController().signal, onEvent() {}, smallBudget: true },
    );
  const bytesOf = (chats) => chats.map(({ body }) => JSON.stringify(body));
  expect(bytesOf(again.chats)).toEqual(bytesOf(groq.chats.slice(1)));
});
