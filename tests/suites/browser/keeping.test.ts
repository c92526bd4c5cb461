// Nothing that the user made or typed is lost.
import { unzipSync } from "fflate";
import { expect, test } from "vitest";
import { PNG } from "../../support/fake-groq.ts";
import { machine } from "../../support/machine.ts";
import { gate, NEVER } from "../../support/proxy-client.ts";
import { anotherTab, expectUsable, fixture, openPlayground, PATIENTLY, writes } from "./browser.ts";

const answersIn = (log) => log.locator(".markdown").allInnerTexts();
const listed = (page) => page.getByRole("dialog").locator("li [type=submit]");

test("what version 0.1.0 saved opens whole, and can be carried on", async () => {
  const { groq, page, proxy, sees, turn, log, preview, download, button } = await openPlayground(["Gladly."]);
  const saved = JSON.parse(fixture("saved-0.1.0.json"));
  await sees("What shall we make?");
  await page.evaluate(async ({ files, ...rest }) => {
    const opening = indexedDB.open("keyval-store");
    await new Promise((resolve) => opening.addEventListener("success", resolve));
    const transaction = opening.result.transaction("keyval", "readwrite");
    const bytes = new Map(files.map(([path, base64]) => [path, Uint8Array.fromBase64(base64)]));
    transaction.objectStore("keyval").put({ ...rest, files: bytes }, "polycode.session");
    await new Promise((resolve) => transaction.addEventListener("complete", resolve));
  }, saved);

  await page.goto(`${proxy.url}/play`);
  await preview.getByText("Goodbye é").waitFor();
  expect(await log.locator(".said").count()).toBe(3);
  const zipped = Object.entries(unzipSync(await download("Download zip")));
  expect(zipped.map(([path, bytes]) => [path, Buffer.from(bytes).toString("base64")])).toEqual(saved.files);
  const exported = String(await download("Export session"));
  const rows = exported
    .trim()
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
  expect(rows.map(({ time, type, data }) => ({ time, event: { type, ...data } }))).toEqual(saved.entries);
  expect((await machine({ files: { "web.jsonl": exported } }).run(["--verify", "web.jsonl"])).code).toBe(0);

  await turn("go on");
  expect(JSON.stringify(groq.chats[0].body.messages)).toContain("Made it.");
  await page.reload();
  await sees("Gladly.");
  await button("Conversations").click();
  expect(await listed(page).count()).toBe(1);
});

test("New destroys nothing: each conversation keeps its files and its draft until it is deleted", async () => {
  const { page, box, turn, sees, holds, button, preview } = await openPlayground([
    writes({ "index.html": "<h1>Rye</h1>" }),
    "Built.",
    "It remembers.",
  ]);
  await turn("write index.html");
  await box.fill("half a thought");
  await button("New").click();
  await holds("");
  await turn("what is a closure");
  await page.reload();
  await sees("It remembers.");

  await button("Conversations").click();
  await expectUsable(page);
  await listed(page).getByText("write index.html").click();
  await preview.getByText("Rye").waitFor();
  await holds("half a thought");

  await button("Conversations").click();
  await button("Delete write index.html").click();
  await button("Delete").click();
  await expect.poll(() => listed(page).count(), PATIENTLY).toBe(1);
  await button("Close").click();
  await sees("What shall we make?");
});

test("a turn goes on behind another conversation", async () => {
  const { opened, open } = gate();
  const { page, say, sees, button } = await openPlayground([{ text: "Slowly.", hold: opened }]);
  await say("what is a closure");
  await sees("Slowly.");
  await button("New").click();
  await sees("What shall we make?");
  open();
  await sees("59 of 60 turns left");
  await button("Conversations").click();
  await listed(page).click();
  await sees(/^chat · /);
});

test("a second tab carries on the same conversation, and both count its turns", async () => {
  const first = await openPlayground(["One.", "Two.", "Three."]);
  await first.turn("what is a monad");
  const second = await anotherTab(first.page, `${first.proxy.url}/play`);
  await second.sees("One.");
  await second.turn("what is a functor");
  await first.sees("58 of 60 turns left");
  await first.turn("what is a lens");
  await second.sees("57 of 60 turns left");
  await second.sees("Three.");
  expect(await answersIn(second.log)).toEqual(["One.", "Two.", "Three."]);
});

test("when turns overlap in two tabs, both sites are kept", async () => {
  const { opened, open } = gate();
  const slow = await openPlayground([
    { ...writes({ "index.html": "<h1>Slow</h1>" }), text: "Starting.", hold: opened },
    writes({ "index.html": "<h1>Quick</h1>" }),
    "Quick is done.",
    "Slow is done.",
  ]);
  await slow.say("write a slow index.html");
  await slow.sees("Starting.");
  const quick = await anotherTab(slow.page);
  await quick.sees("running in another tab");
  await quick.turn("write a quick index.html");
  open();
  await slow.sees("58 of 60 turns left");
  await slow.sees("Both are kept");
  await slow.log.and(slow.page.locator("[aria-busy=false]")).waitFor();

  await slow.page.reload();
  await slow.preview.getByText("Slow").waitFor();
  await slow.button("New").click();
  await quick.page.reload();
  await quick.preview.getByText("Quick").waitFor();
});

