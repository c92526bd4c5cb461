import fc from "fast-check";
import { expect, test } from "vitest";
import { PICTURE_QUESTION } from "../../../shared/intent/picture.ts";
import { route } from "../../../shared/intent/router.ts";
import { routed } from "../../support/labelled-prompts.ts";

test.each([
  ["prompts.yaml", 0.95],
  ["held-out.yaml", 0.9],
])("routes %s as labelled, and errs only towards the agent", (fixture, share) => {
  const results = routed(fixture);
  const wrong = results.filter(({ isRight }) => !isRight);
  expect(wrong.filter(({ substrate }) => substrate !== "agent")).toEqual([]);
  expect(1 - wrong.length / results.length).toBeGreaterThanOrEqual(share);
});

test.each([
  "how does login work with JWT",
  "are sessions kept in redis",
  "how is postgres seeded",
  "which python files have no tests",
  "is redis up",
  "any race conditions?",
  "how does a user reset their password",
  "what is a tenant",
  "how does the coffee order page work",
])("a well-known word does not make %s a general question", (prompt) => {
  expect(route(prompt).substrate).toBe("agent");
});

test.each([
  "write a script to build our app",
  "give me a report about my code",
  "write a script to start a server",
  "build a CLI for it",
  "make it a web app",
  "make our site a little fancy",
  "do we have a database",
  "I want to know about a server",
])("%s has enough to start on", (prompt) => {
  expect(route(prompt).substrate).toBe("agent");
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
