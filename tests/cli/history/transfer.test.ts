import * as fs from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, test } from "vitest";
import { applyChanges } from "../../../cli/history/apply.ts";
import { historyPath } from "../../../cli/history/log-files.ts";
import { forkSession, newestSessionId, readSession, recentTurns } from "../../../cli/history/sessions.ts";
import { transcript } from "../../../cli/history/transcript.ts";
import {
  exportSession,
  importSession,
  recordingOf,
  recordingsIn,
  theOnly,
} from "../../../cli/history/transfer.ts";
import { verifyFile, verifyLog } from "../../../cli/history/verify.ts";
import { sha256 } from "../../../cli/system/sha256.ts";
import { diskWorkspace } from "../../../cli/workspace/disk.ts";
import { sha256 as browserSha256 } from "../../../shared/files/save.ts";
import { fileTools } from "../../../shared/files/tools.ts";
import { exportEvents } from "../../../shared/history/export.ts";
import { newSessionId } from "../../../shared/history/session-id.ts";
import { redact } from "../../../shared/secrets.ts";
import { replayTarget } from "../../support/checkpoints.ts";
import { editLines, linesOf, newestFile, onDay, place, record, turn } from "../../support/history.ts";
import { tempDir } from "../../support/machine.ts";
import { prompt, toolCall, toolResult } from "../../support/recorded-events.ts";

beforeEach(() => onDay(1));

function saved(content) {
  const path = join(tempDir(), "session.jsonl");
  fs.writeFileSync(path, content);
  return path;
}

const exported = async (at, id) => saved(await exportSession(at.home, id));
const importFile = (at, path, only?) => importSession(at, theOnly(recordingsIn(path, only)));
const promptsIn = (at, id) =>
  readSession(at.home, id).events.flatMap((event) => (event.type === "prompt" ? event.text : []));

test("an export that would hold a secret is refused, even where JSON's escapes disguise it", async () => {
  const at = place();
  const id = record(at, turn('set DB_PASS="hello"'));
  const knowing = (value) => ({ redact: (text) => redact(text, { named: [{ name: "DB_PASS", value }] }) });
  await expect(exportSession(at.home, id, "jsonl", knowing("hello"))).rejects.toThrow("--keep-secrets");
  for (const options of [knowing("other"), { ...knowing("hello"), keepSecrets: true }])
    expect(await exportSession(at.home, id, "jsonl", options)).toContain("hello");
});

/** Five lines: session, prompt, message, turn_end, export. */
function smallExport() {
  const at = place();
  return exported(at, record(at, turn("héllo")));
}

