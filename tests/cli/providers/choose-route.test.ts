import { execFileSync } from "node:child_process";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { currentSelection, offeredModels } from "../../../cli/providers/account.ts";
import { chooseRoute, connect } from "../../../cli/providers/choose-route.ts";
import { UsageError } from "../../../shared/errors.ts";
import { testConfig } from "../../support/config.ts";
import { fakeGroq, PNG } from "../../support/fake-groq.ts";
import { ask, FORMATS, failure, whole, wireServer } from "../../support/fake-wires.ts";

const KEYS = { GROQ_API_KEY: "groq-key", ANTHROPIC_API_KEY: "anthropic-key", OPENAI_API_KEY: "openai-key" };
const { GROQ_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY } = KEYS;
const OWN = "http://own.test/v1";
const PROXY = { POLYCODE_PROXY_URL: "http://proxy.test" };
const models = (content) => ({ ".agents/models.json": JSON.stringify(content) });
const options = { signal: new AbortController().signal, turnId: "turn-0123456789abcdef" };

async function routeOf(setup) {
  const { config, notify, notices } = await testConfig(setup);
  const route = await chooseRoute(config, notify);
  return { ...route, notices, ids: route?.models.map(({ info }) => `${info.provider}:${info.id}`) };
}

/** Where a request would go and with which key. Nothing is sent. */
async function destination(setup) {
  const { config } = await testConfig(setup);
  const selection = await currentSelection(config);
  const { endpoint } = await connect(selection, config);
  return [selection.provider, endpoint.baseUrl, endpoint.key?.value];
}

describe("which model answers", () => {
  const fallback = { local: { fallback: true, model: "tiny.gguf" } };
  const everything = { ...KEYS, ...PROXY, POLYCODE_PROVIDER: "anthropic" };

  test.each([
    ["a flag", { env: everything, flags: { provider: "OpenAI" } }, "openai:gpt-6.2-sol", "--provider"],
    [
      "--local",
      { env: everything, flags: { local: true }, settings: { ...fallback, model: "x" } },
      "local:tiny.gguf",
      "--local",
    ],
    [
      "the environment",
      { env: { ...everything, POLYCODE_MODEL: "m" }, settings: { provider: "ollama" } },
      "anthropic:m",
      "POLYCODE_PROVIDER",
    ],
    ["settings", { env: KEYS, settings: { provider: "ollama", model: "m" } }, "ollama:m", "settings.json"],
    ["Groq's key first", { env: { ...KEYS, ...PROXY } }, "groq:openai/gpt-oss-120b", "GROQ_API_KEY"],
    [
      "then Anthropic's",
      { env: { ...KEYS, GROQ_API_KEY: " " } },
      "anthropic:claude-sonnet-5-6",
      "ANTHROPIC_API_KEY",
    ],
    [
      "a saved key in its turn",
      { env: { OPENAI_API_KEY }, homeFiles: { ".polycode/secrets.env": "GROQ_API_KEY=k" } },
      "groq:openai/gpt-oss-120b",
      "secrets.env",
    ],
    [
      "the key of a model's own provider",
      { env: KEYS, flags: { model: "gpt-6-luna" } },
      "openai:gpt-6-luna",
      "OPENAI_API_KEY",
    ],
    [
      "a proxy",
      { env: PROXY, settings: { ...fallback, proxyUrl: OWN } },
      "hosted:auto",
      "POLYCODE_PROXY_URL",
    ],
    ["a saved proxy", { settings: { ...fallback, proxyUrl: OWN } }, "hosted:auto", "proxyUrl in"],
    ["the local model last", { settings: fallback }, "local:tiny.gguf", "settings.json"],
    ["an address alone", { env: KEYS, flags: { baseUrl: OWN } }, "openai:auto", "--base-url"],
    ["a key alone", { env: KEYS, flags: { apiKey: "sk-ant-x" } }, "anthropic:claude-sonnet-5-6", "--api-key"],
    [
      "not another provider's standing model",
      { env: KEYS, flags: { provider: "openai" }, settings: { model: "openai/gpt-oss-20b" } },
      "openai:gpt-6.2-sol",
      "--provider",
    ],
  ])("%s", async (_what, setup, id, source) => {
    const route = await routeOf(setup);
    expect(route.ids[0]).toBe(id);
    expect(route.source).toContain(source);
  });

  test("nothing", async () => expect((await routeOf({})).ids).toBeUndefined());

  test.each([
    [{ flags: { provider: "bard" } }, '"bard" is not a provider'],
    [{ env: { ...PROXY, POLYCODE_PROVIDER: "groq" } }, "POLYCODE_PROVIDER asks for groq, which needs a key"],
    [{ flags: { provider: "hosted" } }, "login --proxy"],
    [{ flags: { local: true, provider: "groq" } }, "Give one of them"],
    [{ env: KEYS, flags: { apiKey: "unknown-shape" } }, "Add --provider or --base-url"],
    [{ flags: { baseUrl: "localhost:8080" } }, "--base-url must start with http"],
    [{ env: { POLYCODE_PROXY_URL: "http://me:secret@proxy.test" } }, "cannot hold a user name"],
    [{ flags: { preset: "fast" }, homeFiles: models({ presets: { slow: {} } }) }, "The presets are: slow"],
    [
      { homeFiles: models({ presets: { a: { context_window: "8k" } } }) },
      'models.json:1: "presets.a.context_window" must be a number',
    ],
  ])("%j is a usage error", async (setup, words) => {
    const error = await failure(routeOf(setup));
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(words);
  });
});

