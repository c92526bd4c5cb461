import { createHash } from "node:crypto";
import { strFromU8, unzipSync } from "fflate";
import { expect, test } from "vitest";
import { fakeGroq, GROQ_KEY, PNG } from "../../support/fake-groq.ts";
import { machine } from "../../support/machine.ts";
import { startProxy } from "../../support/proxy.ts";
import { gate, NEVER } from "../../support/proxy-client.ts";
import {
  expectUsable,
  openPlayground,
  PATIENTLY,
  PHONE,
  PLAIN_HOST,
  playgroundOn,
  visit,
  writes,
} from "./browser.ts";

const EDIT = { calls: [["edit_file", { path: "index.html", old_text: "Hello", new_text: "Goodbye" }]] };

test("a question streams as markdown, with no tools, and costs one turn", async () => {
  const { opened, open } = gate();
  const text =
    "It **remembers**: a < b &amp; c&rsquo;s &#x41; &nosuch;\n\n- [x] one\n\n```js\nconst a = 1;\n```";
  const { groq, page, say, sees, log } = await openPlayground([{ text, hold: opened }]);
  await sees("60 of 60 turns left");
  await sees("There is no shell here");
  await expectUsable(page);
  await say("what is a closure");
  await log.locator(".hljs-keyword").waitFor();
  expect(await log.getAttribute("aria-busy")).toBe("true");
  open();
  await sees("59 of 60 turns left");
  expect(await log.locator(".markdown > p").innerHTML()).toBe(
    "It <strong>remembers</strong>: a &lt; b &amp; c’s A &amp;nosuch;",
  );
  expect(await log.locator("li").innerText()).toBe("☑ one");
  expect(groq.chats[0].body.tools).toBeUndefined();
});

test("a vague request gets its question, and the answer joins it even after a reload", async () => {
  const { groq, page, turn, log } = await openPlayground(["On it."]);
  await turn("make me a website");
  expect(await log.locator(".markdown").innerText()).toContain("?");
  expect(groq.chats).toEqual([]);
  await page.reload();
  await log.waitFor();
  await turn("for a bakery");
  expect(JSON.stringify(groq.chats[0].body.messages)).toMatch(/make me a website.*for a bakery.*premium/);
});

test("a picture shows, and is a file", async () => {
  const { turn, log, download } = await openPlayground([{ image: PNG }]);
  await turn("generate a cat image");
  await expect
    .poll(() => log.getByRole("img").evaluate((image: HTMLImageElement) => image.naturalWidth), PATIENTLY)
    .toBe(1);
  expect(unzipSync(await download("Download zip"))).toEqual({ "cat.png": new Uint8Array(PNG) });
  expect(await download("Save cat.png")).toEqual(PNG);
});

test("a picture that was asked about is drawn on Try again, and named for what it shows", async () => {
  const refusal = { status: 400, error: { message: "Not now." } };
  const { groq, turn, button } = await openPlayground([refusal, { image: PNG }]);
  await turn("generate an image");
  await turn("a red fox");
  await button("Try again").click();
  await button("Save red-fox.png").waitFor();
  expect(groq.chats).toEqual([]);
});

test("a change of subject draws no picture, and a change to a picture draws another", async () => {
  const { turn, log, sees, button } = await openPlayground(["It remembers.", { image: PNG }, { image: PNG }]);
  await turn("generate an image");
  await turn("never mind, what is a closure?");
  await sees("It remembers.");
  await button("New").click();
  await sees("What shall we make?");
  await turn("generate a cat image");
  await turn("make it orange");
  expect(await log.getByRole("img").nth(1).getAttribute("alt")).toMatch(/cat.*orange/s);
});

test("files that are picked or dropped join the workspace, never over another, and the model hears of them", async () => {
  const { groq, page, turn, button, sees, download, preview } = await openPlayground([
    writes({ "index.html": '<img src="logo.png">' }),
    "Done.",
  ]);
  const data = Buffer.from("\uFEFFa;b\r\n1;é\r\n");
  const file = (name, buffer) => ({ name, buffer, mimeType: "" });
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button("Add files").click()]);
  await chooser.setFiles([file("logo.png", PNG), file("data.csv", data), file(".git", data)]);
  await sees(".git was not added");
  const dataTransfer = await page.evaluateHandle(() => {
    const dropped = new DataTransfer();
    dropped.items.add(new File(["other"], "data.csv"));
    return dropped;
  });
  await page.dispatchEvent(".chat", "drop", { dataTransfer });
  await sees("logo.png, data.csv, data-2.csv");
  await expectUsable(page);
  await button("Remove").click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await page.getByRole("button", { name: /^data-2/ }).waitFor({ state: "detached" });
  await page.getByRole("button", { name: /^data.csv/ }).click();
  expect(await download("Save")).toEqual(data);

  await turn("what is this");
  expect(groq.chats[0].body.messages.at(-1).content).toContain("logo.png\ndata.csv");
  await preview.locator('img[src^="data:image/png"]').waitFor();
});

