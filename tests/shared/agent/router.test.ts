import fc from "fast-check";
import { expect, test } from "vitest";
import { PICTURE_QUESTION } from "../../../shared/agent/router/making.ts";
import { route } from "../../../shared/agent/router/router.ts";
import { routed } from "../../support/labelled-prompts.ts";

test("routes every labelled prompt as labelled", () => {
  const results = routed("prompts.yaml");
  expect(results.length).toBeGreaterThanOrEqual(200);
  expect(results.filter(({ isRight }) => !isRight)).toEqual([]);
});

test.each(["what is a closure", "make me a website", "generate an image"])(
  "%s goes to the agent when it must act",
  (prompt) => {
    expect(route(prompt, { mustAct: true }).substrate).toBe("agent");
  },
);

test("a concrete picture is drawn even then", () => {
  expect(route("generate a cat image", { mustAct: true })).toEqual({ substrate: "image" });
});

test("attached or pasted text is never left to a plain answer", () => {
  expect(route("what is a closure", { hasAttachments: true }).substrate).toBe("agent");
  expect(route("what is a closure\nfunction f() {}").substrate).toBe("agent");
  expect(route(`what is a closure ${"x ".repeat(500_000)}`).substrate).toBe("agent");
});

test("an answer is not met with another question", () => {
  expect(route("make me a website\n\nQ: For what?\nA: a bakery", { answers: "For what?" })).toEqual({
    substrate: "agent",
    subtype: "website",
  });
  expect(route("make me a logo\n\nQ: …\nA: a fox", { answers: PICTURE_QUESTION })).toEqual({
    substrate: "image",
  });
});

test("a general question stops being one when it points at the project", () => {
  const questions = routed("prompts.yaml").filter(({ label }) => label === "chat");
  const pointer = fc.constantFrom(
    "in this repo",
    "here",
    "in our code",
    "in src/app.ts",
    "in the project",
    "in my app",
  );
  fc.assert(
    fc.property(fc.constantFrom(...questions), pointer, ({ prompt }, where) => {
      expect(route(`${prompt.replace(/[?!]$/, "")} ${where}`).substrate).toBe("agent");
    }),
    { seed: 1, numRuns: 300 },
  );
});