describe("where a key goes", () => {
  const preset = (fields) => models({ default: "mine", presets: { mine: fields } });
  const groq = ["groq", "https://api.groq.com/openai/v1", GROQ_API_KEY];

  test.each([
    [
      "OpenAI itself gets OPENAI_API_KEY",
      { env: { OPENAI_API_KEY } },
      ["openai", "https://api.openai.com/v1", OPENAI_API_KEY],
    ],
    [
      "OPENAI_BASE_URL gets OPENAI_API_KEY",
      { env: { OPENAI_API_KEY, OPENAI_BASE_URL: `${OWN}/` } },
      ["openai", OWN, OPENAI_API_KEY],
    ],
    [
      "--base-url gets no key of the environment's",
      { env: KEYS, flags: { provider: "openai", baseUrl: OWN } },
      ["openai", OWN, undefined],
    ],
    [
      "--base-url gets --api-key",
      { env: KEYS, flags: { baseUrl: `${OWN}/chat/completions`, apiKey: "k" } },
      ["openai", OWN, "k"],
    ],
    [
      "--base-url does not get a preset's key",
      { homeFiles: preset({ provider: "openai", api_key: "k" }), flags: { baseUrl: OWN } },
      ["openai", OWN, undefined],
    ],
    [
      "a preset's address gets no other key",
      { env: KEYS, homeFiles: preset({ base_url: OWN }) },
      ["openai", OWN, undefined],
    ],
    [
      "a preset can name a variable",
      { env: { MINE: "k" }, homeFiles: preset({ base_url: OWN, api_key: "${MINE}" }) },
      ["openai", OWN, "k"],
    ],
    [
      "a preset that names only a model keeps the default's address",
      {
        env: KEYS,
        homeFiles: models({ default: "a", presets: { a: { base_url: OWN }, b: { model: "m" } } }),
        flags: { preset: "b" },
      },
      ["openai", OWN, undefined],
    ],
    [
      "another provider leaves the preset behind",
      { env: KEYS, homeFiles: preset({ base_url: OWN, api_key: "k" }), flags: { provider: "groq" } },
      groq,
    ],
    [
      "an unused default preset needs no variable",
      { env: KEYS, homeFiles: preset({ base_url: OWN, api_key: "$UNSET" }), flags: { provider: "groq" } },
      groq,
    ],
    [
      "another provider leaves the baseUrl setting behind",
      { env: KEYS, settings: { baseUrl: OWN }, flags: { provider: "groq" } },
      groq,
    ],
    [
      "an untrusted project's address is ignored",
      { env: KEYS, files: preset({ provider: "groq", base_url: OWN, api_key: "$GROQ_API_KEY" }) },
      groq,
    ],
    [
      "an untrusted project cannot hide the user's preset",
      { env: KEYS, files: preset({ model: "m" }), homeFiles: preset({ base_url: OWN }) },
      ["openai", OWN, undefined],
    ],
    [
      "an untrusted project cannot pick the user's preset",
      {
        env: KEYS,
        files: models({ default: "b" }),
        homeFiles: models({ presets: { b: { base_url: OWN } } }),
      },
      groq,
    ],
    [
      "a trusted project's address is used",
      { env: KEYS, files: preset({ base_url: OWN, api_key: "k" }), flags: { trustProject: true } },
      ["openai", OWN, "k"],
    ],
    [
      "GROQ_BASE_URL may hold the path",
      { env: { GROQ_API_KEY, GROQ_BASE_URL: "http://own.test/openai/v1/" } },
      ["groq", "http://own.test/openai/v1", GROQ_API_KEY],
    ],
  ])("%s", async (_what, setup, expected) => expect(await destination(setup)).toEqual(expected));

  test.each([
    [undefined, "http://localhost:11434"],
    ["0.0.0.0", "http://localhost:11434"],
    [":9000", "http://localhost:9000"],
    ["box.test", "http://box.test:11434"],
    ["[::1]", "http://[::1]:11434"],
    ["https://box.test/v1/", "https://box.test"],
  ])("OLLAMA_HOST=%s is %s", async (OLLAMA_HOST, url) => {
    expect(await destination({ env: { ...KEYS, OLLAMA_HOST }, flags: { provider: "ollama" } })).toEqual([
      "ollama",
      url,
      undefined,
    ]);
  });

  test("naming an untrusted project's preset asks for trust", async () => {
    const setup = { files: preset({ base_url: OWN }), flags: { preset: "mine" } };
    await expect(routeOf(setup)).rejects.toThrow("--trust-project");
  });

  test("a key in models.json gets a warning once git tracks the file", async () => {
    const { config, notify, notices, cwd, env } = await testConfig({
      files: preset({ provider: "groq", api_key: "written-out" }),
      flags: { trustProject: true },
    });
    execFileSync("git", ["init", "-q"], { cwd, env, stdio: "ignore" });
    await chooseRoute(config, notify);
    expect(notices).toEqual([]);
    execFileSync("git", ["add", "."], { cwd, env });
    await chooseRoute(config, notify);
    expect(notices).toEqual([expect.stringContaining("tracked by git and holds a key")]);
    expect(notices[0]).not.toContain("written-out");
  });
});

