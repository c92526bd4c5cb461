// The same tests against every way of running the proxy.
import { on, once } from "node:events";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { startPostgres, startRedis } from "../../support/databases.ts";
import { fakeGroq, GROQ_ORG, groqErrors, PNG } from "../../support/fake-groq.ts";
import { httpServer } from "../../support/http-server.ts";
import { machine } from "../../support/machine.ts";
import {
  ADMIN_TOKEN,
  eventsOf,
  NEVER,
  proxyClient,
  SIGNING_SECRET,
  times,
} from "../../support/proxy-client.ts";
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

async function onWorkers(variables, options?) {
  const running = await worker.start(variables, options);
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
      POLYCODE_JWT_SECRET: SIGNING_SECRET,
    };
    return Promise.all([serve({ ...shared, REDIS_URL: redis.url }), serve({ ...shared, ...shim.env })]);
  },
};

const SOON = { timeout: 30_000 };

describe.each(Object.entries(DEPLOYMENTS))("%s", (_, deploy) => {
  async function service(script, options = {}) {
    const groq = await fakeGroq(script, options);
    const pictures = { POLYCODE_IMAGE_URL: groq.url, POLYCODE_IMAGE_KEY: groq.env.GROQ_API_KEY };
    const instances = await deploy({ ...groq.env, ...pictures });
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
    const errors = async () => (await last.admin("/admin/usage")).body.totals.errors;
    await expect
      .poll(errors, SOON)
      .toEqual({ client_left: 2, upstream_busy: 1, upstream_error: 1, invalid_request: 1 });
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
