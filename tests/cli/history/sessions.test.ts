import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import { appendRow } from "../../../cli/history/chain.ts";
import { gitCommit } from "../../../cli/history/git-commit.ts";
import { historyPath } from "../../../cli/history/log-files.ts";
import { openSessionLog } from "../../../cli/history/session-log.ts";
import {
  countRows,
  forkSession,
  listSessions,
  readSession,
  recentTurns,
  sessionWriter,
} from "../../../cli/history/sessions.ts";
import { verifyLog } from "../../../cli/history/verify.ts";
import { UsageError } from "../../../shared/errors.ts";
import { newSessionId } from "../../../shared/history/session-id.ts";
import { redact } from "../../../shared/secrets.ts";
import { editLines, newestFile, onDay, place, record, rowsOf, turn } from "../../support/history.ts";
import { writeFiles } from "../../support/machine.ts";
import { prompt, reply, toolCall, toolResult, turnEnd } from "../../support/recorded-events.ts";

beforeEach(() => onDay(1));

const KEY = `gsk_${"a1".repeat(26)}`;
const open = (at, resume?) => openSessionLog({ ...at, resume, redact });
const promptsOf = (events) => events.filter(({ type }) => type === "prompt").map(({ text }) => text);

describe("a session's log", () => {
  test("stores nothing until the first event", () => {
    const at = place();
    open(at).close();
    expect(recentTurns(at)).toEqual([]);
    expect(() => open(at, true)).toThrow(/No session has run in this folder/);
    expect(() => open(at, newSessionId())).toThrow(UsageError);
    expect(() => open(at, "../../x")).toThrow(UsageError);
    expect(fs.existsSync(at.home)).toBe(false);
  });

  test("gives back every kind of event", () => {
    const at = place();
    const events = [
      prompt("go", { attachments: [{ name: "a", text: "b" }], steering: true }),
      reply("", {
        tool_calls: [{ id: "c1", name: "bash", arguments: '{ "command": "ls" }' }],
        usage: { input: 1, output: 2, cached: 3, cache_write: 4 },
        agent: "reviewer",
      }),
      toolCall("bash", { command: "ls" }, { repaired: true }),
      toolResult("bash", "a", { change: { path: "a", before: null, after: "0" }, diff: "+a", pinned: true }),
      { type: "compaction", stage: "summary", kept_steps: 1, summary: "s", tokens_before: 9 },
      turnEnd("done"),
    ];
    const id = record(at, events);
    expect(open(at, id).past).toEqual([{ type: "session", folder: at.cwd, git_commit: null }, ...events]);
  });

  test("resumes the newest session of this folder, by order and not by time", () => {
    const at = place();
    const first = record(at, turn("one"));
    onDay(5);
    record(at, turn("two"));
    onDay(2);
    record(at, turn("three"), first);
    record({ ...at, cwd: place().cwd }, turn("elsewhere"));
    expect(promptsOf(open(at, true).past)).toEqual(["one", "three"]);
  });

  test("has one writer at a time", () => {
    const at = place();
    const log = open(at);
    log.append(prompt("hi"));
    expect(sessionWriter(at.home, log.id)).toBe(process.pid);
    expect(() => open(at, log.id)).toThrow(`is open in process ${process.pid}`);
    log.close();
    expect(() => log.append(prompt("late"))).toThrow(/closed/);
    expect(promptsOf(open(at, log.id).past)).toEqual(["hi"]);
  });

  test("redacts every string, keys and escaped arguments too", () => {
    const at = place();
    const id = record(at, [
      prompt("see", { attachments: [{ name: KEY, text: KEY }] }),
      reply(KEY, {
        tool_calls: [{ id: "c1", name: "bash", arguments: `{"command":"\\u0067${KEY.slice(1)}"}` }],
      }),
      toolCall("x", { [KEY]: [{ deep: KEY }] }),
    ]);
    expect(fs.readFileSync(newestFile(at.home), "utf8")).not.toContain(KEY.slice(4));
    expect(readSession(at.home, id).events[2]).toEqual(
      reply("[REDACTED:groq-key]", {
        tool_calls: [{ id: "c1", name: "bash", arguments: '{"command":"[REDACTED:groq-key]"}' }],
      }),
    );
  });

  test("whatever a model sends makes a row that verifies", () => {
    const at = place();
    const log = open(at);
    const hostile = [
      `${"[".repeat(5000)}${"]".repeat(5000)}`,
      '{"__proto__":1,"toJSON":1e999}',
      '{"\\ud800":"\\udc00"}',
    ];
    fc.assert(
      fc.property(fc.json({ stringUnit: "binary" }), (json) => {
        log.append(reply(json, { tool_calls: [{ id: "c1", name: "x", arguments: json }] }));
        log.append(toolCall("x", { value: JSON.parse(json) }));
      }),
      { seed: 3, numRuns: 100, examples: hostile.map((json) => [json]) },
    );
    expect(verifyLog(at.home)).toMatchObject({ rows: 202, breaks: [] });
    expect(readSession(at.home, log.id).events).toHaveLength(201);
  });

  test("leaves malformed events out of the past", () => {
    const at = place();
    const id = record(at, [prompt("good")]);
    appendRow(at.home, { session: id, parent: null, type: "prompt", data: { text: 5 } });
    expect(promptsOf(open(at, id).past)).toEqual(["good"]);
  });

  test("a fork holds its ancestors as they were, and nothing that they did later", () => {
    const at = place();
    const root = record(at, turn("root"));
    const child = forkSession(at, root);
    record(at, turn("root again"), root);
    record(at, turn("child"), child);
    const grandchild = forkSession(at, child);
    expect(promptsOf(open(at, grandchild).past)).toEqual(["root", "child"]);
    const rows = rowsOf(at.home);
    expect(rows[5]).toMatchObject({ session: child, parent: rows[4].hash, data: { forked_from: root } });
  });
});