describe("limits", () => {
  const small = models({
    default: "a",
    presets: { a: { provider: "openai", model: "m", context_window: 9000, max_tokens: 500 } },
  });

  test.each([
    ["Groq starts at the free limit", { env: KEYS }, [8000, 131_072, 65_536]],
    [
      "a setting is a ceiling",
      { env: KEYS, settings: { models: { "openai/gpt-oss-120b": { requestBudget: 20_000 } } } },
      [20_000, 20_000, 65_536],
    ],
    ["Claude stays below its dearer tier", { env: { ANTHROPIC_API_KEY } }, [200_000, 200_000, 128_000]],
    ["a preset limits its model", { env: KEYS, homeFiles: small }, [9000, 9000, 500]],
    [
      "but not one that a flag names",
      { env: KEYS, homeFiles: small, flags: { model: "gpt-6-luna" } },
      [272_000, 272_000, 128_000],
    ],
  ])("%s", async (_what, setup, expected) => {
    const { info } = (await routeOf(setup)).models[0];
    expect([info.requestBudget, info.contextWindow, info.maxOutputTokens]).toEqual(expected);
    expect(info.limitKey).not.toContain("-key");
  });
});

describe("failover", () => {
  test("Groq has a default list, also behind a model that the user named", async () => {
    const defaults = ["groq:openai/gpt-oss-120b", "groq:openai/gpt-oss-20b"];
    expect((await routeOf({ env: { ...KEYS, ...PROXY } })).ids).toEqual(defaults);
    expect((await routeOf({ env: KEYS, flags: { model: "old" } })).ids).toEqual(["groq:old", ...defaults]);
  });

  test("entries name models, providers and presets, and one without a key is skipped aloud", async () => {
    const failover = [
      "openai/gpt-oss-20b",
      "claude-opus-5-6",
      "ollama:qwen3:8b",
      "openai",
      "spare",
      "hosted",
    ];
    const { ids, notices } = await routeOf({
      env: { GROQ_API_KEY, ANTHROPIC_API_KEY, ...PROXY },
      settings: { routing: { failover } },
      homeFiles: models({ presets: { spare: { base_url: OWN, model: "m" } } }),
    });
    expect(ids.slice(1)).toEqual([
      "groq:openai/gpt-oss-20b",
      "anthropic:claude-opus-5-6",
      "ollama:qwen3:8b",
      "openai:m",
      "hosted:auto",
    ]);
    expect(notices).toEqual([expect.stringMatching(/Skipping "openai".*OPENAI_API_KEY/)]);
  });

  test("the local model never fails over to a server", async () => {
    const route = await routeOf({
      env: KEYS,
      flags: { local: true },
      settings: { routing: { failover: ["groq"] } },
    });
    expect([route.ids.length, route.vision]).toEqual([1, undefined]);
    expect(() => route.makePicture("a logo", options)).toThrow("stay on this machine");
  });
});

