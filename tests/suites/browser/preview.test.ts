// The fixtures are pages that a model wrote by following each guidance.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CHART_CDN, guidanceFor } from "../../../shared/intent/guidance.ts";
import { PNG } from "../../support/fake-groq.ts";
import { fixture, newPage, openPlayground, PATIENTLY, writes } from "./browser.ts";

async function built(example: string, subtype, file: string) {
  const playground = await openPlayground([writes({ [file]: fixture(file) }), "Done."]);
  await playground.page.getByRole("button", { name: example }).click();
  await playground.button("Send").click();
  await playground.sees("Done.");
  expect(playground.groq.chats[0].body.messages.at(-1).content).toContain(guidanceFor(subtype));
  return playground;
}

test("a website renders, and its links lead within it", async () => {
  const { preview } = await built("Website", "website", "website.html");
  await preview.getByRole("link", { name: "Reserve a loaf" }).click();
  await preview.locator("#visit:target").waitFor();
});

test("a data view draws with Recharts from the proxy, and reports no fault", async () => {
  const { page, preview } = await built("Chart", "data_view", "data-view.html");
  await expect.poll(() => preview.locator(".recharts-bar-rectangle path").count(), PATIENTLY).toBe(12);
  expect(await page.getByText("The page reports").count()).toBe(0);
});

test("outside the playground, the same page draws from the files that the packages publish", async () => {
  const page = await newPage();
  await page.route(`${CHART_CDN}**`, (route) => {
    const path = route
      .request()
      .url()
      .slice(CHART_CDN.length)
      .replace(/@[^/]+/, "");
    return route.fulfill({ contentType: "text/javascript", body: readFileSync(`node_modules/${path}`) });
  });
  await page.setContent(fixture("data-view.html"));
  await expect.poll(() => page.locator(".recharts-bar-rectangle path").count(), PATIENTLY).toBe(12);
});

test("a printable document is one A4 sheet, and its frame may open a dialog only to print it", async () => {
  const { page, preview, button } = await built("Printable", "printable", "printable.html");
  await preview.getByText("Al pastor").waitFor();
  const sheet = await preview.locator("html").innerHTML();
  // Headless Chromium's print dialog never closes, so an alert, which needs the same right, stands in.
  await page.addInitScript(() => {
    window.print = () => {
      alert(`printing ${document.title}`);
      dispatchEvent(new Event("afterprint"));
    };
  });
  const [dialog] = await Promise.all([page.waitForEvent("dialog"), button("Print").click()]);
  expect(dialog.message()).toBe("printing Tacos El Faro");
  await dialog.accept();
  await page.locator('iframe[sandbox="allow-scripts allow-forms"]').waitFor();

  const paper = await newPage();
  await paper.setContent(sheet);
  const pdf = (await paper.pdf({ preferCSSPageSize: true })).toString("latin1");
  const sheets = [...pdf.matchAll(/MediaBox \[0 0 ([\d.]+) ([\d.]+)/g)];
  expect(sheets.map(([, ...points]) => points.map((side) => Math.round((Number(side) * 25.4) / 72)))).toEqual(
    [[210, 297]],
  );
});

test("a page gets the workspace's styles, modules, data, pictures and other pages", async () => {
  const { turn, preview, sees, box, button } = await openPlayground([
    { image: PNG },
    writes({
      "about.html": "<p>About us</p><script src='https://cdn.example/x.js'></script>",
      "css/site.css": "@import 'colour.css';",
      "css/colour.css": "@import 'site.css'; h1 { color: rgb(1, 2, 3); background: url(../cat.png) }",
      "js/main.js": `import { name } from "./name.js"; export const mark = "é";
        localStorage.setItem("n", (await (await fetch("data.json")).json()).n);
        document.querySelector("h1").textContent = name() + localStorage.getItem("n");`,
      "js/name.js": `import { mark } from "./main.js"; export const name = () => "Caf" + mark;`,
      "data.json": '{"n": 7}',
      "index.html": `<link rel="stylesheet" href="css/site.css"><h1></h1><img src="./cat.png"><a href="about.html">About</a>
        <button onclick="location.reload()">Restart</button><script type="module" src="/js/main.js"></script>`,
    }),
    "Done.",
  ]);
  await turn("generate a cat image");
  await turn("write index.html");
  const heading = preview.getByText("Café7");
  const style = await heading.evaluate(
    (h1) => `${getComputedStyle(h1).color} ${getComputedStyle(h1).backgroundImage}`,
  );
  expect(style).toMatch(/^rgb\(1, 2, 3\) url\("data:image\/png/);
  expect(await preview.locator("img").evaluate((image: HTMLImageElement) => image.naturalWidth)).toBe(1);
  await heading.evaluate((h1) => h1.remove());
  await preview.getByText("Restart").click();
  await heading.waitFor();

  await preview.getByRole("link").click();
  await preview.getByText("About us").waitFor();
  await sees("was not loaded");
  await button("Ask for a fix").click();
  await expect
    .poll(() => box.inputValue(), PATIENTLY)
    .toMatch(/^Fix this in about.html: https:..cdn.example/);
});
