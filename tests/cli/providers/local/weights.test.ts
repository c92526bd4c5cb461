import { randomBytes } from "node:crypto";
import { createWriteStream, existsSync, readdirSync, readFileSync } from "node:fs";
import { statfs } from "node:fs/promises";
import { basename, join } from "node:path";
import { Writable } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { obtainWeights } from "../../../../cli/providers/local/weights.ts";
import { testConfig } from "../../../support/config.ts";
import { fakeHub, REPOSITORY } from "../../../support/fake-hub.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  return { ...fs, createWriteStream: vi.fn(fs.createWriteStream) };
});
vi.mock("node:fs/promises", async (original) => {
  const fs = await original<typeof import("node:fs/promises")>();
  return { ...fs, statfs: vi.fn(fs.statfs) };
});

const WEIGHTS = randomBytes(300_000);
const FILE = "model-Q4_K_M.gguf";
const HALF = WEIGHTS.length / 2;

const sendHalf = (response, then?) =>
  response.writeHead(200, { "content-length": WEIGHTS.length }).write(WEIGHTS.subarray(0, HALF), then);
const breakOff = (response) => sendHalf(response, () => response.socket.end());

async function setUp({
  hubFiles = { [FILE]: WEIGHTS } as Record<string, Buffer>,
  faults = [],
  ...user
} = {}) {
  const hub = await fakeHub(hubFiles, faults);
  const { config } = await testConfig({ ...user, env: { HF_ENDPOINT: hub.url, ...user.env } });
  const events = [];
  const folder = join(config.home, "models", REPOSITORY);
  async function get(
    name: string | string[] = REPOSITORY,
    { signal = new AbortController().signal, watch = (_event) => {} } = {},
  ) {
    const options = { signal, onEvent: (event) => events.push(event) && watch(event) };
    return (await obtainWeights([name].flat(), config, options, async () => {})).path;
  }
  return { hub, config, events, folder, get };
}

const isWhole = (path) => readFileSync(path).equals(WEIGHTS);

describe("downloading", () => {
  test("says the size first, shows progress and leaves only the model", async () => {
    const { get, events, folder } = await setUp();
    expect(isWhole(await get())).toBe(true);
    expect(events[0]).toEqual({
      type: "notice",
      level: "info",
      text: `Downloading ${FILE} (1 MB) into ${folder}`,
    });
    expect(events.at(-1)).toEqual({ type: "progress", label: FILE, done: 300_000, total: 300_000 });
    expect(readdirSync(folder)).toEqual([FILE]);
  });

  test("a model that is there needs no network", async () => {
    const { get, hub } = await setUp();
    const path = await get();
    hub.close();
    expect([await get(), await get(`${REPOSITORY}:q4_k_m`)]).toEqual([path, path]);
  });

  test("a broken download is worth retrying, and goes on from where it stopped", async () => {
    const { get, hub, folder, events } = await setUp({ faults: [breakOff] });
    await expect(get()).rejects.toMatchObject({
      kind: "unavailable",
      message: expect.stringContaining("broke off"),
    });
    expect(existsSync(join(folder, FILE))).toBe(false);
    const arrived = events.at(-1).done ?? 0;
    expect(isWhole(await get())).toBe(true);
    expect(hub.downloads.at(-1).headers.range).toBe(arrived ? `bytes=${arrived}-` : undefined);
  });

  test("an interrupted download keeps what has arrived", async () => {
    const { get, hub } = await setUp({ faults: [(response) => sendHalf(response)] });
    const stop = new AbortController();
    const watch = ({ done }) => done === HALF && stop.abort(new Error("Ctrl-C"));
    await expect(get(REPOSITORY, { signal: stop.signal, watch })).rejects.toThrow("Ctrl-C");
    expect(isWhole(await get())).toBe(true);
    expect(hub.downloads.at(-1).headers.range).toBe(`bytes=${HALF}-`);
  });

  test("a server that falls silent is given up on", async () => {
    const { get } = await setUp({ faults: [() => vi.advanceTimersByTime(60_000)] });
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    await expect(get()).rejects.toThrow("Nothing arrived for a minute");
  });

  test("starts again when the server ignores the range", async () => {
    const { get } = await setUp({ faults: [breakOff, (response) => response.end(WEIGHTS)] });
    await expect(get()).rejects.toThrow("stopped");
    expect(isWhole(await get())).toBe(true);
  });

  test("an error page is not taken for the model", async () => {
    const { get, folder } = await setUp({ faults: [(response) => response.writeHead(503).end("Busy")] });
    await expect(get()).rejects.toThrow("answered 503");
    expect(readdirSync(folder)).toEqual([]);
  });

  test.each([
    ["other bytes", randomBytes(WEIGHTS.length)],
    ["too many bytes", Buffer.concat([WEIGHTS, WEIGHTS])],
  ])("a file with %s is deleted, and the next run fetches it afresh", async (_name, bytes) => {
    const { get, folder } = await setUp({ faults: [(response) => response.end(bytes)] });
    await expect(get()).rejects.toThrow("did not match its SHA-256");
    expect(readdirSync(folder)).toEqual([]);
    expect(isWhole(await get())).toBe(true);
  });

  test("too little room is reported before anything is fetched", async () => {
    const { get, hub } = await setUp();
    vi.mocked(statfs).mockResolvedValueOnce({ bavail: 10, bsize: 4096 } as never);
    await expect(get()).rejects.toThrow(/no room for model-Q4_K_M.gguf \(1 MB\).*POLYCODE_HOME/);
    expect(hub.downloads).toEqual([]);
  });

  test("a disk that fills midway leaves no model in use", async () => {
    const { get, folder } = await setUp();
    const full = Object.assign(new Error("write"), { code: "ENOSPC" });
    vi.mocked(createWriteStream).mockReturnValueOnce(
      new Writable({ write: (_a, _b, done) => done(full) }) as never,
    );
    await expect(get()).rejects.toThrow("no room");
    expect(existsSync(join(folder, FILE))).toBe(false);
    expect(isWhole(await get())).toBe(true);
  });

  test("with no network, the message says what works without one", async () => {
    const { get, hub, config } = await setUp();
    hub.close();
    await expect(get()).rejects.toThrow(/has to be downloaded first. Could not reach .*path of a GGUF file/);
    expect(existsSync(join(config.home, "models"))).toBe(false);
  });

  test("two sessions share one download", async () => {
    const { get, hub } = await setUp();
    expect((await Promise.all([get(), get()])).map(isWhole)).toEqual([true, true]);
    expect(hub.downloads).toHaveLength(1);
  });

  test("the hub's token does not follow a redirect", async () => {
    const { get, hub } = await setUp({ env: { HF_TOKEN: "dummy" } });
    await get();
    expect(hub.requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer dummy",
      "Bearer dummy",
    ]);
    expect(hub.downloads[0].headers.authorization).toBeUndefined();
  });
});

