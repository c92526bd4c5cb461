// The same tests against every way of running the proxy.
import { randomUUID } from "node:crypto";
import { on, once } from "node:events";
import { createLocalJWKSet, jwtVerify } from "jose";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { HEADERS, PATHS } from "../../../shared/protocol/wire.ts";
import { startPostgres, startRedis } from "../../support/databases.ts";
import { fakeGroq, GROQ_ORG, groqErrors, PNG } from "../../support/fake-groq.ts";
import { httpServer } from "../../support/http-server.ts";
import { machine } from "../../support/machine.ts";
import { ADMIN_TOKEN, eventsOf, NEVER, proxyClient, times, turnId } from "../../support/proxy-client.ts";
import { serve } from "../../support/serve.ts";
import { startUpstashShim } from "../../support/upstash-shim.ts";
import { buildWorker } from "../../support/workerd.ts";

const worker = buildWorker();
const postgres = await startPostgres();
const redis = await startRedis();
const shim = await startUpstashShim(redis.url);

afterAll(async () => {
  shim.close();
  await Promise.all([redis.remove(), postgres.remove()]);
  worker.remove();
});

/** A secret of its own gives each service its own name for this address in the shared Redis. */
const ownSecret = () => ({ POLYCODE_JWT_SECRET: randomUUID() });

async function onWorkers(variables, options?) {
  const running = await worker.start({ ...ownSecret(), ...variables }, options);
  onTestFinished(running.stop);
  return { ...running, ...proxyClient(running.url) };
}

/** Each gives the instances that make up the service. */
const DEPLOYMENTS = {
  "one node": async (env) => [await serve(env)],
  "Workers on D1": async (env) => [await onWorkers(env)],
  "Workers on Upstash": async (env) => [await onWorkers({ ...env, ...shim.env })],
  async "replicas on Postgres, one using Redis directly and one through Upstash"(env) {
    const shared = {
      ...env,
      DATABASE_URL: await postgres.newDatabase(),
      ...ownSecret(),
    };
    return Promise.all([serve({ ...shared, REDIS_URL: redis.url }), serve({ ...shared, ...shim.env })]);
  },
};

const SOON = { timeout: 30_000 };

