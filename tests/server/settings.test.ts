import { expect, test } from "vitest";
import { readSettings } from "../../server/settings.ts";

const KEY = { GROQ_API_KEY: "dummy" };

test.each([
  ["GROQ_API_KEY", " "],
  ["GROQ_API_KEY", "two words"],
  ["GROQ_BASE_URL", "api.example.com"],
  ["POLYCODE_UPSTREAM_URL", "ftp://example.com"],
  ["POLYCODE_MODELS", ","],
  ["POLYCODE_TURNS_PER_HOUR", "sixty"],
  ["POLYCODE_TURNS_PER_HOUR", "-5"],
  ["POLYCODE_TOKENS_PER_DAY", "1.5"],
  ["POLYCODE_TOKENS_PER_DAY", "200,000"],
  ["POLYCODE_UPSTREAM_TIMEOUT", "99999"],
  ["POLYCODE_JWT_SECRET", "hunter2"],
  ["POLYCODE_ADMIN_TOKEN", "hunter2"],
  ["POLYCODE_TRUSTED_PROXIES", "true"],
  ["POLYCODE_TRUSTED_PROXIES", "77"],
  ["POLYCODE_IMAGE_KEY", "without-an-address"],
  ["REDIS_URL", "localhost:6379"],
  ["DATABASE_URL", "mysql://user:hunter2@host/db"],
  ["UPSTASH_REDIS_REST_URL", "https://example.com"],
])("refuses %s=%s by name, without quoting the value", (name, value) => {
  const read = () => readSettings({ ...KEY, [name]: value });
  expect(read).toThrow(name);
  expect(read).not.toThrow("hunter2");
});

test("reads values as people and env files write them", () => {
  const { upstream, limits, inviteCode } = readSettings({
    GROQ_API_KEY: "dummy\r\n",
    POLYCODE_MODELS: " a, b ,a,",
    POLYCODE_TOKENS_PER_DAY: "400_000",
    POLYCODE_TURNS_PER_HOUR: 5,
    POLYCODE_INVITE_CODE: "",
  });
  expect([upstream.key, upstream.models, inviteCode]).toEqual(["dummy", ["a", "b"], undefined]);
  expect(limits).toMatchObject({ tokensPerDay: 400_000, turnsPerInstall: 5, turnsPerAddress: 50 });
});

test.each([
  ["GROQ_BASE_URL", "https://example.com/", "/openai/v1/chat/completions"],
  ["GROQ_BASE_URL", "https://example.com/openai/v1/", "/openai/v1/chat/completions"],
  ["POLYCODE_UPSTREAM_URL", "https://example.com", "/v1/chat/completions"],
  ["POLYCODE_UPSTREAM_URL", "https://example.com/api/v1/?version=2", "/api/v1/chat/completions?version=2"],
  ["POLYCODE_UPSTREAM_URL", "https://example.com/v1/chat/completions", "/v1/chat/completions"],
])("finds the endpoint from %s=%s", (name, value, path) => {
  expect(readSettings({ ...KEY, [name]: value }).upstream.url).toBe(`https://example.com${path}`);
});
