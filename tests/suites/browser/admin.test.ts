import { expect, test } from "vitest";
import { groqErrors } from "../../support/fake-groq.ts";
import { proxiedGroq } from "../../support/proxy.ts";
import { expectUsable, openPlayground, PHONE, signIn, visit } from "./browser.ts";

const answer = (input) => ({ text: "Hello.", usage: { input, output: 1000 } });

test("behind the token, it charts what the proxy did and ranks the installs", async () => {
  const { proxy, user: light } = await proxiedGroq([
    answer(9000),
    answer(989_000),
    groqErrors.toolUseFailed(),
  ]);
  const heavy = await proxy.install();
  for (const user of [light, heavy, heavy]) await user.chat();
  const { totals, budget } = (await proxy.admin("/admin/usage")).body;

  const page = await visit(`${proxy.url}/admin`);
  await signIn(page, "not the token");
  await page.getByText("That is not the admin token.").waitFor();
  await expectUsable(page);
  await signIn(page);

  const figure = (name) => page.getByRole("region", { name, exact: true }).locator(".figure").innerText();
  expect(await figure("Turns")).toBe(String(totals.turns));
  expect(await figure("Tokens")).toBe("1M");
  expect(await figure("Cost at list prices")).toBe(`$${totals.cost_usd.toFixed(2)}`);
  expect(await figure("Errors")).toBe("1");
  expect(await figure("Latency to first byte")).toMatch(/\d m?s$/);
  expect(await page.getByRole("progressbar").getAttribute("value")).toBe(String(budget.remaining));
  expect(await page.getByRole("table", { name: "Installs" }).locator("code").allInnerTexts()).toEqual([
    heavy.id,
    light.id,
  ]);

  // Axes are grey, so a strong colour is data.
  const hasData = (canvas: HTMLCanvasElement) =>
    canvas
      .getContext("2d")
      ?.getImageData(0, 0, canvas.width, canvas.height)
      .data.some(
        (red, at, data) => at % 4 === 0 && data[at + 3] === 255 && Math.abs(red - data[at + 2]) > 50,
      );
  const charts = await page.locator("canvas").all();
  expect(await Promise.all(charts.map((chart) => chart.evaluate(hasData)))).toEqual(Array(5).fill(true));

  await page.getByText("The charts as a table").press("Enter");
  await page.getByRole("table", { name: "Usage over time" }).waitFor();
  await expectUsable(page);
  await page.getByRole("button", { name: "30 days" }).click();
  await page.getByText("over 30 days").waitFor();

  await proxy.close();
  await page.getByRole("button", { name: "6 hours" }).click();
  await page.getByText("The proxy cannot be reached. These figures are from").waitFor();
  await page.getByRole("button", { name: "Sign out" }).click();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("revokes and restores an install from a phone, and its playground says so", async () => {
  const playground = await openPlayground(["Hello."]);
  await playground.turn("what is a closure");
  const page = await visit(`${playground.proxy.url}/admin`, PHONE);
  await signIn(page);
  await page.getByRole("button", { name: /^Revoke / }).tap();
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).tap();
  await page.getByText("revoked", { exact: true }).waitFor();
  await expectUsable(page);

  await playground.page.reload();
  await playground.sees("revoked");
  await page.getByRole("button", { name: /^Restore / }).tap();
  await page.getByRole("button", { name: /^Revoke / }).waitFor();
  await playground.button("Check again").click();
  await playground.sees("59 of 60 turns left");
});
