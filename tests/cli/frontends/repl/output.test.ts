import { stripVTControlCharacters as bare } from "node:util";
import { visibleWidth } from "@earendil-works/pi-tui";
import fc from "fast-check";
import { Lexer } from "marked";
import { expect, onTestFinished, test, vi } from "vitest";
import { MarkdownStream } from "../../../../cli/frontends/repl/rich/markdown.ts";
import { Notifier } from "../../../../cli/frontends/repl/rich/notifier.ts";
import { Progress, statusLine } from "../../../../cli/frontends/repl/rich/status.ts";
import { approvalLines } from "../../../../cli/frontends/repl/rich/tool-lines.ts";
import { Transcript } from "../../../../cli/frontends/repl/rich/transcript.ts";
import { Tally } from "../../../../cli/frontends/repl/view.ts";
import { boundedDiff } from "../../../../shared/files/diff.ts";
import { prompt, reply, toolCall, toolResult } from "../../../support/recorded-events.ts";

function paper(width = 60) {
  const lines = [];
  const transcript = new Transcript({ width: () => width, print: (more) => lines.push(...more) });
  const show = (...events) => {
    for (const event of events) transcript.onEvent(event);
  };
  return { transcript, lines, show, text: () => bare(lines.join("\n")) };
}
const delta = (text) => ({ type: "text_delta", text });

const ANSWER =
  "# Plan\n\nSome **bold**\ntext.\n\n1. one\n\n2. two\n   - inner\n\n```js\nconst a = 1;\n\n/* two\nlines */\n```\n" +
  "| a | b |\n|---|---|\n| 1 | 2 |\n\nTitle\n---\n\n> quote\n\n[ref]: https://example.com\n\nThe end.";

test("an answer prints the same however it was cut into pieces", () => {
  const whole = paper();
  whole.show(delta(ANSWER), reply(ANSWER));
  expect(whole.text()).toMatch(/Plan.*1\. one.*2\. two.*const a = 1;.*│ 1 │ 2 │.*example\.com.*The end\./s);
  expect(whole.lines.join("\n")).toContain("\x1b[35mconst\x1b[39m");

  const property = fc.property(fc.array(fc.nat(ANSWER.length), { size: "large" }), (cuts) => {
    const edges = [0, ...cuts.toSorted((a, b) => a - b), ANSWER.length];
    const pieces = paper();
    pieces.show(...edges.slice(1).map((end, index) => delta(ANSWER.slice(edges[index], end))), reply(ANSWER));
    expect(pieces.lines).toEqual(whole.lines);
  });
  fc.assert(property, { seed: 7, numRuns: 40 });
});

const hostile = fc
  .array(
    fc.constantFrom(
      ...[
        "\n",
        "\n\n",
        "\r\n",
        "\r",
        "\t",
        "    ",
        "```",
        "> ",
        "- ",
        "1. ",
        "|",
        "---",
        "**",
        "[a](b)",
        "[a]: b",
        "<b>",
      ],
      ...[
        "word ",
        "你好",
        "👍🏽",
        "\x1b[2J",
        "\x1b[8m",
        "\x1b]2;x\x07",
        "\x9b",
        "\u202e",
        "&#27;",
        "x".repeat(70),
      ],
    ),
    { maxLength: 40, size: "max" },
  )
  .map((pieces) => pieces.join(""));

