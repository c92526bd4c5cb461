// Debian's Chromium, in front of the real proxy, in front of a fake Groq.
import { readFileSync } from "node:fs";
import axe from "axe-core";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { fakeGroq, type Step } from "../../support/fake-groq.ts";
import { startProxy } from "../../support/proxy.ts";
import { ADMIN_TOKEN } from "../../support/proxy-client.ts";

export const PHONE = { viewport: { width: 320, height: 640 }, isMobile: true, hasTouch: true };
/** A name for the loopback address that, like one on a home network, is not a secure context. */
export const PLAIN_HOST = "proxy.test";
export const PATIENTLY = { timeout: 30_000 };

let browser: Browser;

beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
    args: [`--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`],
  });
});
afterAll(() => browser.close());

export const fixture = (name) => readFileSync(new URL(`fixtures/${name}`, import.meta.url), "utf8");

/** A model's reply that writes these files. */
export const writes = (files): Step => ({
  calls: Object.entries(files).map(([path, content]) => ["write_file", { path, content }]),
});

export async function newPage(options: BrowserContextOptions = {}) {
  const context = await browser.newContext({
    viewport: { width: 1360, height: 850 },
    locale: "en-US",
    ...options,
  });
  onTestFinished(() => context.close());
  return context.newPage();
}

/** Opens a page in a new profile. The test fails if the proxy's own scripts throw, or anything comes from another host. */
export async function visit(url: string, options?: BrowserContextOptions) {
  const page = await newPage(options);
  const faults: string[] = [];
  page.on("pageerror", ({ stack = "" }) => stack.includes("/assets/") && faults.push(stack));
  page.on("requestfinished", (request) => {
    const { protocol, origin } = new URL(request.url());
    if (protocol.startsWith("http") && origin !== new URL(url).origin) faults.push(request.url());
  });
  onTestFinished(() => expect(faults).toEqual([]));
  await page.goto(url);
  return page;
}

export function playgroundOn(page: Page) {
  const box = page.getByRole("textbox", { name: "Message" });
  const log = page.getByRole("log");
  const button = (name) => page.getByRole("button", { name, exact: true });

  /** Types a prompt and sends it. */
  async function say(prompt: string) {
    await box.fill(prompt);
    await page.locator("button[type=submit]:enabled").waitFor();
    await box.press("Enter");
  }

  /** Also waits for the turn's end. */
  async function turn(prompt: string) {
    const before = await page.locator(".said").count();
    await say(prompt);
    await page.locator("[aria-busy=false] .said").nth(before).waitFor();
  }

  async function download(name: string) {
    const [file] = await Promise.all([page.waitForEvent("download"), button(name).click()]);
    return readFileSync(await file.path());
  }

  const sees = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
  const holds = (text) => expect.poll(() => box.inputValue(), PATIENTLY).toBe(text);
  const isReadyForTyping = () => page.locator("#prompt:focus").waitFor();
  const preview = page.frameLocator("iframe");
  return { page, box, log, button, say, turn, download, sees, holds, isReadyForTyping, preview };
}

export async function anotherTab(page: Page, url = page.url()) {
  const tab = playgroundOn(await page.context().newPage());
  await tab.page.goto(url);
  return tab;
}

export async function openPlayground(script: Step[] = [], variables = {}, options?: BrowserContextOptions) {
  const groq = await fakeGroq(script);
  const proxy = await startProxy({
    ...groq.env,
    POLYCODE_IMAGE_URL: groq.url,
    POLYCODE_IMAGE_KEY: groq.env.GROQ_API_KEY,
    ...variables,
  });
  return { groq, proxy, ...playgroundOn(await visit(`${proxy.url}/play`, options)) };
}

export async function signIn(page: Page, token = ADMIN_TOKEN) {
  await page.getByLabel("Admin token").fill(token);
  await page.keyboard.press("Enter");
}

/** Nothing is wider than the window, and axe finds no fault, contrast included, in light or dark. */
export async function expectUsable(page: Page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ iframes: false, preload: false })");
    expect(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`)).toEqual([]);
  }
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(page.viewportSize()?.width);
}
