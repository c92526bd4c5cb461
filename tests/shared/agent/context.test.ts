import { describe, expect, test } from "vitest";
import { SUMMARY_PROMPT } from "../../../shared/agent/prompt/wording.ts";
import { fileTools } from "../../../shared/files/tools.ts";
import { promptTokens } from "../../../shared/models/tokens.ts";
import { scriptedModel, testAgent } from "../../support/scripted-model.ts";
import { memoryWorkspace } from "../../support/toolbox.ts";

const prose = (label, lines) =>
  Array.from({ length: lines }, (_, n) => `${label} says something on line ${n}`).join("\n");
const textOf = ({ messages }) => messages.map(({ text }) => text).join("\n");
const sizeOf = (request) => promptTokens(request) + request.maxOutputTokens;

/** A model that follows `script`, and writes notes whenever it is asked for them. */
function worker(script) {
  const steps = [...script];
  return scriptedModel(
    Array(500).fill(({ system }) => (system === SUMMARY_PROMPT ? "NOTES" : steps.shift())),
  );
}

describe("a long turn", () => {
  async function longTurn() {
    const { workspace } = memoryWorkspace({ big: prose("big", 3_000) });
    const steps = Array.from({ length: 20 }, (_, n) => [
      {
        calls: [["read_file", { path: "big", offset: n * 100 + 1 }]],
        native: { format: "f", model: "m", data: n },
      },
      { calls: [["write_file", { path: `out-${n}`, content: prose("out", 40) }]] },
    ]).flat();
    const model = worker([...steps, "Done.", "Again."]);
    const session = testAgent(model, { tools: fileTools(workspace), system: "STANDING RULES" });
    expect((await session.run("THE TASK")).stop_reason).toBe("done");
    return { ...session, model, workspace, requests: model.requests.filter(({ tools }) => tools.length) };
  }

  test("stays within the budget, dropping output before it summarises", async () => {
    const { model, eventsOf } = await longTurn();
    expect(Math.max(...model.requests.map(sizeOf))).toBeLessThanOrEqual(8_000);
    expect([...new Set(eventsOf("compaction").map(({ stage }) => stage))]).toEqual([
      "tool_output",
      "summary",
    ]);
  });

  test("always carries the task, the standing instructions and every changed file", async () => {
    const { requests } = await longTurn();
    for (const [step, request] of requests.entries()) {
      expect([request.system, request.messages[0].text]).toEqual(["STANDING RULES", "THE TASK"]);
      for (let n = 0; n < Math.floor(step / 2); n++) expect(textOf(request)).toContain(`out-${n}`);
    }
  });

  test("changes its prefix only when it compacts, and drops signed reasoning then", async () => {
    const { requests, stored } = await longTurn();
    const broken = requests.filter(
      (request, at) => at > 0 && !textOf(request).startsWith(textOf(requests[at - 1])),
    );
    const compactions = stored.filter(
      ({ type }, at) => type === "compaction" && stored[at + 1].type !== "compaction",
    );
    expect(broken).toHaveLength(compactions.length);
    expect(broken.flatMap(({ messages }) => messages.filter(({ native }) => native))).toEqual([]);
    expect(requests[1].messages[1].native.data).toBe(0);
  });

  test("is resumed from its events exactly as it would have gone on", async () => {
    const { stored, run, model, workspace } = await longTurn();
    const resumed = worker(["Again."]);
    await testAgent(resumed, {
      past: [...stored],
      tools: fileTools(workspace),
      system: "STANDING RULES",
    }).run("more");
    await run("more");
    expect(textOf(resumed.requests.at(-1))).toBe(textOf(model.requests.at(-1)));
  });
});

test("what can never fit is named, with no request made", async () => {
  const { run } = testAgent(scriptedModel([]), { system: prose("rule", 1_000) });
  expect((await run("go")).result).toMatch(/cannot fit in the 8000 tokens.*Largest first: the system prompt/);
});

describe("an input that is too large", () => {
  const attachments = [{ name: "stdin", text: prose("log", 2_000) }];

  test("is offered in parts that together hold all of it", async () => {
    const seen = [];
    const next = (request) => {
      if (request.system === SUMMARY_PROMPT) return "NOTES";
      const [, part = 0, total = 1, text] =
        /^\[Part (\d+) of (\d+)\]\n(.*)$/s.exec(request.messages.at(-1).text) ?? [];
      if (text) seen.push(text);
      return part === total ? "Read." : { calls: [["read_part", { part: Number(part) + 1 }]] };
    };
    const { run, eventsOf } = testAgent(scriptedModel(Array(50).fill(next)));
    await run("find the error", { attachments });
    expect(seen.join("")).toBe(attachments[0].text);
    expect(eventsOf("notice")).toEqual([]);
  });

  test("gets a warning when the model skips parts", async () => {
    const { run, eventsOf } = testAgent(scriptedModel(["A guess."]));
    await run("find the error", { attachments });
    expect(eventsOf("notice")[0].text).toMatch(/read 0 of its \d+ parts/);
  });
});

describe("earlier turns", () => {
  const turn = (prompt, answer) => ({ time: "2026-01-01T00:00:00Z", prompt, answer, changedFiles: [] });
  const filler = (count) =>
    Array.from({ length: count }, (_, n) => turn(`rename helper ${n}`, `Renamed helper ${n}.`));
  const otherSessions = () => [turn("pick a cache policy", "We go with LRU."), ...filler(200)];

  test("of other sessions are recalled when they matter, and cost nothing otherwise", async () => {
    const model = scriptedModel(["LRU.", "Done."]);
    await testAgent(model, { otherSessions }).run("What did we decide about the cache yesterday?");
    await testAgent(model, { otherSessions }).run("fix the login form");
    expect(textOf(model.requests[0])).toContain("We go with LRU.");
    expect(textOf(model.requests[0])).not.toContain("helper");
    expect(textOf(model.requests[1])).toBe("fix the login form");
  });

  test("of this session are recalled after they have left the window", async () => {
    const model = scriptedModel(["Port 8125.", ...Array(30).fill(prose("answer", 60)), "8125."]);
    const { run } = testAgent(model);
    await run("choose a port for statsd");
    for (let n = 0; n < 30; n++) await run(`task ${n}`);
    await run("point the exporter at statsd");
    expect(textOf(model.requests.at(-2))).not.toContain("8125");
    expect(textOf(model.requests.at(-1))).toContain("8125");
  });

  test("are chosen by the selector only when there are more than fit", async () => {
    const selector = scriptedModel([
      ({ messages }) => /(\d+)\. [^\n]*helper 170\b/.exec(messages[0].text)[1],
    ]);
    const model = scriptedModel(["Done.", "Done."]);
    await testAgent(model, { otherSessions, selector }).run("remind me of the cache policy");
    await testAgent(model, { otherSessions, selector }).run("which helper did we rename earlier?");
    expect(selector.requests).toHaveLength(1);
    expect(textOf(model.requests[1]).match(/Renamed helper \d+/g)).toEqual(["Renamed helper 170"]);
  });
});
