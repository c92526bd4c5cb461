// The fixtures are pages that a model wrote by following each guidance.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { CHART_CDN, guidanceFor } from "../../../shared/intent/guidance.ts";
import { PNG } from "../../support/fake-groq.ts";
import { httpServer } from "../../support/http-server.ts";
import { fixture, newPage, openPlayground, PATIENTLY, PHONE, writes } from "./browser.ts";

async function previewOf(files, options?) {
  const playground = await openPlayground([writes(files), "Done."], {}, options);
  await playground.turn("write index.html");
  return playground;
}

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
  expect(await page.getByLabel("The page reports").count()).toBe(0);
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

test("a printable document is one A4 sheet, and Print prints it alone", async () => {
  const { page, preview, button } = await built("Printable", "printable", "printable.html");
  await preview.getByText("Al pastor").waitFor();
  const sheet = await preview.locator("html").innerHTML();
  // Headless Chromium's print dialog never closes, so an alert, which needs the same right, stands in.
  await preview.locator("html").evaluate(() => {
    window.print = () => {
      alert(`printing ${document.title}`);
      dispatchEvent(new Event("afterprint"));
    };
  });
  const [dialog] = await Promise.all([page.waitForEvent("dialog"), button("Print").click()]);
  expect(dialog.message()).toBe("printing Tacos El Faro");
  await dialog.accept();
  await expect.poll(() => page.title(), PATIENTLY).toBe("Playground · polycode");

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

const LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>';

test("scripts get the workspace's files in each usual way, and only a missing one is reported", async () => {
  const { page, preview, sees } = await previewOf({
    "logo.svg": LOGO,
    "late.js": "window.late = 'late'",
    "data.json": "8",
    "index.html": `<img id="a"><img id="b"><img srcset="logo.svg 1x"><div id="c"></div><p id="d">.</p><output></output>
      <script type="module">
        const loaded = (element) => new Promise((resolve, reject) => Object.assign(element, { onload: resolve, onerror: reject }));
        a.src = "logo.svg";
        b.setAttribute("src", "./logo.svg?v=2");
        c.innerHTML = '<img src="/logo.svg">';
        d.style.backgroundImage = "url(logo.svg)";
        await loaded(Object.assign(new Image(), { src: "logo.svg" }));
        await loaded(document.head.appendChild(Object.assign(document.createElement("script"), { src: "late.js" })));
        const request = new XMLHttpRequest();
        request.open("GET", "data.json");
        request.send();
        await loaded(request);
        await Promise.all([...document.images].map((image) => image.decode()));
        const widths = [...document.images].map((image) => image.naturalWidth);
        const missing = await fetch("gone.json");
        document.querySelector("output").textContent =
          [widths.join(""), late, request.responseText, d.style.backgroundImage.includes("data:"), missing.status];
      </script>`,
  });
  await preview.getByText("7777,late,8,true,404").waitFor();
  await sees("gone.json");
  expect(await page.getByLabel("The page reports").innerText()).toBe(
    "gone.json was not loaded: there is no such file.",
  );
});

test("scripts, links and forms lead to other pages, with their queries, anchors and what was stored", async () => {
  const { page, preview, sees, button } = await previewOf({
    "docs/about.html": `<p id="top"></p><a href="../index.html">Home</a><div style="height:300vh"></div><h2 id="team">Team</h2>
      <script>document.getElementById("top").textContent = [location.search, localStorage.n, Object.keys(localStorage), document.cookie]</script>`,
    "index.html": `<button onclick="localStorage.n = 5; document.cookie = 'a=b; path=/'; location.href = 'docs/about.html?id=3'">Script</button>
      <button onclick="location.assign('/docs/about')">Root</button><button onclick="location = 'gone.html'">Gone</button>
      <a href="docs/about.html#team">Anchor</a><form action="docs/about.html"><input name="q" value="rye"><button>Find</button></form>
      <form><button>Mail</button></form>`,
  });
  const home = () => preview.getByText("Home").click();
  await preview.getByText("Script").click();
  await preview.getByText("?id=3,5,n,a=b").waitFor();
  expect(await page.getByLabel("Page", { exact: true }).inputValue()).toBe("docs/about.html");
  await button("Reload").click();
  await preview.getByText("?id=3,5,n,a=b").waitFor();
  await home();
  await preview.getByText("Root").click();
  await home();
  await preview.getByText("Anchor").click();
  await expect
    .poll(() => preview.locator("#team:target").evaluate(() => scrollY), PATIENTLY)
    .toBeGreaterThan(500);
  await home();
  await preview.getByText("Find").click();
  await preview.getByText("?q=rye").waitFor();
  await home();
  await preview.getByText("Mail").click();
  await sees("The form was not sent");
  await preview.getByText("Gone").click();
  await sees("The page went to gone.html, which does not exist.");
  await button("Show the page").click();
  await preview.getByText("Script").waitFor();
});

test("dialogs open, and an outside link or a download waits for the user's word", async () => {
  const outside = await httpServer((_, response) => response.end());
  const { page, preview, sees, download } = await previewOf({
    "index.html": `<button onclick="this.textContent = confirm('Sure?')">Ask</button><a href="${outside.url}/map" target="_blank">Map</a>
      <button onclick="const href = window.URL.createObjectURL(new Blob(['a,b']));
        Object.assign(document.createElement('a'), { href, download: 'rows.csv' }).click(); window.URL.revokeObjectURL(href)">Export</button>`,
  });
  page.once("dialog", (dialog) => dialog.accept());
  await preview.getByText("Ask").click();
  await preview.getByText("true").waitFor();

  await preview.getByText("Export").click();
  await sees("The page offers a file: rows.csv");
  expect(String(await download("Save"))).toBe("a,b");

  await preview.getByText("Map").click();
  await sees(`This link leaves the preview: ${outside.url}/map`);
  expect(outside.requests).toEqual([]);
  await page.getByRole("link", { name: "Open" }).click();
  await expect.poll(() => outside.requests[0]?.path, PATIENTLY).toBe("/map");
});

test("after an outage the preview comes back by itself", async () => {
  const { page, preview, sees } = await previewOf({
    "about.html": "<h1>About</h1>",
    "index.html": '<a href="about.html">Onward</a>',
  });
  await preview.getByText("Onward").waitFor();
  await page.route("**/play/preview/**", (route) => route.abort());
  await preview.getByText("Onward").click();
  await sees("The preview did not load");
  await page.unrouteAll();
  await preview.getByText("Onward").click();
  await preview.getByText("About").waitFor();
});

test("a page that reloads itself without end is stopped", async () => {
  const { sees } = await previewOf({ "index.html": "<script>location.reload()</script>" });
  await sees("The page kept reloading");
});

test.each([
  ["at the left", ""],
  ["in the middle", "display:flex;justify-content:center"],
])("on a phone, an A4 sheet %s is scaled to fit", async (_, layout) => {
  const sheet = `<body style="${layout}"><main style="flex:none;width:210mm;height:297mm">Menu</main>`;
  const { preview, button } = await previewOf({ "index.html": sheet }, PHONE);
  await button("Preview index.html").tap();
  const fits = (main: HTMLElement) => {
    const { left, right, width } = main.getBoundingClientRect();
    return left > -2 && right < innerWidth + 2 && width > innerWidth * 0.9;
  };
  await expect.poll(() => preview.locator("main").evaluate(fits), PATIENTLY).toBe(true);
});
