import { expect, test } from "vitest";
import { Budget } from "../../../shared/models/budget.ts";
import { classifyFailure } from "../../../shared/models/failures.ts";
import { ModelError } from "../../../shared/models/model.ts";
import { requestOf } from "../../support/fake-wires.ts";
import { scriptedModel, testAgent } from "../../support/scripted-model.ts";

const limit = (scope, retryAfterMs) =>
  new ModelError("rate_limit", "Limited.", { scope, retryAfterMs, advice: "Get a key." });
const down = () => new ModelError("unavailable", "Down.");

test.each(["minute", "day"])("a %s limit that names a short wait is waited out in view", async (scope) => {
  const { run, eventsOf, clock } = testAgent(scriptedModel([limit(scope, 7_000), "Done."]));
  expect((await run("go")).stop_reason).toBe("done");
  expect(eventsOf("wait")).toEqual([{ type: "wait", reason: "Limited. Get a key.", ms: 7_000 }]);
  expect(clock.now()).toBe(7_000);
});

test("a wait above the most allowed is not taken", async () => {
  const { run, clock } = testAgent(scriptedModel([limit("minute", 7_000)]), { maxWaitMs: 5_000 });
  expect(await run("go")).toMatchObject({
    stop_reason: "rate_limited",
    result: expect.stringContaining("Get a key."),
  });
  expect(clock.now()).toBe(0);
});

test.each([
  ["a spent day", () => [limit("day", 578_000)]],
  ["a spent day that names no wait", () => [limit("day", undefined)]],
  ["a retired model", () => [new ModelError("model_gone", "Gone.")]],
  ["a dead provider", () => [down(), down(), down()]],
])("%s moves on to the next model", async (_name, failures) => {
  const { run } = testAgent([scriptedModel(failures()), scriptedModel(["Done."], { id: "next" })]);
  expect(await run("go")).toMatchObject({ result: "Done.", model: "next", fell_back_to: ["next"] });
});

test.each(["auth", "turn_limit"])("%s is neither retried nor failed over", async (kind) => {
  const { run } = testAgent([scriptedModel([new ModelError(kind, "No.")]), scriptedModel([])]);
  expect(await run("go")).toMatchObject({ is_error: true, fell_back_to: [] });
});

test("text from an attempt that broke off is taken back", async () => {
  const breaks = (_request, { onEvent }) => {
    onEvent({ type: "text_delta", text: "Half" });
    return down();
  };
  const { run, events } = testAgent(scriptedModel([breaks, "Whole"]));
  expect((await run("go")).result).toBe("Whole");
  expect(events.map(({ type }) => type).slice(1, 5)).toEqual(["text_delta", "discard", "wait", "text_delta"]);
});

test("a refusal for size shrinks the request at once, and the limit is remembered", async () => {
  const memory = new Map();
  const large = { requestBudget: 100_000, maxOutputTokens: 60_000 };
  const tooLarge = new ModelError("too_large", "Too large.", { limit: 6_000, requested: 20_200 });
  const [first, second] = [scriptedModel([tooLarge, "Done."], large), scriptedModel(["Done."], large)];
  const { run, clock } = testAgent(first, { memory });
  await run("go");
  await testAgent(second, { memory }).run("go");
  expect([...first.requests, ...second.requests].map((request) => request.maxOutputTokens)).toEqual([
    20_000, 1_200, 1_200,
  ]);
  expect(clock.now()).toBe(0);
});

test("a paid key's headers open the model's full room", async () => {
  const paid = { text: "Done.", tokenLimit: { perMinute: 250_000 } };
  const { run, eventsOf } = testAgent(scriptedModel([paid], { contextWindow: 131_072 }));
  await run("go");
  expect(eventsOf("status")[0].context_budget).toBe(131_072);
});

test("a request that the minute's tokens would refuse waits instead of being sent", async () => {
  const spent = { text: "One.", tokenLimit: { perMinute: 8_000, remaining: 0, resetMs: 60_000 } };
  const { run, clock } = testAgent(scriptedModel([spent, "Two."]));
  await run("go");
  await run("again");
  expect(clock.now()).toBeGreaterThan((1_600 / 8_000) * 60_000);
  expect(clock.now()).toBeLessThan(20_000);
});

test.each([
  ["cached and unused tokens are credited", { cached: 5_900 }, 400, 0],
  ["uncached tokens are not", {}, 400, 5_600],
  ["nor is allowance that the headers never held", {}, 1_700, 5_600],
  ["what others on the key spent stays spent", { cached: 5_900 }, 0, 100],
])("after a reply, %s", (_what, cache, remaining, lacking) => {
  const budget = new Budget(scriptedModel([]));
  const request = requestOf({ maxOutputTokens: 1_600 });
  const reply = {
    usage: { input: 6_000, output: 100, ...cache },
    tokenLimit: { perMinute: 8_000, remaining },
  };
  budget.learnFromReply(request, reply, 0);
  const ms = budget.msUntilAdmitted(requestOf({ maxOutputTokens: 7_440 }), 0);
  expect(Math.round((ms * 8_000) / 60_000 / 100) * 100).toBe(lacking);
});

const loading = (count) =>
  Array(count).fill(classifyFailure({ status: 503, body: { error: { message: "Loading model" } } }));

test("a model that is loading is waited for, with one notice", async () => {
  const { run, eventsOf, clock } = testAgent(scriptedModel([...loading(40), "Done."]));
  expect((await run("go")).result).toBe("Done.");
  expect([eventsOf("notice").length, eventsOf("wait").length, clock.now()]).toEqual([1, 0, 40_000]);
});

test("but no longer than the most allowed", async () => {
  const { run, clock } = testAgent(scriptedModel(loading(6)), { maxWaitMs: 5_000 });
  expect(await run("go")).toMatchObject({ is_error: true, result: expect.stringContaining("Loading model") });
  expect(clock.now()).toBe(5_000);
});