test("Stop keeps the answer so far, and hands back what was queued", async () => {
  const { page, log, say, sees, holds, button } = await openPlayground([{ text: "Half of it", hold: NEVER }]);
  await say("fix the build");
  await sees("Half of it");
  await say("and be brief");
  await button("Stop").click();
  await sees("Stopped");
  await holds("and be brief");
  await page.reload();
  await holds("and be brief");
  expect(await answersIn(log)).toEqual(["Half of it"]);
});

test("a reload or a closed tab keeps the answer so far, the queue and the draft", async () => {
  const first = await openPlayground([{ text: "Half", hold: NEVER }, "Whole."]);
  await first.say("fix the build");
  await first.sees("Half");
  await first.say("and be brief");
  await first.box.fill("also this");
  await first.page.reload();
  await first.sees("This turn was cut off");
  await first.holds("and be brief\nalso this");
  await first.page.close();

  const { log, holds, button, sees } = await anotherTab(first.page, `${first.proxy.url}/play`);
  await holds("and be brief\nalso this");
  await button("Try again").click();
  await sees("Whole.");
  expect(await answersIn(log)).toEqual(["Half", "Whole."]);
});

test("a proxy that dies leaves the answer so far", async () => {
  const { proxy, log, say, sees } = await openPlayground([{ text: "Half", hold: NEVER }]);
  await say("what is a closure");
  await sees("Half");
  await proxy.close();
  await sees("Reconnecting");
  expect(await answersIn(log)).toEqual(["Half"]);
});

test("a turn can be undone and put back, also after a reload, and the model forgets it", async () => {
  const { groq, page, turn, button, preview, download, sees } = await openPlayground([
    writes({ "index.html": "<h1>Rye</h1>" }),
    "First.",
    writes({ "index.html": "<h1>Spelt</h1>", "extra.css": "p{}" }),
    "Second.",
    "Third.",
  ]);
  await turn("write index.html");
  await turn("change it to spelt");
  await page.locator("[type=file]").setInputFiles({ name: "mine.png", mimeType: "image/png", buffer: PNG });
  await sees("mine.png");
  await button("Undo turn").dblclick({ delay: 80 });
  await preview.getByText("Rye").waitFor();
  expect(Object.keys(unzipSync(await download("Download zip")))).toEqual(["index.html", "mine.png"]);

  await page.reload();
  await button("Redo turn").click();
  await preview.getByText("Spelt").waitFor();
  await button("Undo turn").click();
  await preview.getByText("Rye").waitFor();
  await turn("fix the build");
  expect(JSON.stringify(groq.chats[4].body.messages)).not.toMatch(/spelt/i);
});

test("undoing the first turn leaves nothing to try again", async () => {
  const { log, turn, button } = await openPlayground(["It remembers."]);
  await turn("what is a closure");
  await button("Undo turn").click();
  await button("Redo turn").waitFor();
  expect(await log.innerText()).toBe("Redo turn");
});

test("what a previewed page stored is there after a reload", async () => {
  const counter =
    "<script>localStorage.n = Number(localStorage.n ?? 0) + 1; document.write('Visit ' + localStorage.n)</script>";
  const { page, turn, preview } = await openPlayground([writes({ "index.html": counter }), "Done.", "Yes."]);
  await turn("write index.html");
  await preview.getByText("Visit 1").waitFor();
  await turn("is it done");
  await page.reload();
  await preview.getByText("Visit 2").waitFor();
});

test("a page that took its tab down is not run again unasked", async () => {
  const { page, turn, sees, button, preview } = await openPlayground([
    writes({ "index.html": "Rye" }),
    "Done.",
  ]);
  await turn("write index.html");
  await preview.getByText("Rye").waitFor();
  // A tab that crashes does not get to tidy up.
  await page.evaluate(() => {
    Storage.prototype.removeItem = () => {};
  });
  await page.reload();
  await sees("may have stopped the tab");
  await button("Show the page").click();
  await preview.getByText("Rye").waitFor();
});

test("a browser that blocks site data is told so", async () => {
  const { page, sees } = await openPlayground();
  await page.addInitScript(() =>
    Object.defineProperty(window, "localStorage", {
      get() {
        throw new DOMException("Access is denied.", "SecurityError");
      },
    }),
  );
  await page.reload();
  await sees("allow cookies and site data");
});

test("when the browser's storage is full, the work goes on and the page says that it is not kept", async () => {
  const { page, turn, sees, button } = await openPlayground(["Still here."]);
  await page.evaluate(() => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("the quota is used up", "QuotaExceededError");
    };
  });
  await turn("what is a closure");
  await sees("not being saved: the quota is used up");
  await button("New").click();
  await sees("What shall we make?");
  await button("Conversations").click();
  await listed(page).click();
  await sees("Still here.");
});
