import { join } from "node:path";
import Database from "libsql";
import { describe, expect, test } from "vitest";
import { GROQ_KEY, GROQ_ORG, groqErrors } from "../../support/fake-groq.ts";
import { httpServer } from "../../support/http-server.ts";
import { proxiedGroq, startProxy } from "../../support/proxy.ts";
import { eventsOf, NEVER, turnId } from "../../support/proxy-client.ts";

const ONE_MODEL = { POLYCODE_MODELS: "openai/gpt-oss-120b" };
const modelsAsked = (groq) => groq.chats.map(({ body }) => body.model.replace("openai/gpt-oss-", ""));

describe("fails over before the first byte", () => {
  test.each([
    ["unknown", groqErrors.modelNotFound()],
    ["decommissioned", groqErrors.decommissioned()],
    ["used up for the day", groqErrors.dayLimit()],
  ])("from a model that is %s, and then tries it last", async (_, failure) => {
    const { groq, user } = await proxiedGroq([failure, "One.", "Two."]);
    const { status, headers } = await user.chat({ stream: true });
    expect([status, headers["x-polycode-model"]]).toEqual([200, "openai/gpt-oss-20b"]);
    expect((await user.chat()).headers["x-polycode-turns-remaining"]).toBe("58");
    expect(modelsAsked(groq)).toEqual(["120b", "20b", "20b"]);
  });

  test.each([
    ["busy", groqErrors.minuteLimit(3)],
    ["failing", groqErrors.serverError()],
  ])("from a model that is %s, for that request only", async (_, failure) => {
    const { groq, user } = await proxiedGroq([failure, "One.", "Two."]);
    await user.chat();
    await user.chat();
    expect(modelsAsked(groq)).toEqual(["120b", "20b", "120b"]);
  });

  test("and reports the shortest wait when no model is left", async () => {
    const { user } = await proxiedGroq([groqErrors.dayLimit(), groqErrors.minuteLimit(7)]);
    const { body, headers } = await user.chat();
    expect([body.error.scope, headers["retry-after"]]).toEqual(["minute", "7"]);
    expect(body.error.message).toMatch(/not your fault/);
  });
});

describe("types an upstream's error, keeps its secrets, and refunds only its own faults:", () => {
  const quoting = { status: 400, error: { message: `Bad request from ${GROQ_ORG} with ${GROQ_KEY}` } };
  test.each([
    [
      "the day's limit",
      groqErrors.dayLimit(),
      429,
      { code: "upstream_busy", scope: "day", retry_after: 579 },
      60,
    ],
    ["the minute's limit", groqErrors.minuteLimit(2), 429, { code: "upstream_busy", scope: "minute" }, 60],
    ["a spend cap", groqErrors.spendCap(), 429, { code: "upstream_busy", scope: "day" }, 60],
    ["a refused key", groqErrors.wrongKey(), 502, { code: "upstream_error" }, 60],
    ["a retired model", groqErrors.decommissioned(), 502, { code: "upstream_error" }, 60],
    ["a fault", groqErrors.serverError(500), 502, { code: "upstream_error" }, 60],
    ["a wrong path", { status: 404, error: { message: "Unknown URL" } }, 502, { code: "upstream_error" }, 60],
    [
      "too many tokens",
      groqErrors.tooLarge(9001),
      413,
      { code: "request_too_large", limit: 8000, requested: 9001 },
      59,
    ],
    ["too long a reply", groqErrors.outputTooLarge(), 413, { code: "output_too_large", limit: 1000 }, 59],
    [
      "a bad tool call",
      groqErrors.toolUseFailed("<function=a>"),
      400,
      { code: "tool_use_failed", failed_generation: "<function=a>" },
      59,
    ],
    ["a bad request", quoting, 400, { code: "invalid_request" }, 59],
  ])("%s", async (_, failure, status, error, remaining) => {
    const { proxy, user } = await proxiedGroq([failure], ONE_MODEL);
    const reply = await user.chat();
    expect(reply).toMatchObject({
      status,
      body: { error },
      headers: { "x-polycode-turns-remaining": `${remaining}` },
    });
    expect((await user.quota()).remaining).toBe(remaining);
    expect(JSON.stringify([reply, proxy.logs])).not.toMatch(new RegExp(`${GROQ_ORG}|${GROQ_KEY}`));
  });
});

