import * as fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import { appendRow } from "../../../cli/history/chain.ts";
import { dayFiles, hashOf, historyPath, readHead } from "../../../cli/history/log-files.ts";
import { listSessions, readSession } from "../../../cli/history/sessions.ts";
import { verifyLog } from "../../../cli/history/verify.ts";
import { sha256 } from "../../../cli/system/sha256.ts";
import {
  editLines,
  linesOf,
  newestFile,
  onDay,
  place,
  record,
  rowsOf,
  script,
  turn,
} from "../../support/history.ts";
import { prompt, turnEnd } from "../../support/recorded-events.ts";

beforeEach(() => onDay(1));

const firstBreak = (home) => verifyLog(home).breaks[0];

/** Six lines: day, session, three prompts and the end of a turn. */
function smallLog() {
  const at = place();
  const id = record(at, [prompt("a"), prompt("b"), prompt("c"), turnEnd("d")]);
  return { ...at, id, file: newestFile(at.home), head: historyPath(at.home, "HEAD") };
}

describe("the format", () => {
  test("a row's hash is the SHA-256 of its RFC 8785 form", () => {
    const { home } = place();
    const { row } = appendRow(home, {
      session: null,
      parent: null,
      type: "x",
      data: { é: 1e21, b: "\n€", 10: 1, 9: 2 },
    });
    const canonical = `{"data":{"10":1,"9":2,"b":"\\n€","é":1e+21},"parent":null,"prev":"${row.prev}","session":null,"time":"2030-01-01T12:00:00.000Z","type":"x","v":1}`;
    expect(row.hash).toBe(sha256(canonical));
    expect(Object.keys(rowsOf(home)[1])).toEqual([
      "v",
      "time",
      "session",
      "type",
      "data",
      "prev",
      "parent",
      "hash",
    ]);
    expect(readHead(home)).toEqual({
      hash: row.hash,
      file: "2030-01-01.jsonl",
      offset: fs.statSync(newestFile(home)).size,
    });
  });

  test("the chain runs across days, and a clock that steps back stays in the newest file", () => {
    const at = place();
    const id = record(at, [prompt("first")]);
    onDay(3);
    record(at, [prompt("later")], id);
    onDay(2);
    record(at, [prompt("back")], id);
    expect(dayFiles(at.home)).toEqual(["2030-01-01.jsonl", "2030-01-03.jsonl"]);
    const rows = rowsOf(at.home);
    expect(rows.map(({ type }) => type)).toEqual(["day", "session", "prompt", "day", "prompt", "prompt"]);
    expect(rows.map(({ prev }) => prev)).toEqual([null, ...rows.slice(0, -1).map(({ hash }) => hash)]);
    expect(rows[4].parent).toBe(rows[2].hash);
    expect(verifyLog(at.home)).toEqual({ rows: 6, head: rows[5].hash, breaks: [], notes: [] });
  });

  test("unknown types and fields are hashed and skipped", () => {
    const { home, id, file } = smallLog();
    const last = rowsOf(home).at(-1);
    const future = { ...last, type: "vote", extra: [1], prev: last.hash, parent: last.hash };
    fs.appendFileSync(file, `${JSON.stringify({ ...future, hash: hashOf(future) })}\n`);
    expect(verifyLog(home)).toMatchObject({ rows: 7, breaks: [] });
    expect(readSession(home, id).events).toHaveLength(5);
    editLines(file, (lines) => lines.with(6, lines[6].replace("[1]", "[2]")));
    expect(firstBreak(home)).toMatchObject({ line: 7 });
  });

  test.runIf(process.platform !== "win32")("only the user can read the log", () => {
    const { home, file, head } = smallLog();
    const modes = [home, historyPath(home), file, head].map((path) => fs.statSync(path).mode & 0o077);
    expect(modes).toEqual([0, 0, 0, 0]);
  });
});

