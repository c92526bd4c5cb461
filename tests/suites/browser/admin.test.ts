import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { groqErrors } from "../../support/fake-groq.ts";
import { proxiedGroq, setClock } from "../../support/proxy.ts";
import { NEVER, times } from "../../support/proxy-client.ts";
import { expectUsable, openPlayground, PATIENTLY, PHONE, signIn, visit } from "./browser.ts";

const answer = (input) => ({ text: "Hello.", usage: { input, output: 1000 } });

async function dashboardOf(proxy, options?) {
  const page = await visit(`${proxy.url}/admin`, options);
  await signIn(page);
  const installs = page.getByRole("table", { name: "Installs" });
  return {
    page,
    installs,
    button: (name) => page.getByRole("button", { name, exact: true }),
    figure: (name) => page.getByRole("region", { name, exact: true }).locator(".figure").innerText(),
    lists: (ids) => expect.poll(() => installs.locator("code").allInnerTexts(), PATIENTLY).toEqual(ids),
  };
}

test("only the proxy's own word lets a token in, and the field stays ready", async () => {
  const { proxy } = await proxiedGroq();
  const page = await visit(`${proxy.url}/admin`);
  await signIn(page, "wrong");
  await page.getByText("That is not the admin token.").waitFor();
  await page.locator("#secret:focus").waitFor();
  await expectUsable(page);
  await proxy.close();
  await signIn(page, "anything");
  await page.getByText("The proxy cannot be reached.").waitFor();
  expect([await page.getByText("Sign out").count(), await page.evaluate("sessionStorage.length")]).toEqual([
    0, 0,
  ]);
});

test("it charts what the proxy did and ranks the installs", async () => {
  const { proxy, user: light } = await proxiedGroq([
    answer(9000),
    answer(29_000),
    groqErrors.toolUseFailed(),
  ]);
  const heavy = await proxy.install();
  for (const user of [light, heavy, heavy]) await user.chat();
  const { totals, budget } = (await proxy.admin("/admin/usage")).body;
  const { page, figure, lists } = await dashboardOf(proxy);

  await page.getByText("Nothing needs you.").waitFor();
  expect(await figure("Turns")).toBe(String(totals.turns));
  expect(await figure("Tokens")).toBe("40K");
  expect(Number((await figure("Cost at list prices")).slice(1))).toBeCloseTo(totals.cost_usd, 3);
  expect(await figure("Errors")).toBe("1");
  expect(await page.getByRole("progressbar").getAttribute("value")).toBe(String(budget.remaining));
  await lists([heavy.id, light.id]);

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
  expect(await page.getByRole("table", { name: "Usage over time" }).innerText()).toMatch(
    /Output tokens.*p95/,
  );
  await expectUsable(page);
});

test("a bound reads as a bound, a model with no price has no cost, and Stop is no error", async () => {
  const late = async () => setTimeout(1200, "Hello.");
  const { proxy, user } = await proxiedGroq(
    [late, { text: "Half", hold: NEVER }],
    {
      POLYCODE_MODELS: "house-model",
    },
    { models: ["house-model"] },
  );
  await user.chat();
  (await user.stream()).destroy();
  const usage = async () => (await proxy.admin("/admin/usage")).body.totals;
  await expect.poll(usage, PATIENTLY).toMatchObject({ stopped: 1 });
  const { over, within } = (await usage()).first_token_ms.p95;

  const { page, figure } = await dashboardOf(proxy);
  await page.getByText(`p95 ${over / 1000}–${within / 1000} s`).waitFor();
  expect(within).toBeGreaterThanOrEqual(1200);
  expect([await figure("Cost at list prices"), await figure("Errors")]).toEqual(["no price", "0"]);
  await page.getByText("Stopped by their users, which is no error: 1").waitFor();
});