describe("ends a stream that fails with a typed event:", () => {
  test.each([
    [
      "a bad tool call",
      groqErrors.toolUseFailed("<function=a>"),
      { code: "tool_use_failed", failed_generation: "<function=a>" },
    ],
    ["a rate limit", groqErrors.dayLimit(), { code: "upstream_busy", scope: "day" }],
    ["x_groq.error", { xGroqError: `over capacity for ${GROQ_ORG}` }, { code: "upstream_error" }],
    ["an early end", "close", { code: "upstream_error" }],
    ["a reset", "reset", { code: "upstream_error" }],
    ["silence", "stall", { code: "upstream_error", message: expect.stringContaining("silent for 1 s") }],
  ])("%s", async (_, breakOff, error) => {
    const { user } = await proxiedGroq([{ text: "Half", breakOff }], {
      POLYCODE_UPSTREAM_TIMEOUT: breakOff === "stall" ? "1" : "",
    });
    const { status, text } = await user.chat({ stream: true });
    expect(status).toBe(200);
    expect(eventsOf(text).slice(1)).toMatchObject([{ choices: [{ delta: { content: "Half" } }] }, { error }]);
    expect(text).not.toContain(GROQ_ORG);
    expect((await user.quota()).remaining).toBe(59);
  });

  test("and refunds it if the model had said nothing", async () => {
    const { user } = await proxiedGroq([{ breakOff: "close" }]);
    await user.chat({ stream: true });
    expect((await user.quota()).remaining).toBe(60);
  });
});

test("keeps the charge when a turn fails after one of its requests was answered", async () => {
  const { user } = await proxiedGroq(["One.", groqErrors.serverError()], ONE_MODEL);
  await user.chat({}, { turn: turnId(1) });
  expect((await user.chat({}, { turn: turnId(1) })).status).toBe(502);
  expect((await user.quota()).remaining).toBe(59);
});

test("refunds when the upstream is down or never answers", async () => {
  const { groq, user } = await proxiedGroq([() => NEVER], { POLYCODE_UPSTREAM_TIMEOUT: "1" });
  expect((await user.chat()).code).toBe("upstream_error");
  groq.close();
  const { code, text } = await user.chat();
  expect([code, (await user.quota()).remaining]).toEqual(["upstream_error", 60]);
  expect(text).not.toContain("127.0.0.1");
});

test("follows no redirect, and passes on no web page as a completion", async () => {
  const elsewhere = await httpServer(() => {});
  const replies = [
    (response) => response.writeHead(307, { location: elsewhere.url }).end(),
    (response) => response.end("<html>"),
  ];
  const upstream = await httpServer((_, response) => replies.shift()?.(response));
  const user = await (await startProxy({ POLYCODE_UPSTREAM_URL: upstream.url, ...ONE_MODEL })).install();
  expect([(await user.chat()).code, (await user.chat()).code]).toEqual(["upstream_error", "upstream_error"]);
  expect(elsewhere.requests).toEqual([]);
});

test("gives 503 and no free turn while its database is locked, then recovers", async () => {
  const { proxy, user } = await proxiedGroq(["Hello."]);
  await user.quota();
  const rival = new Database(join(proxy.dataDir, "proxy.db"));
  rival.exec("BEGIN IMMEDIATE");
  expect(await user.chat()).toMatchObject({
    status: 503,
    code: "unavailable",
    headers: { "retry-after": "2" },
  });
  rival.exec("ROLLBACK");
  rival.close();
  expect((await user.chat()).headers["x-polycode-turns-remaining"]).toBe("59");
});