describe("tampering", () => {
  test.each([
    ["an edited row", (lines) => lines.with(3, lines[3].replace('"b"', '"x"')), 4, /edited/],
    [
      "a repeated key",
      (lines) => lines.with(3, lines[3].replace('"text"', '"text":"x","text"')),
      4,
      /edited/,
    ],
    ["a removed row", (lines) => lines.toSpliced(3, 1), 4, /removed/],
    ["a repeated row", (lines) => lines.toSpliced(3, 0, lines[2]), 4, /added/],
    ["reordered rows", (lines) => lines.with(2, lines[3]).with(3, lines[2]), 3, /reordered/],
    ["a cut head", (lines) => lines.slice(2), 1, /first lines/],
    ["a cut tail", (lines) => lines.slice(0, -2), 5, /was cut/],
    ["an emptied file", () => [], 1, /removed/],
    ["a blank line", (lines) => lines.toSpliced(3, 0, ""), 4, /not a history row/],
    ["a finished line of garbage at the end", (lines) => [...lines, "{"], 7, /not a history row/],
  ])("%s is named, and stays a break after later writes", (_name, edit, line, message) => {
    const log = smallLog();
    editLines(log.file, edit);
    expect(firstBreak(log.home)).toEqual({ file: log.file, line, message: expect.stringMatching(message) });
    record(log, turn("more"));
    expect(firstBreak(log.home)).toBeDefined();
  });

  test("a writer that finds the tail cut records a gap", () => {
    const log = smallLog();
    const missing = readHead(log.home)?.hash;
    editLines(log.file, (lines) => lines.slice(0, -1));
    record(log, turn("more"));
    expect(rowsOf(log.home)[5]).toMatchObject({ type: "gap", session: null, data: { missing } });
    expect(verifyLog(log.home).breaks).toMatchObject([{ line: 6, message: expect.stringMatching(/cut/) }]);
  });

  test.each(["head", "file"])("removing the %s is a break, before and after the next write", (part) => {
    const log = smallLog();
    fs.rmSync(log[part]);
    expect(firstBreak(log.home).file).toBe(log.head);
    record(log, turn("more"));
    expect(firstBreak(log.home).message).toMatch(/cut/);
  });

  test("removing the oldest files is pruning, and removing one in the middle is a break", () => {
    const at = place();
    for (const day of [1, 2, 3, 4]) {
      onDay(day);
      record(at, turn("hi"));
    }
    fs.rmSync(historyPath(at.home, "2030-01-01.jsonl"));
    expect(verifyLog(at.home)).toMatchObject({
      breaks: [],
      notes: [{ message: expect.stringMatching(/pruned/) }],
    });
    fs.rmSync(historyPath(at.home, "2030-01-03.jsonl"));
    expect(firstBreak(at.home)).toMatchObject({ file: newestFile(at.home), line: 1 });
  });

  test("a change to any one byte is caught", () => {
    const { home, file } = smallLog();
    const original = fs.readFileSync(file);
    fc.assert(
      fc.property(fc.nat(original.length - 2), fc.integer({ min: 1, max: 255 }), (at, flip) => {
        fs.writeFileSync(file, original.with(at, original[at] ^ flip));
        expect(firstBreak(home)).toBeDefined();
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("crashes", () => {
  test.each([1, 2])("a torn last line stays, is recorded and eats no row (next write on day %i)", (day) => {
    const log = smallLog();
    const fragment = '{"type":"message"';
    fs.appendFileSync(log.file, fragment);
    expect(verifyLog(log.home)).toMatchObject({ breaks: [], notes: [{ line: 7 }] });

    onDay(day);
    record(log, [prompt("after")], log.id);
    expect(linesOf(log.file)[6]).toBe(fragment);
    expect(JSON.parse(linesOf(log.file)[7])).toMatchObject({
      type: "torn",
      data: { hash: sha256(fragment) },
    });
    expect(verifyLog(log.home)).toMatchObject({
      breaks: [],
      notes: [{ message: expect.stringMatching(/torn/) }],
    });
    expect(readSession(log.home, log.id).events.at(-1)).toEqual(prompt("after"));

    editLines(log.file, (lines) => lines.with(6, "other"));
    expect(firstBreak(log.home).line).toBe(7);
    editLines(log.file, (lines) => lines.toSpliced(6, 1));
    expect(firstBreak(log.home).line).toBe(7);
  });

  test("a write that stops after any byte leaves a log that verifies and resumes", () => {
    fc.assert(
      fc.property(fc.oneof(fc.nat(2), fc.nat(400)), (lost) => {
        const log = smallLog();
        const [head, size] = [fs.readFileSync(log.head), fs.statSync(log.file).size];
        record(log, [prompt("日本語")], log.id);
        fs.writeFileSync(log.head, head);
        fs.truncateSync(log.file, Math.max(size, fs.statSync(log.file).size - lost));
        expect(verifyLog(log.home).breaks).toEqual([]);

        record(log, [prompt("next")], log.id);
        expect(verifyLog(log.home).breaks).toEqual([]);
        const { events, lineage } = readSession(log.home, log.id);
        expect(events.slice(5).map(({ text }) => text)).toEqual(lost <= 1 ? ["日本語", "next"] : ["next"]);
        expect(lineage.at(-1).parent).toBe(lineage.at(-2).hash);
      }),
      { seed: 2, numRuns: 30 },
    );
  });

  test("rows beyond HEAD are adopted, in a later day's file too", () => {
    const log = smallLog();
    const head = fs.readFileSync(log.head);
    onDay(2);
    record(log, turn("beyond"));
    fs.writeFileSync(log.head, head);
    record(log, turn("after"));
    expect(verifyLog(log.home)).toMatchObject({ rows: 15, breaks: [], notes: [] });
  });
});

describe("processes", () => {
  /** Prints a row's number only once `append` has returned. */
  const WRITER = `
    import { writeSync } from "node:fs";
    import { recentTurns } from "./cli/history/sessions.ts";
    import { openSessionLog } from "./cli/history/session-log.ts";
    const [home, cwd, count, size] = process.argv.slice(2);
    const log = openSessionLog({ home, cwd, redact: (text) => text });
    for (let i = 0; i < Number(count); i++) {
      log.append({ type: "prompt", substrate: "chat", text: i + " " + "x".repeat(Number(size)) });
      writeSync(1, log.id + " " + i + "\\n");
      if (i % 5 === 0) recentTurns({ home, cwd });
    }
    log.close();`;

  function expectNothingLost(home, stdout) {
    const acknowledged = stdout.trim().split("\n");
    const [id] = acknowledged[0].split(" ");
    const stored = readSession(home, id)
      .events.slice(1)
      .map(({ text }) => `${id} ${Number.parseInt(text, 10)}`);
    expect(stored.slice(0, acknowledged.length)).toEqual(acknowledged);
  }

  test("eight writing at once make one chain, which verifies throughout", async () => {
    const { home, cwd } = place();
    const write = script(WRITER);
    const writers = Array.from({ length: 8 }, () => write(home, cwd, "40", "500"));
    for (const { started } of writers) {
      await started;
      expect(verifyLog(home).breaks).toEqual([]);
    }
    for (const { done } of writers) expectNothingLost(home, (await done).stdout);
    expect(verifyLog(home)).toMatchObject({ rows: 8 * 41 + dayFiles(home).length, breaks: [], notes: [] });
    expect(listSessions({ home })).toHaveLength(8);
  });

  test.runIf(process.platform !== "win32")(
    "writers suspended at any moment hold up no other, and go on unharmed",
    async () => {
      const at = place();
      const write = script(WRITER);
      const writers = [100, 20_000].map((size) => write(at.home, at.cwd, "150", String(size)));
      await Promise.all(writers.map(({ started }) => started));
      for (let round = 0; round < 15; round++) {
        for (const { child } of writers) child.kill("SIGSTOP");
        const id = record(at, turn("meanwhile"));
        expect(readSession(at.home, id).turns).toBe(1);
        for (const { child } of writers) child.kill("SIGCONT");
        await sleep(2);
      }
      for (const { done } of writers) expectNothingLost(at.home, (await done).stdout);
      expect(verifyLog(at.home)).toMatchObject({ breaks: [], notes: [] });
    },
  );

  test("kill -9 at any moment loses no finished row", async () => {
    const { home, cwd } = place();
    const write = script(WRITER);
    for (let round = 0; round < 6; round++) {
      const writers = [100, 20_000, 300_000].map((size) => write(home, cwd, "500", String(size)));
      const outputs = await Promise.all(
        writers.map(async ({ child, started, done }) => {
          await started;
          await sleep(round * 5);
          child.kill("SIGKILL");
          return (await done).stdout;
        }),
      );
      expect(verifyLog(home).breaks).toEqual([]);
      for (const stdout of outputs) expectNothingLost(home, stdout);
    }
  });
});