describe.each(Object.entries(DEPLOYMENTS))("%s", (_, deploy) => {
  async function service(script, options = {}) {
    const groq = await fakeGroq(script, options);
    const pictures = { POLYCODE_IMAGE_URL: groq.url, POLYCODE_IMAGE_KEY: groq.env.GROQ_API_KEY };
    const instances = await deploy({ ...groq.env, ...pictures, POLYCODE_BURST_PER_ADDRESS: "100000" });
    return { groq, instances, first: instances[0], last: instances.at(-1) };
  }

  test("serves the CLI with no key, reports its usage, and revokes it everywhere", async () => {
    const write = { calls: [["write_file", { path: "note.txt", content: "hello" }]] };
    const { instances, first, last } = await service([
      groqErrors.decommissioned(),
      write,
      "Written.",
      { image: PNG },
    ]);
    const user = machine({ env: first.env });
    const edit = await user.run([
      "-p",
      "--allow-all",
      "--output-format",
      "json",
      "write hello into note.txt",
    ]);
    expect(JSON.parse(edit.stdout)).toMatchObject({ result: "Written.", model: "openai/gpt-oss-20b" });
    expect(user.read("note.txt")).toBe("hello");
    await user.run(["-p", "--allow-all", "generate a cat image"]);
    expect(user.read("cat.png")).toContain("PNG");
    expect((await user.run(["quota"])).stdout).toContain("58");

    const heaviest = async () => (await last.admin("/admin/installs")).body.installs[0];
    await expect.poll(heaviest, SOON).toMatchObject({ usage: { turns: 2, requests: 3 } });
    const { install_id } = await heaviest();
    await machine({ env: { ...last.env, POLYCODE_ADMIN_TOKEN: ADMIN_TOKEN } }).run([
      "admin",
      "revoke",
      install_id,
    ]);
    await expect.poll(async () => (await user.run(["quota"])).stderr, SOON).toContain("revoked");
    for (const instance of instances) expect((await instance.call("/readyz")).status).toBe(200);
  });

  test("admits exactly 60 of 200 racing turns, and the CLI explains the next", async () => {
    const { groq, instances, first } = await service([], { otherwise: "Hello." });
    const { token, chat } = await first.install();
    await times(200, (index) => instances[index % instances.length].as(token).chat());
    // On a busy machine some are told 503, and their turns are given back a moment later.
    const fill = async () => (await chat()).code === "turn_limit" && groq.chats.length;
    await expect.poll(fill, { ...SOON, interval: 1 }).toBe(60);
    const { code, stderr } = await machine({ env: { ...first.env, POLYCODE_INSTALL_TOKEN: token } }).run([
      "-p",
      "hi",
    ]);
    expect([code, stderr, groq.chats.length]).toEqual([
      4,
      expect.stringMatching(/60 turns.*polycode login/s),
      60,
    ]);
    expect(stderr.match(/key of your own/g)).toHaveLength(1);
  });

  test("streams, stops the upstream when the client leaves, types errors and refunds failures", async () => {
    const cutShort = { text: "Half", breakOff: groqErrors.dayLimit() };
    const failing = [groqErrors.serverError(), groqErrors.serverError()];
    const { groq, first, last } = await service([
      { text: "One", hold: NEVER },
      () => NEVER,
      cutShort,
      ...failing,
    ]);
    const user = await first.install();

    // With resets: workerd notices a plain close only when it next has something to send.
    const response = await user.stream();
    for await (const [chunk] of on(response, "data")) if (chunk.includes("One")) break;
    response.on("error", () => {}).socket.resetAndDestroy();
    expect(await groq.chats[0].closed).toBe(true);

    const sockets = [];
    user.stream({ onSocket: (socket) => sockets.push(socket) }).catch(() => {});
    await expect.poll(() => groq.steps.length, SOON).toBe(3);
    sockets[0].resetAndDestroy();
    expect(await groq.chats[1].closed).toBe(true);

    const { text } = await user.chat({ stream: true });
    expect(eventsOf(text).at(-1)).toMatchObject({ error: { code: "upstream_busy", scope: "day" } });
    expect(text).not.toContain(GROQ_ORG);
    expect((await user.chat()).code).toBe("upstream_error");
    expect((await user.chat({}, { body: "{" })).code).toBe("invalid_request");
    expect((await last.as(user.token).quota()).remaining).toBe(57);
    const totals = async () => (await last.admin("/admin/usage")).body.totals;
    await expect
      .poll(totals, SOON)
      .toMatchObject({ stopped: 2, errors: { upstream_busy: 1, upstream_error: 1, invalid_request: 1 } });
  });

  test("every instance tells of a refused key and of a spent allowance, until an answer ends each", async () => {
    const { first, last } = await service([
      groqErrors.wrongKey(),
      "Hello.",
      groqErrors.dayLimit(),
      groqErrors.dayLimit(),
      "Hello.",
    ]);
    const user = await first.install();
    const told = async () => [
      (await last.call(PATHS.status)).body.state,
      ...(await last.admin("/admin/status")).body.problems.map(({ kind }) => kind),
      /up and taking turns/i.test((await last.call("/", { headers: { accept: "text/html" } })).text),
    ];
    for (const expected of [
      ["key_refused", "key_refused", false],
      ["serving", true],
      ["budget_spent", "allowance_spent", false],
      ["serving", true],
    ]) {
      await user.chat();
      await expect.poll(told, SOON).toEqual(expected);
    }
  });

  test("a turn stays on its upstream, and its receipts are numbered, whichever instance it reaches", async () => {
    const groq = await fakeGroq([groqErrors.minuteLimit(1), "From Groq."]);
    const other = await fakeGroq([], { key: null, models: ["other"], otherwise: "From the other." });
    const instances = await deploy({
      ...groq.env,
      POLYCODE_UPSTREAMS: JSON.stringify([
        { provider: "groq", models: ["openai/gpt-oss-20b"] },
        { url: other.url, models: ["other"], request_budget: 8000, tokens_per_day: 1e6 },
      ]),
    });
    const { token } = await instances[0].install();
    const keys = createLocalJWKSet((await instances[0].call(PATHS.keys)).body);
    const seen = [];
    for (const [index, turn] of ["a", "a", "b"].entries()) {
      const instance = instances[index % instances.length];
      const { headers } = await instance
        .as(token)
        .chat({}, { turn: turnId(turn), headers: { [HEADERS.head]: "a".repeat(64) } });
      seen.push([headers[HEADERS.model], (await jwtVerify(headers[HEADERS.receipt], keys)).payload.seq]);
    }
    expect(seen).toEqual([
      ["other", 1],
      ["other", 2],
      ["openai/gpt-oss-20b", 3],
    ]);
  });
});

