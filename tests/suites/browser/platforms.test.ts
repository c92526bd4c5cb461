import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startPostgres, startRedis } from "../../support/databases.ts";
import { fakeGroq, groqErrors } from "../../support/fake-groq.ts";
import { proxyClient, SIGNING_SECRET } from "../../support/proxy-client.ts";
import { serve } from "../../support/serve.ts";
import { buildWorker } from "../../support/workerd.ts";
import { fixture, playgroundOn, signIn, visit, writes } from "./browser.ts";

let worker: ReturnType<typeof buildWorker>;
beforeAll(() => {
  worker = buildWorker();
}, 300_000);
afterAll(() => worker.remove());

async function inWorkerd(variables) {
  const { url, stop } = await worker.start(variables);
  onTestFinished(stop);
  return [proxyClient(url)];
}

async function asReplicas(variables) {
  const [postgres, redis] = await Promise.all([startPostgres(), startRedis()]);
  onTestFinished(async () => void (await Promise.all([redis.remove(), postgres.remove()])));
  const stores = { DATABASE_URL: await postgres.newDatabase(), REDIS_URL: redis.url };
  const shared = { ...variables, ...stores, POLYCODE_JWT_SECRET: SIGNING_SECRET };
  return Promise.all([serve(shared), serve(shared)]);
}

describe.each([
  ["the Worker", inWorkerd],
  ["the built polycode serve", async (variables) => [await serve(variables)]],
  ["two replicas", asReplicas],
])("%s", { timeout: 180_000 }, (_, start) => {
  test("serves all three pages", async () => {
    const groq = await fakeGroq([writes({ "chart.html": fixture("data-view.html") }), "Drawn."]);
    const [{ url }] = await start(groq.env);
    const page = await visit(url);
    await page.getByText("Up and taking turns").waitFor();

    await page.getByRole("link", { name: "Try it in the browser" }).click();
    const { turn, preview } = playgroundOn(page);
    await turn("make a monthly revenue chart");
    await preview.locator(".recharts-bar-rectangle path").first().waitFor();

    await page.getByRole("link", { name: "Admin" }).click();
    await signIn(page);
    expect(await page.getByRole("region", { name: "Turns" }).locator(".figure").innerText()).toBe("1");
  });

  test.each([
    ["key refused", groqErrors.wrongKey(), /refuses the operator's key/, /refuses the key.*GROQ_API_KEY/s],
    [
      "allowance spent",
      groqErrors.dayLimit(),
      /used up its tokens for now/,
      /allowance.*POLYCODE_UPSTREAMS/s,
    ],
  ])("shows on each page what any instance met: %s", async (state, refusal, toVisitor, toOperator) => {
    const groq = await fakeGroq([refusal]);
    const instances = await start({ ...groq.env, POLYCODE_MODELS: "openai/gpt-oss-120b" });
    const page = await visit(instances.at(-1).url);
    await page.getByText("Up and taking turns").waitFor();
    await (await instances[0].install()).chat();
    await page.getByText(toVisitor).waitFor();

    await page.getByRole("link", { name: "Playground" }).click();
    await page.getByText(toVisitor).waitFor();

    await page.getByRole("link", { name: "Admin" }).click();
    await signIn(page);
    expect(await page.getByRole("region", { name: "What needs you" }).innerText()).toMatch(toOperator);
    await page.getByRole("table", { name: "Upstreams" }).getByText(state).waitFor();
    await page.locator("progress[data-low=true]").waitFor();
  });
});