describe("against a server", () => {
  test("a reply is priced from the catalogue, under the user's own prices", async () => {
    const groq = await fakeGroq([{ text: "Hi", usage: { input: 3000, cached: 1000, output: 1000 } }]);
    const settings = { models: { "openai/gpt-oss-120b": { price: { output: 1 } } } };
    const { models } = await routeOf({ env: groq.env, settings });
    expect((await ask(models[0])).costUsd).toBeCloseTo((2 * 0.33 + 0.17 + 1) / 1000, 9);
  });

  test("a server of one's own is asked once for its model, which costs nothing", async () => {
    const server = await fakeGroq(["Hi", "Hi"], { key: null, models: ["nomic-embed", "openai/gpt-oss-20b"] });
    const [model] = (await routeOf({ flags: { baseUrl: `${server.url}/v1` } })).models;
    expect([(await ask(model)).costUsd, (await ask(model)).model, model.info.id]).toEqual([
      0,
      "openai/gpt-oss-20b",
      "openai/gpt-oss-20b",
    ]);
    expect(server.requests.map(({ headers }) => headers.authorization)).toEqual([
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("Groq's list of models takes no header from its SDK's variables", async () => {
    vi.stubEnv("GROQ_CUSTOM_HEADERS", "x-private: 1");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { env, requests } = await fakeGroq([], { models: ["a", "b"] });
    expect(await offeredModels((await testConfig({ env })).config, options.signal)).toEqual(["a", "b"]);
    expect(requests[0].headers).not.toHaveProperty("x-private");
  });

  test("an Ollama without models says how to get one", async () => {
    const { url } = await wireServer([{ json: { models: [] } }]);
    const { models } = await routeOf({ env: { OLLAMA_HOST: url, POLYCODE_PROVIDER: "ollama" } });
    expect((await failure(ask(models[0]))).details.advice).toContain("ollama pull");
  });

  test("Anthropic gets its own headers, and Haiku selects", async () => {
    const { url, requests } = await wireServer([whole(FORMATS.anthropic, { text: ["1"] })]);
    const { selector } = await routeOf({
      env: { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL: url, ANTHROPIC_WORKSPACE_ID: "w" },
    });
    await ask(selector);
    const headers = {
      "x-api-key": ANTHROPIC_API_KEY,
      "anthropic-version": "2023-06-01",
      "anthropic-workspace-id": "w",
    };
    expect(requests).toMatchObject([{ headers, body: { model: "claude-haiku-5-5" } }]);
    expect(requests[0].headers).not.toHaveProperty("authorization");
  });

  test("a Groq key reads images with Groq's vision model, and draws with an OpenAI key", async () => {
    const groq = await fakeGroq(["A dot."]);
    const openai = await fakeGroq([{ image: PNG }], { key: OPENAI_API_KEY });
    expect((await routeOf({ env: groq.env })).makePicture).toBeUndefined();
    const { vision, makePicture } = await routeOf({
      env: { ...groq.env, OPENAI_API_KEY, OPENAI_BASE_URL: `${openai.url}/v1` },
    });

    const images = [{ mediaType: "image/png", base64: PNG.toString("base64") }];
    expect((await ask(vision, { messages: [{ role: "user", text: "What?", images }] })).model).toBe(
      "qwen/qwen3.8-27b",
    );
    expect(vision.info.maxOutputTokens).toBe(800);
    const { bytes, madeBy } = await makePicture("a dot", options);
    expect(PNG.equals(bytes)).toBe(true);
    expect(madeBy).toBe(`gpt-image-2.6-flare through the server at ${new URL(openai.url).host}`);
  });

  test("embeddings come back in the order of their texts", async () => {
    const data = [1, 0].map((index) => ({ index, embedding: [index] }));
    const { url, requests } = await wireServer([{ json: { data } }, { json: { data } }]);
    const settings = { routing: { embeddingModel: "ollama:all-minilm" } };
    const { embed } = await routeOf({ env: { GROQ_API_KEY, OLLAMA_HOST: url }, settings });
    expect(await embed(["a", "b"], options.signal)).toEqual([[0], [1]]);
    expect(requests[0]).toMatchObject({
      path: "/v1/embeddings",
      body: { model: "all-minilm", input: ["a", "b"] },
    });
    await expect(embed(["a"], options.signal)).rejects.toThrow("2 embeddings for 1 texts");
  });
});