test("splitting into blocks loses no text", () => {
  const property = fc.property(fc.array(hostile, { maxLength: 4 }), (pieces) => {
    const stream = new MarkdownStream();
    const blocks = [...pieces.flatMap((piece) => stream.push(piece)), ...stream.end()];
    expect(blocks.join("").replace(/\s/g, "")).toBe(pieces.join("").replace(/\s/g, ""));
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test.each([
  ["list", "", "- item\n"],
  ["code block", "```\n", "a = 1;\n"],
  ["table", "| a |\n|---|\n", "| 1 |\n"],
])("a long %s is parsed a few times over, and not at every line", (_kind, start, line) => {
  const parse = vi.spyOn(Lexer.prototype, "blockTokens");
  onTestFinished(() => parse.mockRestore());
  const stream = new MarkdownStream();
  stream.push(start + line.repeat(400));
  for (let count = 0; count < 1_200; count++) stream.push(line);
  expect(parse.mock.calls.filter(([source]) => source.length > 2_000).length).toBeLessThan(10);
  expect(stream.end()).toEqual([start + line.repeat(1_600)]);
});

test("the bell is only for a user who is away, and a notification only for a terminal that has them", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const rung = [];
  const stdout = { write: (text) => rung.push(text) };
  const plain = new Notifier({ env: {}, stdout }, () => 15);
  const desktop = new Notifier({ env: { TERM_PROGRAM: "ghostty" }, stdout }, () => 15);
  const silent = new Notifier({ env: {}, stdout }, () => 0);
  plain.turnEnded();
  await plain.asking(Promise.resolve());
  void silent.asking(new Promise(() => {}));
  vi.advanceTimersByTime(15_000);
  for (const notifier of [plain, desktop, silent]) notifier.turnEnded();
  expect(rung).toEqual(["\x07", "\x1b]9;polycode has finished\x07\x07"]);
});

test("any text fits the width, and brings no control character of its own", () => {
  const property = fc.property(hostile, (text) => {
    const { transcript, lines, show } = paper(40);
    transcript.echo(text);
    show(delta(text), toolCall("bash", { command: text }), { type: "tool_output", call_id: "c1", text });
    lines.push(...transcript.live(40), ...approvalLines({ tool: "bash", subject: text, reason: text }, 40));
    show(reply(text), toolResult("bash", text), { type: "notice", level: "warning", text });
    show(
      toolCall("edit_file", { path: text }),
      toolResult("edit_file", "", { diff: boundedDiff("a", "", text) }),
    );
    expect(lines).not.toEqual([]);
    for (const line of lines) {
      expect(visibleWidth(line), line).toBeLessThanOrEqual(40);
      expect(line.replace(/\p{Cc}\[(?!8m)[\d;]+m/gu, "")).not.toMatch(/[\p{Cc}\u202e]/u);
    }
  });
  fc.assert(property, { seed: 7, numRuns: 150 });
});

test("Markdown that is nested beyond reason is shown as it is", () => {
  const { show, text } = paper();
  show(delta(`${">".repeat(20_000)} deep\n\n`), delta(`${"[".repeat(20_000)} end`), reply(""));
  expect(text()).toMatch(/deep.*end/s);
});

test("tool calls take a line each, with a numbered diff or the end of a command's output", () => {
  const { show, text } = paper();
  const diff = boundedDiff("a.js", "one\ntwo\nthree\n", "one\n2\nthree\n");
  show(toolCall("read_file", { path: "a.js" }), toolResult("read_file", "one\ntwo\nthree"));
  show(toolCall("edit_file", { path: "a.js" }), toolResult("edit_file", "Edited.", { diff }));
  show(toolCall("bash", { command: "seq 7" }), toolResult("bash", "1\n2\n3\n4\n5\n6\n7"));
  show(toolCall("bash", { command: "rm a" }, { approval: "denied" }));
  show(toolResult("bash", "The user said no.", { is_error: true }));
  expect(text()).toBe(`
● read_file a.js  3 lines
● edit_file a.js  +1 -1
     1   one
     2 - two
     2 + 2
     3   three
● bash seq 7  7 lines
  │ 3
  │ 4
  │ 5
  │ 6
  │ 7
× bash rm a
  The user said no.`);
});

test("an approval shows the whole command", () => {
  const subject = `echo ${"padding ".repeat(200)}\nrm -r build`;
  expect(bare(approvalLines({ tool: "bash", subject }, 40).at(-1))).toContain("rm -r build");
});

test("a failed attempt leaves nothing behind, unless it was already printed", () => {
  const { show, text } = paper();
  show(
    delta("Lost"),
    { type: "discard" },
    delta("Printed.\n\nLost\n"),
    { type: "discard" },
    delta("Kept."),
    reply(""),
  );
  expect(text()).toMatch(/^\s*Printed\.\s+The answer above broke off, and starts again\.\s+Kept\.$/);
});

test("a resumed session shows its last ten turns", () => {
  const { transcript, text } = paper();
  transcript.replay(Array.from({ length: 12 }, (_, turn) => [prompt(`q${turn}`), reply(`a${turn}`)]).flat());
  expect(text()).toMatch(/^\s*2 earlier turns not shown\.\s+› q2\s+a2.*› q11\s+a11$/s);
});

test("the status line keeps every figure at 40 columns", () => {
  const tally = new Tally([
    { type: "status", context_tokens: 2_000, context_budget: 8_000, turns_remaining: 58 },
    { type: "turn_end", cost_usd: 0.0012, tokens: { input: 1, output: 1 } },
  ]);
  const line = (width) =>
    bare(
      statusLine(
        { tally, session: { mode: "manual", route: { model: "gpt-oss" }, jobs: { running: [] } } },
        width,
      ),
    );
  expect(line(80)).toMatch(/^ {2}manual · 25% context · \$0\.0012 · 58 free turns left +gpt-oss$/);
  expect(line(40)).toBe("  manual · 25% · $0.0012 · 58 left");
});

test("a download shows how far it is", () => {
  const progress = new Progress();
  progress.onEvent({ type: "progress", label: "Downloading the model", done: 1, total: 4 });
  expect(bare(progress.render(60).join("\n"))).toMatch(/Downloading the model\n. ━{5}─{15} 25%/);
});

test("a call that is being written shows its tokens so far", () => {
  const progress = new Progress();
  progress.onEvent({ type: "progress", label: "Writing a call to bash", done: 12, total: 0 });
  expect(bare(progress.render(70).join("\n"))).toMatch(/^. Writing a call to bash 12 tokens · \d/);
});
