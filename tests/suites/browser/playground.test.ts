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
  const text = "It **remembers**: a < b &amp; c.\n\n- [x] one\n\n```js\nconst a = 1;\n```";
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
    "It <strong>remembers</strong>: a &lt; b &amp; c.",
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
});

test("agent work shows as files, diffs and a live preview, and survives a reload", async () => {
  const { groq, page, turn, button, preview, sees, log } = await openPlayground([
    writes({ "index.html": "<h1>Hello</h1>\n", "notes/todo.md": "- bake\n" }),
    "Written.",
    EDIT,
    "Edited.",
  ]);
  await turn("write index.html");
  await preview.getByText("Hello").waitFor();
  const tools = groq.chats[0].body.tools.map((tool) => tool.function.name);
  expect(tools).toEqual(["read_file", "write_file", "edit_file", "glob", "grep"]);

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

  await button("New").click();
  await button("Cancel").click();
  await log.waitFor();
  await button("New").click();
  await button("Delete and start over").click();
  await sees("What shall we make?");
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
    const proxy = await startProxy(groq.env);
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

test("a second tab carries on the same session, and the first loses none of it", async () => {
  const first = await openPlayground(["One.", "Two.", "Three."]);
  await first.turn("what is a monad");
  const second = playgroundOn(await first.page.context().newPage());
  await second.page.goto(first.page.url());
  await second.sees("One.");
  await second.turn("what is a functor");
  await first.page.bringToFront();
  await first.say("what is a lens");
  await first.sees("57 of 60 turns left");
  expect(await first.log.locator(".markdown").allInnerTexts()).toEqual(["One.", "Two.", "Three."]);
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
  await button("Workspace (1)").tap();
  await preview.getByText("Rye").waitFor();
  await expectUsable(page);
});