test("a double click on Send sends once, and Stop is there whatever the box holds", async () => {
  const { groq, box, button, sees, holds, isReadyForTyping } = await openPlayground([
    { text: "Half", hold: NEVER },
  ]);
  await box.fill("what is a closure");
  await button("Send").dblclick({ delay: 80 });
  await sees("Half");
  await box.fill("and next");
  await button("Stop").click();
  await sees("Stopped");
  await isReadyForTyping();
  await holds("and next");
  expect(groq.chats).toHaveLength(1);
});

test("agent work shows as files, diffs and a live preview, and survives a reload", async () => {
  const { groq, page, turn, button, preview, sees } = await openPlayground([
    writes({ "index.html": "<h1>Hello</h1>\n", "notes/todo.md": "- bake\n" }),
    "Written.",
    EDIT,
    "Edited.",
    writes({ "about.html": "<h1>About</h1>" }),
    "Added.",
  ]);
  await turn("write index.html");
  await preview.getByText("Hello").waitFor();
  const tools = groq.chats[0].body.tools.map((tool) => tool.function.name);
  expect(tools).toEqual(["read_file", "write_file", "edit_file", "apply_patch", "glob", "grep"]);

  await page.reload();
  await sees("59 of 60 turns left");
  await turn("now say goodbye");
  await preview.getByText("Goodbye").waitFor();
  expect(JSON.stringify(groq.chats[2].body.messages)).toContain("Written.");

  await button("Files").click();
  await page.getByRole("button", { name: "notes/todo.md" }).click();
  await sees("- bake");
  await expectUsable(page);
  await button("Changes").click();
  const changed = page.locator(".changes [open] pre").locator(".added, .removed");
  expect(await changed.allTextContents()).toEqual(["-<h1>Hello</h1>\n", "+<h1>Goodbye</h1>\n"]);

  await turn("add about.html");
  await preview.getByText("About").waitFor();
});

test.each([
  ["a secure context", "127.0.0.1"],
  ["plain HTTP", PLAIN_HOST],
])(
  "from %s, the zip holds the files and the CLI verifies, replays and continues the export",
  async (_, host) => {
    const groq = await fakeGroq([
      writes({ "index.html": "<p>Hello é</p>", "css/a.css": "p{}" }),
      EDIT,
      "Made it.",
      "Continued.",
    ]);
    const proxy = await startProxy({ ...groq.env, POLYCODE_HOSTS: PLAIN_HOST });
    const { turn, download } = playgroundOn(await visit(`${proxy.url.replace("127.0.0.1", host)}/play`));
    await turn("write index.html");

    const zipped = Object.entries(unzipSync(await download("Download zip"))).map(([path, bytes]) => [
      path,
      strFromU8(bytes),
    ]);
    expect(Object.fromEntries(zipped)).toEqual({ "index.html": "<p>Goodbye é</p>", "css/a.css": "p{}" });

    const exported = await download("Export session");
    expect(String(exported)).toContain(createHash("sha256").update("p{}").digest("hex"));
    const files = {
      "web.jsonl": exported,
      "forged.jsonl": String(exported).replace("Made it.", "Broke it."),
    };
    const user = machine({ files, env: proxy.env });
    expect((await user.run(["--verify", "web.jsonl"])).code).toBe(0);
    expect((await user.run(["--verify", "forged.jsonl"])).code).toBe(1);
    expect((await user.run(["replay", "web.jsonl", "--apply"])).code).toBe(0);
    expect(user.read("index.html")).toBe("<p>Goodbye é</p>");
    expect((await user.run(["import", "web.jsonl"])).code).toBe(0);
    expect((await user.run(["-p", "--resume", "go on"])).stdout).toBe("Continued.\n");
    expect(JSON.stringify(groq.chats[3].body.messages)).toContain("Made it.");
  },
);

test("a running turn takes more text, and Escape stops it", async () => {
  const { opened, open } = gate();
  const { groq, box, say, sees, button } = await openPlayground([
    { text: "Looking.", calls: [["glob", { pattern: "*" }]], hold: opened },
    { text: "Thinking on.", hold: NEVER },
  ]);
  await say("fix the build");
  await sees("Looking.");
  await say("and be brief");
  await sees("and be brief");
  open();
  await sees("Thinking on.");
  expect(groq.chats[1].body.messages.at(-1).content).toContain("and be brief");
  await box.press("Escape");
  await sees("Stopped");
  await button("Try again").waitFor();
});

test("a prompt with a key in it is handed back, and neither sent nor kept", async () => {
  const { groq, page, box, say, sees } = await openPlayground();
  await say(`use ${GROQ_KEY}`);
  await sees("holds a secret");
  await expect.poll(() => box.inputValue(), PATIENTLY).toContain(GROQ_KEY);
  await page.reload();
  await sees("What shall we make?");
  expect(groq.requests).toEqual([]);
});

test("works on a phone, starting from an example", async () => {
  const { page, button, preview, sees } = await openPlayground(
    [writes({ "index.html": "<h1>Rye</h1>" }), "Built."],
    {},
    PHONE,
  );
  await page.getByRole("button", { name: "Website" }).tap();
  await button("Send").tap();
  await sees("59 of 60 turns left");
  await expectUsable(page);
  await button("Preview index.html").tap();
  await preview.getByText("Rye").waitFor();
  const heights = await page
    .getByRole("button")
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().height));
  expect(Math.min(...heights)).toBeGreaterThanOrEqual(44);
  await expectUsable(page);
});
