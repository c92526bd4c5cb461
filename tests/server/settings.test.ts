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
  ["POLYCODE_PACING", "maybe"],
  ["POLYCODE_UPSTREAMS", "groq,hunter2"],
  ["POLYCODE_UPSTREAMS", "[]"],
  ["POLYCODE_UPSTREAMS", '[{"provider": "groq", "key": "hunter2"}]'],
  ["POLYCODE_UPSTREAMS", '[{"provider": "groq", "key_env": "hunter2"}]'],
  ["POLYCODE_UPSTREAMS", '[{"url": "https://example.com/v1"}]'],
  [
    "POLYCODE_UPSTREAMS",
    '[{"provider": "groq"}, {"name": "again", "url": "https://api.groq.com/openai/v1"}]',
  ],
  [
    "POLYCODE_UPSTREAMS",
    '[{"url": "https://a.example/x", "models": ["m"]}, {"name": "b", "url": "https://a.example/y", "models": ["m"]}]',
  ],
  ["REDIS_URL", "localhost:6379"],
  ["DATABASE_URL", "mysql://user:hunter2@host/db"],
  ["UPSTASH_REDIS_REST_URL", "https://example.com"],
])("refuses %s=%s by name, without quoting the value", (name, value) => {
  const read = () => readSettings({ ...KEY, [name]: value });
  expect(read).toThrow(name);
  expect(read).not.toThrow("hunter2");
});

test("reads values as people and env files write them", () => {
  const {
    upstreams: [upstream],
    limits,
    inviteCode,
  } = readSettings({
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
  ["GROQ_BASE_URL", "https://example.com/", ""],
  ["GROQ_BASE_URL", "https://example.com/openai/v1/", ""],
  ["POLYCODE_UPSTREAM_URL", "https://example.com", "/v1/chat/completions"],
  ["POLYCODE_UPSTREAM_URL", "https://example.com/api/v1/?version=2", "/api/v1/chat/completions?version=2"],
  ["POLYCODE_UPSTREAM_URL", "https://example.com/v1/chat/completions", "/v1/chat/completions"],
])("finds the endpoint from %s=%s", (name, value, path) => {
  expect(readSettings({ ...KEY, [name]: value }).upstreams[0].url).toBe(`https://example.com${path}`);
});

test("reads a list of upstreams, as text or as a Worker's value, and sums their budgets", () => {
  const list = [
    { provider: "groq", tokens_per_day: 30_000_000 },
    { url: "http://10.0.0.5:8080", key_env: "OWN_KEY", models: ["small"], tokens_per_day: 1_000_000 },
  ];
  for (const POLYCODE_UPSTREAMS of [list, `\uFEFF${JSON.stringify(list, null, 2)}\r\n`]) {
    expect(readSettings({ ...KEY, OWN_KEY: "own", POLYCODE_UPSTREAMS })).toMatchObject({
      limits: { tokensPerDay: 31_000_000 },
      upstreams: [
        { name: "groq", key: "dummy", stallMs: 120_000 },
        { name: "10.0.0.5:8080", key: "own", models: ["small"], stallMs: 900_000 },
      ],
    });
  }
  expect(() => readSettings({ ...KEY, POLYCODE_UPSTREAMS: list })).toThrow("Set OWN_KEY");
});
