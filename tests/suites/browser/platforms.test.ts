import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { fakeGroq } from "../../support/fake-groq.ts";
import { serve } from "../../support/serve.ts";
import { buildWorker } from "../../support/workerd.ts";
import { fixture, playgroundOn, signIn, visit, writes } from "./browser.ts";

let worker: ReturnType<typeof buildWorker>;
beforeAll(() => {
  worker = buildWorker();
}, 300_000);
afterAll(() => worker.remove());

async function inWorkerd(variables) {
  const proxy = await worker.start(variables);
  onTestFinished(proxy.stop);
  return proxy;
}

test.each([
  ["the Worker", inWorkerd],
  ["the built polycode serve", serve],
])("%s serves all three pages", async (_, start) => {
  const groq = await fakeGroq([writes({ "chart.html": fixture("data-view.html") }), "Drawn."]);
  const { url } = await start(groq.env);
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
