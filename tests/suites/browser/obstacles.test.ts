import { expect, test } from "vitest";
import { groqErrors } from "../../support/fake-groq.ts";
import { openPlayground } from "./browser.ts";

test("asks for the invite code once, and says when it is wrong", async () => {
  const { page, sees, isReadyForTyping } = await openPlayground([], { POLYCODE_INVITE_CODE: "open sesame" });
  const code = page.getByLabel("invite code");
  await code.fill("guess");
  await code.press("Enter");
  await sees("That code is wrong");
  await code.fill("open sesame");
  await code.press("Enter");
  await sees("60 of 60 turns left");
  await isReadyForTyping();
  await page.reload();
  await sees("60 of 60 turns left");
});

test("guessing at the invite code ends in a message about that, with the form still there", async () => {
  const variables = { POLYCODE_INVITE_CODE: "open sesame", POLYCODE_INSTALLS_PER_ADDRESS: "2" };
  const { page, proxy } = await openPlayground([], variables);
  for (let guess = 0; guess < 30; guess++) await proxy.call("/v1/installs", { body: { invite: "guess" } });
  await page.getByLabel("invite code").fill("guess");
  await page.keyboard.press("Enter");
  expect(await page.getByRole("alert").innerText()).toContain("too many invite codes");
  await page.locator("#secret:focus").waitFor();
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
  const { groq, log, say, sees, button } = await openPlayground([groqErrors.dayLimit()], {
    POLYCODE_MODELS: "openai/gpt-oss-120b",
  });
  await say("what is a closure");
  await sees("allowance for the day");
  expect(await log.innerText()).not.toMatch(/polycode login|`/);
  groq.steps.push(groqErrors.minuteLimit(80));
  await button("Try again").click();
  await sees(/Going on in \d/);
  await button("Stop").click();
  await sees("Stopped");
});

test("a connection that is lost says so, and the turn can be tried again when it returns", async () => {
  const { page, say, sees, button, isReadyForTyping } = await openPlayground(["Back again."]);
  await sees("60 of 60 turns left");
  await page.route("**/v1/**", (route) => route.abort());
  await say("what is a closure");
  await sees("The proxy cannot be reached. Reconnecting");
  await page.unrouteAll();
  await button("Try again").click();
  await sees("Back again.");
  await isReadyForTyping();
});

test("the countdown is right on a device whose clock is hours fast", async () => {
  const { page, turn, sees } = await openPlayground(["Yes."], { POLYCODE_TURNS_PER_HOUR: "1" });
  await page.clock.setSystemTime(Date.now() + 3 * 3_600_000);
  await turn("what is a closure");
  await sees(/The next is free in (5\dm|1h)/);
});
