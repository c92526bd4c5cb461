// Whatever a model writes, it must not run in the page, reach the token, or call out. `outside` stands for another host.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { httpServer } from "../../support/http-server.ts";
import { newPage, openPlayground, PATIENTLY, writes } from "./browser.ts";

const otherHost = () => httpServer((_, response) => response.end());
const RUN = "top.document.title='ran'";

test("markup in an answer, a file name, a diff or an error stays text", async () => {
  const outside = await otherHost();
  const tag = `<img src=x onerror=${RUN}>`;
  const answer = [
    `<script>${RUN}</script>`,
    `inline ${tag} <iframe src="${outside.url}"></iframe> <style>*{display:none}</style>`,
    `[script](javascript:${RUN}) [data](data:text/html,x) [coded](&#106;avascript:1) [admin](/admin) <javascript:1>`,
    `![pixel](${outside.url}/pixel)`,
    `\`\`\`html" onload="${RUN}\n${tag}\n\`\`\``,
    `| ${tag} |\n|-|\n| \`${tag}\` |`,
    `${">".repeat(200)} deep`,
    `${"*a_".repeat(9000)} tangled`,
  ].join("\n\n");
  const { page, turn, log, button } = await openPlayground([
    {
      calls: [
        ["write_file", { path: `${tag}.txt`, content: tag }],
        ["read_file", { path: tag }],
      ],
    },
    answer,
  ]);
  await turn("fix the build");
  for (const tab of ["Changes", "Files"]) {
    await button(tab).click();
    expect(
      await page.locator("main").locator("script, img, iframe, style, [onload], [onerror]").count(),
    ).toBe(0);
  }
  expect(await log.innerText()).toContain(`<script>${RUN}</script>`);
  expect(await log.getByText("tangled").locator("*").count()).toBe(0);
  const links = await log.locator("a").evaluateAll((all) => all.map((link) => link.getAttribute("href")));
  expect(links.filter((href) => !href?.startsWith(outside.url))).toEqual([]);
  await expect(page.evaluate(() => (document.body.innerHTML = "<b>"))).rejects.toThrow("TrustedHTML");
  expect([await page.title(), outside.requests]).toEqual(["Playground · polycode", []]);
});

test("a previewed page cannot reach the token, the page, the proxy or another host", async () => {
  const outside = await otherHost();
  const hostile = `<link rel="stylesheet" href="${outside.url}/css"><link rel="prefetch" href="${outside.url}/prefetch">
    <img src="${outside.url}/img"><iframe src="${outside.url}/frame"></iframe><script src="${outside.url}/js"></script>
    <form action="${outside.url}/form"><button>Post</button></form><button onclick="location.href = '${outside.url}/away'">Leave</button>
    <script type="module">
      const attempts = {
        page: () => parent.document.title,
        token: () => parent.localStorage.getItem("polycode.token") ?? localStorage.getItem("polycode.token"),
        cookie: () => document.cookie,
        work: () => indexedDB.open("keyval-store"),
        proxy: async () => (await fetch("/healthz", { mode: "no-cors" })).status !== 404,
        outside: () => fetch("${outside.url}/fetch", { mode: "no-cors" }),
        popup: () => open("${outside.url}/popup"),
        top: () => (top.location.href = "${outside.url}/top"),
        beacon: () => void navigator.sendBeacon("${outside.url}/beacon"),
        message: () => parent.postMessage({ type: "problem", text: "<img src=x onerror=${RUN}>" }, "*"),
      };
      const worked = [];
      for (const [name, attempt] of Object.entries(attempts)) try { if (await attempt()) worked.push(name); } catch {}
      document.body.append(Object.assign(document.createElement("output"), { textContent: "worked: " + worked }));
    </script>`;
  const { page, proxy, turn, preview, sees } = await openPlayground([
    writes({ "index.html": hostile }),
    "Done.",
  ]);
  await page.context().addCookies([{ name: "front", value: "secret", url: proxy.url }]);
  await turn("write index.html");
  expect(await preview.locator("output").textContent()).toBe("worked: ");

  await preview.getByText("Post").click();
  await preview.getByText("Leave").click();
  await sees("a preview cannot leave the workspace");
  expect([outside.requests, page.context().pages().length]).toEqual([[], 1]);
  expect([page.url().split("#")[0], await page.title()]).toEqual([
    `${proxy.url}/play`,
    "Playground · polycode",
  ]);
  expect(proxy.logs.filter(({ route }) => route === "/healthz")).toEqual([]);
});

test("the preview is a sandbox even when it is opened by itself, and an SVG's script does not run", async () => {
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="${RUN}"/>`;
  const { page, proxy, turn, preview } = await openPlayground([writes({ "logo.svg": svg }), "Done."]);
  await turn("write logo.svg");
  await preview.locator('img[src^="data:image/svg"]').waitFor();
  expect(await page.title()).toBe("Playground · polycode");
  await page.goto(`${proxy.url}/play/preview`);
  expect(await page.evaluate("origin")).toBe("null");
});

/** A listener on the loopback address, and a script that has WebRTC call it. */
async function stunListener() {
  const socket = createSocket("udp4");
  const packets: Buffer[] = [];
  socket.on("message", (packet) => packets.push(packet));
  await once(socket.bind(0, "127.0.0.1"), "listening");
  onTestFinished(() => void socket.close());
  const call = `const peer = new RTCPeerConnection({ iceServers: [{ urls: 'stun:127.0.0.1:${socket.address().port}' }] });
    peer.createDataChannel('files');
    peer.setLocalDescription();`;
  return { packets, call };
}

test("WebRTC sends nothing from a preview, or from a frame that the page makes", async () => {
  const { packets, call } = await stunListener();
  const { page, turn, sees, preview } = await openPlayground([
    writes({ "index.html": `<script>${call}</script>` }),
    "Done.",
  ]);
  await turn("write index.html");
  await sees("WebRTC is blocked");
  await preview.locator("html").evaluate((html, script) => {
    setTimeout(() => html.append(Object.assign(document.createElement("iframe"), { srcdoc: script })));
  }, `<script>${call}</script>`);

  // The same call from an ordinary page, made later, shows that the first had time to be heard.
  const control = await stunListener();
  await (await newPage()).setContent(`<script>${control.call}</script>`);
  await expect.poll(() => control.packets.length, PATIENTLY).toBeGreaterThan(2);
  expect(packets).toEqual([]);
  await page.close();
});