describe("on Workers alone", () => {
  test("Workers AI makes the pictures when it is bound, and a failure is refunded", async () => {
    const user = await (await onWorkers((await fakeGroq()).env, { withAi: true })).install();
    expect((await user.draw()).body.data).toEqual([{ b64_json: PNG.toString("base64") }]);
    expect([(await user.draw({ prompt: "fail" })).code, (await user.quota()).remaining]).toEqual([
      "upstream_error",
      59,
    ]);
  });

  test("Workers AI answers by its binding, and hands on to the next upstream when its day is spent", async () => {
    const groq = await fakeGroq(["From Groq."]);
    const POLYCODE_UPSTREAMS = [{ provider: "workers-ai" }, { provider: "groq" }];
    const proxy = await onWorkers({ ...groq.env, POLYCODE_UPSTREAMS }, { withAi: true });
    const user = await proxy.install();
    expect((await user.chat({ stream: true })).text).toContain("From @cf/openai/gpt-oss-120b");
    expect((await user.chat({ messages: [{ role: "user", content: "fail" }] })).text).toContain("From Groq.");
    expect((await proxy.admin("/admin/status")).body.upstreams).toMatchObject([
      { state: "allowance_spent" },
      { state: "serving" },
    ]);
  });

  test("a client that leaves in the middle of a write stops the upstream", async () => {
    const upstream = await httpServer((_, response) => {
      const timer = setInterval(() => response.write('data: {"choices":[{"delta":{"content":"a"}}]}\n\n'));
      response.on("close", () => clearInterval(timer));
    });
    const variables = { POLYCODE_UPSTREAM_URL: upstream.url, POLYCODE_CLIENT_TIMEOUT: "600" };
    const user = await (await onWorkers(variables)).install();
    for (let index = 0; index < 20; index++) {
      const response = await user.stream();
      await once(response, "readable");
      response.destroy();
      expect(await upstream.requests[index].closed).toBe(true);
    }
  });

  test("addresses come from Cloudflare's header, and the schedule prunes", async () => {
    const proxy = await onWorkers({ ...(await fakeGroq()).env, POLYCODE_INSTALLS_PER_ADDRESS: "1" });
    const from = async (address) =>
      (await proxy.call(PATHS.installs, { body: {}, headers: { "cf-connecting-ip": address } })).status;
    expect([await from("203.0.113.1"), await from("203.0.113.1"), await from("203.0.113.2")]).toEqual([
      201, 429, 201,
    ]);

    await (await proxy.miniflare.getD1Database("DB")).exec("UPDATE limiter_registrations SET at = 0");
    await (await proxy.miniflare.getWorker("proxy")).scheduled();
    const d1 = await proxy.miniflare.getD1Database("DB");
    expect(await d1.prepare("SELECT count(*) AS left FROM limiter_registrations").first("left")).toBe(0);
  });

  test("bad configuration is named in every reply", async () => {
    const proxy = await onWorkers({ ...(await fakeGroq()).env, POLYCODE_JWT_SECRET: "" });
    expect(await proxy.call("/readyz")).toMatchObject({
      status: 503,
      text: expect.stringContaining("POLYCODE_JWT_SECRET"),
    });
  });
});