test("a reload keeps the range, and old figures never stand under another", async () => {
  const { proxy } = await proxiedGroq();
  const { page, button } = await dashboardOf(proxy);
  await button("30 days").click();
  await page.reload();
  await button("30 days").and(page.locator("[aria-pressed=true]")).waitFor();
  await page.getByRole("progressbar").waitFor();

  await proxy.close();
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await expect.poll(() => page.getByText("These figures are from").count(), PATIENTLY).toBe(3);
  await expectUsable(page);
  await button("6 hours").click();
  await page.locator("progress").waitFor({ state: "detached" });
  await button("Sign out").click();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("it names a missing trusted proxy, and users who are locked out", async () => {
  const { proxy, user } = await proxiedGroq([], { POLYCODE_INSTALLS_PER_ADDRESS: "1" });
  await user.quota();
  await expect(proxy.install({ headers: { "x-forwarded-for": "192.0.2.7" } })).rejects.toThrow(
    "address_limit",
  );
  const { page } = await dashboardOf(proxy, PHONE);
  const needs = await page.getByRole("region", { name: "What needs you" }).innerText();
  expect(needs).toMatch(/POLYCODE_TRUSTED_PROXIES.*locked out/s);
  await expectUsable(page);
});

test("just after midnight, the heaviest are those of the hours charted", async () => {
  setClock("2027-03-01T23:50:00Z");
  const { proxy, user } = await proxiedGroq(["Hello."]);
  await user.chat();
  setClock("2027-03-02T00:05:00Z");
  await (await dashboardOf(proxy)).lists([user.id]);
});

test("installs are paged and searched, and can be given a limit", async () => {
  const { proxy, user } = await proxiedGroq([], { POLYCODE_INSTALLS_PER_ADDRESS: "30" });
  await times(22, () => proxy.install());
  const { page, installs, button, lists } = await dashboardOf(proxy);
  await button("All").click();
  await page.getByText("1–20 of 23").waitFor();
  await button("Next").click();
  await page.getByText("21–23 of 23").waitFor();
  await button("Heaviest").click();
  await page.getByLabel("Search installs").fill(` ${user.id.slice(0, 12).toUpperCase()}`);
  await lists([user.id]);

  for (const [typed, shown, limit] of [
    ["7", "7", 7],
    ["", "60 (default)", 60],
  ] as const) {
    await button(`Set limit of ${user.id}`).click();
    await page.getByRole("spinbutton").fill(typed);
    await button("Save").click();
    await installs.getByRole("cell", { name: shown, exact: true }).waitFor();
    await installs.getByText("Limit saved.").waitFor();
    expect((await user.quota()).limit).toBe(limit);
  }
});

test("a double click restores one install, and a failed revoke says so where it was asked", async () => {
  const { proxy, user: first } = await proxiedGroq();
  const second = await proxy.install();
  for (const { id } of [second, first]) await proxy.admin(`/admin/installs/${id}/revoke`, { method: "POST" });
  const { page, installs, button, lists } = await dashboardOf(proxy);
  await button("Revoked").click();
  await lists([first.id, second.id]);
  await button(`Restore ${first.id}`).dblclick({ delay: 300 });
  await installs.getByText("Restored.").waitFor();
  expect((await proxy.admin("/admin/installs?view=revoked")).body.total).toBe(1);
  expect(await page.getByRole("dialog").count()).toBe(0);

  await proxy.close();
  await button(`Revoke ${first.id}`).click();
  await button("Revoke").click();
  await page.getByRole("dialog").getByText("Revoking failed. The proxy cannot be reached.").waitFor();
  await expectUsable(page);
});

test("revokes and restores an install from a phone, and its playground says so", async () => {
  const playground = await openPlayground(["Hello."]);
  await playground.turn("what is a closure");
  const { page } = await dashboardOf(playground.proxy, PHONE);
  await page.getByRole("button", { name: /^Revoke / }).tap();
  await page.getByRole("dialog").getByRole("button", { name: "Revoke" }).tap();
  await page.getByText("revoked", { exact: true }).waitFor();
  await expectUsable(page);

  await playground.page.reload();
  await playground.sees(/revoked this install\.\s*Check again/);
  await page.getByRole("button", { name: /^Restore / }).tap();
  await page.getByRole("button", { name: /^Revoke / }).waitFor();
  await playground.button("Check again").click();
  await playground.sees("59 of 60 turns left");
});
