import { expect, test } from "vitest";
import { intentOf, type LastTurn, requestOf } from "../../../shared/intent/intent.ts";
import { PICTURE_QUESTION } from "../../../shared/intent/phrasing.ts";

const EXAMPLES = {
  chat: [
    "what is a closure",
    "What is a closure in JavaScript?",
    "hey, how does a bloom filter work?",
    "explain recursion",
    "what's the difference between TCP and UDP",
    "What is the capital of France?",
    "what is 12 * 7",
    "Hello.",
  ],
  image: ["make me a logo for a coffee shop", "generate a cat image", "Could you draw me a dragon, please?"],
  ask: ["make me a website", "I need a simple app", "draw a picture", "build something cool"],
  website: ["build a site for my bakery", "I'd like a landing page with a waitlist"],
  data_view: ["make a monthly revenue chart"],
  printable: ["make a food truck menu", "I need a printable weekly chore chart"],
  agent: [
    "explain the state machine",
    "what is a closure in this repo",
    "what is a tenant",
    "how does login work with JWT",
    "is redis up",
    "make the logo bigger",
    "create a docker image for production",
    "make an image loader",
    "draw a diagram of the modules",
    "make a dropdown menu",
    "create a helm chart",
    "write a script to start a server",
    "build a CLI for it",
    "was ist eine Closure",
    "what is a closure\nfunction f() {}",
    `what is a closure ${"x".repeat(9_000_000)}`,
  ],
};

test.each(Object.entries(EXAMPLES))("prompts for %s", (expected, prompts) => {
  for (const prompt of prompts) {
    const intent = intentOf(prompt);
    expect(("page" in intent && intent.page) || intent.kind, prompt.slice(0, 80)).toBe(expected);
  }
});

test("when the agent must act, only a concrete picture leaves it", () => {
  const prompts = ["what is a closure", "make me a website", "generate an image", "generate a cat image"];
  const kinds = prompts.map((prompt) => intentOf(prompt, { mustAct: true }).kind);
  expect(kinds).toEqual(["agent", "agent", "agent", "image"]);
});

test("attached text is never left to a plain answer", () => {
  expect(intentOf("what is a closure", { hasAttachments: true })).toEqual({ kind: "agent" });
});

const after = (last: LastTurn, prompt: string) => [intentOf(prompt, { last }).kind, requestOf(prompt, last)];

test("an answer joins its question, and a change of subject does not", () => {
  const last: LastTurn = { request: "make me a website", kind: "ask", question: "For what?" };
  expect(intentOf("a bakery", { last })).toEqual({ kind: "agent", page: "website" });
  expect(requestOf("a bakery", last)).toBe("make me a website\n\nQ: For what?\nA: a bakery");
  expect(after(last, "forget it, fix the build")).toEqual(["agent", "forget it, fix the build"]);
});

test("after the question about a picture, only a description draws", () => {
  const last: LastTurn = { request: "make me a logo", kind: "ask", question: PICTURE_QUESTION };
  expect(after(last, "a fox")).toEqual(["image", "make me a logo\na fox"]);
  for (const prompt of ["never mind, what is a closure?", "what is a closure?"])
    expect(after(last, prompt)).toEqual(["chat", prompt]);
  for (const prompt of ["cancel", "no thanks", "what do you suggest?", "fix the failing tests"])
    expect(intentOf(prompt, { last }).kind, prompt).toBe("agent");
});

test("a picture can be amended or tried again, and work on its file goes to the agent", () => {
  const last: LastTurn = { request: "make me a logo\na fox", kind: "image" };
  expect(after(last, "make it orange")).toEqual(["image", "make me a logo\na fox\nmake it orange"]);
  expect(after(last, "a fox")).toEqual(["image", last.request]);
  for (const prompt of ["make it the favicon", "make it 64x64", "add it to the readme", "run the tests"])
    expect(after(last, prompt)).toEqual(["agent", prompt]);
  expect(intentOf("make it orange", { last: { ...last, kind: "agent" } }).kind).toBe("agent");
});