describe("a list of models", () => {
  test("goes on past one that the hub refuses, and says so with the size", async () => {
    const { get, events } = await setUp();
    expect(isWhole(await get(["maker/refused", REPOSITORY]))).toBe(true);
    expect(events[0].text).toMatch(
      /does not offer maker\/refused \(401\), so maker\/model-GGUF is used instead \(1 MB to download\)\.$/,
    );
  });

  test("goes on past one whose files are listed but not given", async () => {
    const hubFiles = { "m-Q8_0.gguf": WEIGHTS, [FILE]: WEIGHTS };
    const { get } = await setUp({ hubFiles, faults: [(response) => response.writeHead(403).end()] });
    expect(basename(await get([`${REPOSITORY}:Q8_0`, REPOSITORY]))).toBe(FILE);
  });

  test("stays with one whose download only broke", async () => {
    const { get } = await setUp({ faults: [breakOff] });
    await expect(get([REPOSITORY, "maker/other"])).rejects.toMatchObject({ kind: "unavailable" });
  });

  test("names them all when all are refused", async () => {
    const { get } = await setUp();
    await expect(get(["maker/a", "maker/b"])).rejects.toThrow(
      /maker\/a \(401\), and .*maker\/b \(401\)\. Check/,
    );
  });
});

describe("names", () => {
  const named = (...names) => ({ hubFiles: Object.fromEntries(names.map((name) => [name, WEIGHTS])) });

  test.each([
    ["", "m-Q4_K_M.gguf"],
    [":q8_0", "m-Q8_0.gguf"],
    [":F16", "m.f16.gguf"],
    [":m-Q8_0.gguf", "m-Q8_0.gguf"],
  ])("the ending '%s' picks %s", async (ending, file) => {
    const { get } = await setUp(
      named("mmproj-F16.gguf", "m-BF16.gguf", "m.f16.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf"),
    );
    expect(basename(await get(REPOSITORY + ending))).toBe(file);
  });

  test("a quantization that is not there gets the list of those that are", async () => {
    const { get } = await setUp(named("m-Q8_0.gguf", "m-F16.gguf"));
    await expect(get(`${REPOSITORY}:Q2_K`)).rejects.toThrow("It has m-Q8_0.gguf, m-F16.gguf.");
  });

  test.each(["model.safetensors", "m-Q4_K_M-00001-of-00002.gguf", "../outside.gguf"])(
    "a repository with only %s is refused",
    async (file) => {
      await expect((await setUp(named(file))).get()).rejects.toThrow("no model in a single GGUF file");
    },
  );

  test.each([
    ["maker/unknown", "does not offer maker/unknown"],
    ["models/missing.gguf", "no model file at"],
    ["qwen3", "no model file at"],
    ["../..", "no model file at"],
  ])("%s is a usage error", async (name, message) => {
    const { get } = await setUp();
    await expect(get(name)).rejects.toMatchObject({
      name: "UsageError",
      message: expect.stringContaining(message),
    });
  });

  test("a file is found from the working folder or from ~, and the hub is not asked", async () => {
    const { get, config, hub } = await setUp({ files: { "my/model": "" }, homeFiles: { "b c.gguf": "" } });
    expect(await get("my/model")).toBe(join(config.cwd, "my", "model"));
    expect(await get("~/b c.gguf")).toBe(join(config.userHome, "b c.gguf"));
    expect(hub.requests).toEqual([]);
  });
});
