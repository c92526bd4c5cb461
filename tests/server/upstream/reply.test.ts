import fc from "fast-check";
import { expect, test } from "vitest";
import { ReplyReader } from "../../../server/upstream/reply.ts";

const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
const saying = (content) =>
  event({ choices: [{ delta: { content }, finish_reason: null }], usage: null, error: null });
const LAST = event({
  choices: [{ finish_reason: "stop" }],
  usage: { prompt_tokens: 7, completion_tokens: 3 },
});

function relay(stream: string, size = Infinity) {
  const reader = new ReplyReader(undefined);
  const bytes = Buffer.from(stream);
  let sent = "";
  const outlet = {
    write(events) {
      sent += Buffer.from(events);
    },
  };
  try {
    for (let at = 0; at < bytes.length; at += size) reader.pass(bytes.subarray(at, at + size), outlet);
    reader.end(outlet);
    return { sent, usage: reader.usage() };
  } catch (error) {
    return { sent, code: error.code };
  }
}

test("passes any reply on unchanged, however it is cut up and whatever the model says", () => {
  const tricky = fc.constantFrom(
    '"error":{"code":"x"}',
    '"usage":{"prompt_tokens":1,"completion_tokens":1}',
    "completion_tokens",
    "\n\ndata: [DONE]",
    "\n\nerror: x",
    "한글🙂",
  );
  const contents = fc.array(fc.oneof(tricky, fc.string({ unit: "grapheme" })));
  const property = fc.property(
    contents,
    fc.integer({ min: 1, max: 300 }),
    fc.boolean(),
    (texts, size, crlf) => {
      const stream = `: comment\n\n${texts.map(saying).join("")}${LAST}data: [DONE]\n\n`;
      const arrived = crlf ? stream.replaceAll("\n", "\r\n") : stream;
      expect(relay(arrived, size)).toEqual({ sent: arrived, usage: { input: 7, output: 3 } });
    },
  );
  fc.assert(property, { seed: 47 });
});

test.each([
  ["an error event", event({ error: { message: "overloaded" } })],
  ["an error with no blank line after it", 'data: {"error":"overloaded"}'],
  ["an error in a field of its own", 'error: {"code":500,"message":"overloaded"}\n\n'],
  ["half an event", 'data: {"choices":[{"del'],
])("sends what came before %s, and none of it", (_, ending) => {
  expect(relay(saying("Half") + ending)).toEqual({ sent: saying("Half"), code: "upstream_error" });
});

test("gives up on an event that never ends", () => {
  const reader = new ReplyReader(undefined);
  const megabyte = Buffer.alloc(1e6, "a");
  const outlet = { write: () => expect.unreachable() };
  expect(() => Array.from({ length: 10 }, () => reader.pass(megabyte, outlet))).toThrow(/never ends/);
});

test("completes a last event that lacks its blank line", () => {
  expect(relay(LAST.trimEnd()).sent).toBe(LAST);
});

test.each([1, Infinity])("takes the last count from a server that counts in every event (%d)", (size) => {
  const counting = (completion_tokens) =>
    event({ choices: [], usage: { prompt_tokens: 7, completion_tokens } });
  const stream =
    counting(1) + counting(2) + LAST + event({ choices: [], usage: {} }) + saying("completion_tokens");
  expect(relay(stream, size).usage).toEqual({ input: 7, output: 3 });
});
