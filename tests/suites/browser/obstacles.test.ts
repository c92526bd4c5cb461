import { expect, test } from "vitest";
import { groqErrors } from "../../support/fake-groq.ts";
import { NEVER } from "../../support/proxy-client.ts";
import { openPlayground } from "./browser.ts";

test("asks for the invite code once, and says when it is wrong", async () => {
  const { page, sees } = await openPlayground([], { POLYCODE_INVITE_CODE: "open sesame" });
  const code = page.getByLabel("invite code");
  await code.fill("guess");
  await code.press("Enter");
  await sees("That code is wrong");
  await code.fill("open sesame");
  await code.press("Enter");
  await sees("60 of 60 turns left");
  await page.reload();
  await sees("60 of 60 turns left");
});

test("with no turn left it counts down, and keeps what was typed", async () => {
  const { box, turn, sees, button } = await openPlayground(["Yes."], { POLYCODE_TURNS_PER_HOUR: "1" });
  await turn("what is a closure");
  await sees(/used this hour’s turns. The next is free in (59m|1h)/);
  await box.fill("one more");
  await box.press("Enter");
  expect([await box.inputValue(), await button("Send").isDisabled()]).toEqual(["one more", true]);
});

test("a busy upstream shows as a wait that can be stopped, and a spent one as a turn to try again", async () => {
  const { groq, say, sees, button } = await openPlayground([groqErrors.dayLimit()], {
    POLYCODE_MODELS: "openai/gpt-oss-120b",
  });
  await say("what is a closure");
  await sees("allowance for the day");
  groq.steps.push(groqErrors.minuteLimit(80));
  await button("Try again").click();
  await sees(/Going on in \d/);
  await button("Stop").click();
  await sees("Stopped");
});

test("a connection that is lost says so, and the turn can be tried again when it returns", async () => {
  const { page, say, sees, button } = await openPlayground(["Back again."]);
  await sees("60 of 60 turns left");
  await page.route("**/v1/**", (route) => route.abort());
  await say("what is a closure");
  await sees("The proxy cannot be reached. Reconnecting");
  await page.unrouteAll();
  await button("Try again").click();
  await sees("Back again.");
});

test("a turn that a reload cut off can be tried again", async () => {
  const { page, say, sees, button } = await openPlayground([{ text: "Half", hold: NEVER }, "Whole."]);
  await say("what is a closure");
  await sees("Half");
  await page.reload();
  await sees("This turn was cut off");
  await button("Try again").click();
  await sees("Whole.");
});

test("when the browser's storage is full, the work goes on and the page says that it is not kept", async () => {
  const { page, turn, sees } = await openPlayground(["Still here."]);
  await page.evaluate(() => {
    IDBObjectStore.prototype.put = () => {
      throw new DOMException("the quota is used up", "QuotaExceededError");
    };
  });
  await turn("what is a closure");
  await sees("Still here.");
  await sees("not being saved: the quota is used up");
});