describe("recent turns", () => {
  test("are the finished turns of this project alone", () => {
    const at = place();
    const change = { path: "a.ts", before: null, after: "0" };
    record(at, [
      prompt("fix"),
      prompt("also", { steering: true }),
      toolResult("write_file", "", { change }),
      turnEnd("fixed"),
    ]);
    record(at, [prompt("fails"), turnEnd("no network", { is_error: true }), prompt("unfinished")]);
    record({ ...at, cwd: place().cwd }, turn("other project"));
    const exceptSession = record(at, turn("current"));
    expect(recentTurns({ ...at, exceptSession })).toEqual([
      { time: "2030-01-01T12:00:00.000Z", prompt: "fix", answer: "fixed", changedFiles: ["a.ts"] },
    ]);
  });

  test("follow a session that is resumed in another folder", () => {
    const at = place();
    const other = { ...at, cwd: place().cwd };
    const stays = record(at, turn("stays"));
    record(other, turn("there"), record(at, turn("here")));
    expect(recentTurns(at).map(({ prompt }) => prompt)).toEqual(["stays", "here"]);
    expect(recentTurns(other).map(({ prompt }) => prompt)).toEqual(["there"]);
    expect(open(at, true).id).toBe(stays);
  });

  test("are bounded in number and size", () => {
    const at = place();
    record(at, Array.from({ length: 305 }, (_, n) => [prompt(`q${n}`), turnEnd("a".repeat(2000))]).flat());
    const turns = recentTurns(at);
    expect([turns.length, turns[0].prompt, turns[0].answer.length]).toEqual([300, "q5", 1000]);
  });
});

describe("the index", () => {
  const view = (at) => [recentTurns(at), listSessions(at), countRows(at.home)];

  test("gives the same answers kept up step by step as rebuilt", () => {
    const step = fc.record({
      session: fc.nat(2),
      event: fc.constantFrom(prompt("q"), turnEnd("a")),
      look: fc.boolean(),
      day: fc.integer({ min: 1, max: 3 }),
    });
    fc.assert(
      fc.property(fc.array(step, { minLength: 5, maxLength: 25 }), (steps) => {
        const at = place();
        const logs = [open(at), open(at), open(at)];
        for (const { session, event, look, day } of steps) {
          onDay(day);
          logs[session].append(event);
          if (look) recentTurns(at);
        }
        const kept = view(at);
        fs.rmSync(historyPath(at.home, "cache"), { recursive: true });
        expect(view(at)).toEqual(kept);
        expect(countRows(at.home)).toBe(rowsOf(at.home).length);
      }),
      { seed: 4, numRuns: 20 },
    );
  });

  test("is rebuilt when any of its files is damaged", () => {
    const at = place();
    record(at, turn("hi"));
    const before = view(at);
    const names = fs.readdirSync(historyPath(at.home, "cache"));
    expect(names).not.toEqual([]);
    for (const name of names) {
      fs.writeFileSync(historyPath(at.home, "cache", name), "{");
      expect(view(at)).toEqual(before);
    }
  });

  test("forgets what was pruned, and a session that spans the cut still resumes", () => {
    const at = place();
    const id = record(at, turn("old"));
    onDay(2);
    record(at, turn("new"), id);
    expect(recentTurns(at)).toHaveLength(2);
    fs.rmSync(historyPath(at.home, "2030-01-01.jsonl"));
    expect(JSON.stringify(view(at))).not.toContain('"old"');
    expect(promptsOf(open(at, id).past)).toEqual(["new"]);
  });

  test("notices that an older file's rows have moved", () => {
    const at = place();
    record(at, turn("first"));
    const id = record(at, turn("second"));
    onDay(2);
    record(at, turn("third"));
    recentTurns(at);
    editLines(historyPath(at.home, "2030-01-01.jsonl"), (lines) => lines.slice(2));
    expect(promptsOf(readSession(at.home, id).events)).toEqual(["second"]);
  });
});

const COMMIT = "ab".repeat(20);

test.each([
  ["a branch", { ".git/HEAD": "ref: refs/heads/main\n", ".git/refs/heads/main": `${COMMIT}\n` }, COMMIT],
  [
    "a packed branch",
    { ".git/HEAD": "ref: refs/heads/m\n", ".git/packed-refs": `# x\n${COMMIT} refs/heads/m\n` },
    COMMIT,
  ],
  ["a detached head", { ".git/HEAD": `${COMMIT}\r\n` }, COMMIT],
  [
    "a worktree",
    {
      ".git": "gitdir: r/w\n",
      "r/w/HEAD": "ref: refs/heads/m",
      "r/w/commondir": "..\n",
      "r/refs/heads/m": COMMIT,
    },
    COMMIT,
  ],
  ["a branch with no commit", { ".git/HEAD": "ref: refs/heads/main\n" }, null],
  ["a ref that names some other file", { ".git/HEAD": "ref: ../secret", secret: "hunter2" }, null],
])("the git commit is read from %s", (_name, files, commit) => {
  const { cwd } = place(files);
  writeFiles(cwd, { "src/a": "" });
  expect(gitCommit(join(cwd, "src"))).toBe(commit);
});
