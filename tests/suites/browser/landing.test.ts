import { expect, test } from "vitest";
import { machine } from "../../support/machine.ts";
import { proxiedGroq } from "../../support/proxy.ts";
import { expectUsable, PHONE, PLAIN_HOST, visit } from "./browser.ts";

test("shows that it is up, its limits, and a command that connects the CLI to this very address", async () => {
  const { proxy } = await proxiedGroq(["Hello."], { POLYCODE_TURNS_PER_HOUR: "17" });
  const page = await visit(proxy.url, { permissions: ["clipboard-read"] });
  const text = await page.getByRole("main").innerText();
  expect(text).toContain("Up and taking turns");
  expect(text).toMatch(/Turns an hour\s+17/);
  expect(text).toContain("openai/gpt-oss-120b");
  await expectUsable(page);

  await page.getByRole("button", { name: "Copy: Connect" }).press("Enter");
  const command = await page.evaluate(() => navigator.clipboard.readText());
  expect(command).toBe(`polycode login --proxy ${proxy.url}`);
  const user = machine();
  expect((await user.run(command.split(" ").slice(1))).code).toBe(0);
  expect((await user.run(["-p", "what is a closure"])).stdout).toBe("Hello.\n");
});

test("fits a phone, and names the browser's own address whatever a server in front claims", async () => {
  const { proxy } = await proxiedGroq();
  const url = proxy.url.replace("127.0.0.1", PLAIN_HOST);
  const page = await visit(url, { ...PHONE, extraHTTPHeaders: { "x-forwarded-proto": "https" } });
  expect(await page.locator(".command code").nth(1).innerText()).toBe(`polycode login --proxy ${url}`);
  await expectUsable(page);
});

test("promises no more than the whole service has, and stays current until the proxy dies", async () => {
  const answer = { text: "Hello.", usage: { input: 100_000, output: 1 } };
  const { proxy, user } = await proxiedGroq([answer], { POLYCODE_TOKENS_PER_DAY: "100000" });
  const page = await visit(proxy.url);
  expect(await page.locator(".figure").allInnerTexts()).toEqual(["60", "50K", "100K"]);

  await user.chat();
  await page.getByText(/used up its tokens for now. Try again in \d/).waitFor();
  await page.getByText(/ 0 are left/).waitFor();
  await proxy.close();
  await page.getByText("The proxy is not answering").waitFor();
  await expectUsable(page);
});