describe("an export", () => {
  test("holds a fork's and its ancestors' rows unchanged, and no others", async () => {
    const at = place();
    const root = record(at, turn("root"));
    record(at, turn("private"));
    const fork = forkSession(at, root);
    const path = await exported(at, fork);
    const log = linesOf(newestFile(at.home));
    expect(linesOf(path).slice(0, -1)).toEqual([...log.slice(1, 5), log[9]]);
    expect(JSON.parse(linesOf(path)[5]).data).toEqual({
      session: fork,
      head: JSON.parse(log[9]).hash,
      count: 5,
    });
    expect(verifyFile(path)).toMatchObject({ kind: "export", rows: 6, breaks: [], notes: [] });
  });

  test.each([
    ["an edit", (lines) => lines.with(1, lines[1].replace("héllo", "bye")), 2],
    ["a removed row", (lines) => lines.toSpliced(2, 1), 3],
    ["a cut start", (lines) => lines.slice(1), 4],
    ["a cut end", (lines) => lines.slice(0, -1), 5],
    ["a row after the end", (lines) => [...lines, lines[1]], 6],
    ["nothing at all", () => [], 1],
    [
      "deep nesting",
      (lines) => lines.with(1, lines[1].replace('"héllo"', "[".repeat(1e5) + "]".repeat(1e5))),
      2,
    ],
  ])("with %s fails at its line and is not imported", async (_name, edit, line) => {
    const path = await smallExport();
    editLines(path, edit);
    expect(verifyFile(path).breaks[0].line).toBe(line);
    expect(() => recordingsIn(path)).toThrow(`${path}:${line}:`);
  });

  test.each([
    ["a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["blank lines", (text) => `\n${text.replaceAll("\n", "\n \n")}`],
    ["no last newline", (text) => text.trimEnd()],
    ["another writer's spacing and escapes", (text) => text.replaceAll('":', '": ').replace("é", "\\u00e9")],
  ])("verifies with %s", async (_name, resave) => {
    const path = saved(resave(fs.readFileSync(await smallExport(), "utf8")));
    expect(verifyFile(path)).toMatchObject({ rows: 5, breaks: [] });
  });

  test("as Markdown is said to carry no hashes", () => {
    const path = `${saved("")}.md`;
    fs.writeFileSync(path, "# Session\n");
    expect(() => verifyFile(path)).toThrow(/Markdown.*\.jsonl/);
  });

  test("is refused for a session that was tampered with", async () => {
    const at = place();
    const id = record(at, turn("hello"));
    editLines(newestFile(at.home), (lines) => lines.map((line) => line.replace("hello", "howdy")));
    await expect(exportSession(at.home, id)).rejects.toThrow(/were changed/);
  });

  test("is refused unread above the size limit, and a line above its own limit ends the check", () => {
    const path = saved("");
    fs.truncateSync(path, 257 * 2 ** 20);
    expect(() => recordingsIn(path)).toThrow(/limit of 256 MB/);
    expect(verifyFile(path).breaks).toMatchObject([{ line: 1, message: expect.stringMatching(/64 MB/) }]);
  });

  test("can be made in a browser, and continued here", async () => {
    const id = newSessionId();
    const events = [{ type: "session", folder: "/", git_commit: null }, ...turn("from the web")];
    const text = await exportEvents(
      id,
      events.map((event) => ({ time: new Date().toISOString(), event })),
      { sha256: (text) => browserSha256(new TextEncoder().encode(text)), redact },
    );
    const at = place();
    expect(await importFile(at, saved(text))).toBe(id);
    expect(promptsIn(at, id)).toEqual(["from the web"]);
  });
});

describe("an import", () => {
  test("continues in another home, and comes back as a new session", async () => {
    const [alice, bob] = [place(), place()];
    const id = record(alice, turn("alice"));
    expect(await importFile(bob, await exported(alice, id))).toBe(id);
    expect(newestSessionId(bob)).toBe(id);
    expect(readSession(bob.home, id)).toMatchObject({ firstPrompt: "alice", turns: 1 });
    record(bob, turn("bob"), true);
    expect(readSession(bob.home, id)).toMatchObject({ firstPrompt: "alice", turns: 2 });

    const returned = await importFile(alice, await exported(bob, id));
    expect(promptsIn(alice, returned)).toEqual(["alice", "bob"]);
    expect(promptsIn(alice, id)).toEqual(["alice"]);
    expect(verifyFile(await exported(alice, forkSession(alice, returned))).breaks).toEqual([]);
    for (const { home } of [alice, bob]) expect(verifyLog(home)).toMatchObject({ breaks: [], notes: [] });
  });

  test("is not recalled in other sessions", async () => {
    const bob = place();
    await importFile(bob, await smallExport());
    expect(recentTurns(bob)).toEqual([]);
  });

  test("is covered by the log's verification", async () => {
    const at = place();
    await importFile(at, await smallExport());
    const [name] = fs.readdirSync(historyPath(at.home, "imported"));
    const kept = historyPath(at.home, "imported", name);
    editLines(kept, (lines) => lines.toSpliced(1, 1));
    expect(verifyLog(at.home).breaks).toMatchObject([{ file: kept, line: 2 }]);
    fs.copyFileSync(await smallExport(), kept);
    expect(verifyLog(at.home).breaks[0].message).toMatch(/replaced/);
  });

  test("takes one session of a copied day", async () => {
    const [alice, bob] = [place(), place()];
    record(alice, turn("yesterday"));
    onDay(2);
    const ids = [record(alice, turn("one")), record(alice, turn("two"))];
    const copy = saved(fs.readFileSync(newestFile(alice.home)));
    expect(recordingsIn(copy).map(({ id }) => id)).toEqual(ids);
    expect(() => importFile(bob, copy)).toThrow(/2 sessions. Choose one with --session/);
    expect(promptsIn(bob, await importFile(bob, copy, ids[1]))).toEqual(["two"]);
  });
});

test("a replay shows every step, and no escape sequence reaches the terminal", () => {
  const at = place();
  const [, ...answer] = turn("", "Done.\n> not a prompt");
  const id = record(at, [
    prompt("clean\x1b[2J up"),
    toolCall("bash", { command: "rm x" }, { approval: "denied" }),
    toolResult("bash", "Denied.", { is_error: true }),
    ...answer,
  ]);
  expect([...transcript(recordingOf(at.home, id).rows, redact)].join("")).toBe(
    `session ${id}: 2030-01-01T12:00:00.000Z, ${at.cwd}

> clean␛[2J up

* bash rm x (denied)
  ! Denied.
  Done.
  > not a prompt
[done: groq m, 10 tokens in, 2 out]
`,
  );
});

describe("applying", () => {
  const FILES = { "a.txt": "\uFEFFone\r\ntwo\r\n" };
  const CALLS = [
    ["edit_file", { path: "a.txt", old_text: "one\ntwo", new_text: "1\n$&" }],
    ["write_file", { path: "src/b.txt", content: "b" }],
    ["edit_file", { path: "a.txt", old_text: "1", new_text: "uno" }],
  ];

  /** Runs the real file tools, and returns the events as the log gives them back. */
  async function session(calls) {
    const at = place(FILES);
    const tools = fileTools(diskWorkspace(at.cwd));
    const events = [];
    for (const [name, input] of calls) {
      const { text, change } = await tools
        .find((tool) => tool.name === name)
        .prepare(input)
        .run({});
      events.push(toolCall(name, input), toolResult(name, text, { change }));
    }
    return readSession(at.home, record(at, events)).events;
  }

  async function apply(events, at) {
    const outcomes = [];
    for await (const { outcome } of applyChanges(events, replayTarget(at))) outcomes.push(outcome);
    return outcomes;
  }

  const forgedWrite = (path, after = sha256("x")) => [
    toolCall("write_file", { path, content: "x" }),
    toolResult("write_file", "", { change: { path, before: null, after } }),
  ];

  test("redoes each change byte for byte, and only once", async () => {
    const [events, at] = [await session(CALLS), place(FILES)];
    expect(await apply(events, at)).toEqual(["applied", "applied", "applied"]);
    expect(await apply(events, at)).toEqual(["present", "present", "present"]);
    expect(fs.readFileSync(join(at.cwd, "a.txt"), "utf8")).toBe("\uFEFFuno\r\n$&\r\n");
  });

  test("stops at the first file that differs", async () => {
    const at = place({ ...FILES, "src/b.txt": "mine" });
    await expect(apply(await session(CALLS), at)).rejects.toThrow(
      /change 2 of 3, src\/b.txt: .*another is there/,
    );
    expect(fs.readFileSync(join(at.cwd, "a.txt"), "utf8")).toBe("\uFEFF1\r\n$&\r\n");
    expect(fs.readFileSync(join(at.cwd, "src/b.txt"), "utf8")).toBe("mine");
  });

  test("says so when a redacted secret makes a change impossible", async () => {
    const events = await session([["write_file", { path: "k", content: `gsk_${"a1".repeat(26)}` }]]);
    const at = place();
    await expect(apply(events, at)).rejects.toThrow(/held a secret/);
    expect(fs.readdirSync(at.cwd)).toEqual([]);
  });

  test("writes nothing that does not match the recorded result", async () => {
    const at = place();
    await expect(apply(forgedWrite("a", sha256("y")), at)).rejects.toThrow(/does not produce/);
    expect(fs.readdirSync(at.cwd)).toEqual([]);
  });

  test.each([
    "../escape",
    "link/escape",
    ".git/hooks/pre-commit",
    "sub/.GIT/config",
    ".polycode/settings.json",
  ])("refuses %s", async (path) => {
    const at = place();
    const outside = tempDir();
    fs.symlinkSync(outside, join(at.cwd, "link"), "junction");
    await expect(apply(forgedWrite(path), at)).rejects.toThrow(/Stopped at change 1/);
    expect(fs.existsSync(join(at.cwd, path))).toBe(false);
  });

  test("names a change that no file tool made, and goes on", async () => {
    const picture = toolResult("image", "", { change: { path: "a.png", before: null, after: "0" } });
    expect(await apply([picture, ...forgedWrite("b")], place())).toEqual(["skipped", "applied"]);
  });
});
