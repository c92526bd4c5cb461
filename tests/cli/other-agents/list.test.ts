import { appendFileSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { sessionDetails, sessionTable } from "../../../cli/other-agents/format.ts";
import { createHost } from "../../../cli/other-agents/host.ts";
import { list, listActive, show } from "../../../cli/other-agents/list.ts";
import { fork, removeName, reserveName } from "../../../cli/other-agents/manage.ts";
import { FILE_PROVIDERS, writeAgentSession } from "../../support/agent-files.ts";
import { machine, writeFiles } from "../../support/machine.ts";

function setUp(env = {}) {
  const { cwd, userHome, env: base } = machine();
  const host = createHost({ cwd, env: { ...base, PATH: "", ...env } });
  const write = (provider, options = {}) => writeAgentSession(provider, { userHome, cwd, ...options });
  const texts = (selector) => show(host, selector).messages.map(({ text }) => text);
  return { host, write, texts, cwd, userHome };
}

test("lists every provider's sessions of this folder, newest first", () => {
  const { host, write, cwd } = setUp();
  FILE_PROVIDERS.forEach((provider, index) => {
    write(provider, { time: 1000 + index, texts: [`to ${provider}`, `from ${provider}`] });
    // Claude Code and Pi keep this other folder under the same name.
    write(provider, { cwd: cwd.replace(/\/project$/, "-project") });
  });
  const messages = (request) => list(host, request).map(({ message }) => message);
  expect(messages({})).toEqual(["to pi", "to kimi", "to codex", "to claude"]);
  expect(messages({ message: "last", limit: 2 })).toEqual(["from pi", "from kimi"]);
  expect(messages({ message: "none", provider: "codex" })).toEqual([undefined]);
  expect(messages({ named: true })).toEqual([]);
});

describe.each(FILE_PROVIDERS)("%s", (provider) => {
  test("corrupt and unknown records, and files that are no session, are skipped", () => {
    const { host, write, texts } = setUp();
    const { id, path } = write(provider);
    const [header, ...rest] = readFileSync(path, "utf8").split("\n");
    const noise = ['{"type":"from-the-future","message":7}', "null", "[1]", "\0\0", '{"type":"user","mess'];
    writeFileSync(path, `\ufeff${[header, ...noise, ...rest, noise.at(-1)].join("\r\n")}`);
    writeFiles(dirname(path), { "empty.jsonl": "", "binary.jsonl": Buffer.alloc(99, 0xff) });
    mkdirSync(join(dirname(path), "folder.jsonl"));

    expect(list(host, {})).toMatchObject([{ provider, sessionId: id, message: "question" }]);
    expect(texts({ sessionId: id })).toEqual(["question", "answer"]);
    expect(show(host, { sessionPath: path })).toMatchObject({ provider, sessionId: id });
  });
});

test("a Codex fork shows its parent as it was when it was forked", () => {
  const { write, texts } = setUp();
  const parent = write("codex", { texts: ["a", "b"] });
  const history_base = { thread_id: parent.id, end_byte_offset: statSync(parent.path).size };
  write("codex", { id: parent.id, texts: ["a", "b", "later", "on"] });
  const child = write("codex", { texts: ["c", "d"], meta: { history_base } });
  expect(texts({ sessionId: child.id })).toEqual(["a", "b", "c", "d"]);
});

test("a Codex session that names itself as its parent is read once", () => {
  const { write, texts } = setUp();
  write("codex", { id: "loop", meta: { history_base: { thread_id: "loop", end_byte_offset: 9999 } } });
  expect(texts({ sessionId: "loop" })).toEqual(["question", "answer"]);
});

test("a Pi session shows its current branch, and all that is left when the chain is broken", () => {
  const { write, texts } = setUp();
  const { id, path } = write("pi", { texts: ["a", "b", "abandoned"] });
  const add = (id, parentId) =>
    appendFileSync(
      path,
      `${JSON.stringify({ type: "message", id, parentId, message: { role: "user", content: id } })}\n`,
    );
  add("retry", "m1");
  expect(texts({ sessionId: id })).toEqual(["a", "b", "retry"]);
  add("orphan", "lost");
  expect(texts({ sessionId: id })).toEqual(["a", "b", "abandoned", "retry", "orphan"]);
});

test("an id that would be read as a flag is never passed on", () => {
  const { host, write } = setUp();
  write("codex", { id: "--dangerously-bypass" });
  expect(list(host, {})).toEqual([]);
});

test("a Claude Code session is active only while the process in its marker lives", () => {
  const { host, write, userHome } = setUp();
  const [live, dead] = [write("claude", { cwd: "/another/project" }), write("claude")];
  writeFiles(join(userHome, ".claude/sessions"), {
    "1.json": JSON.stringify({ pid: process.pid, sessionId: live.id }),
    "2.json": JSON.stringify({ pid: 2 ** 30, sessionId: dead.id }),
    "3.json": "{",
  });
  expect(listActive(host)).toMatchObject([{ sessionId: live.id, cwd: "/another/project" }]);
  expect(list(host, { active: true })).toEqual([]);
});

test("escape sequences in a session are shown, not obeyed", () => {
  const { host, write } = setUp();
  write("pi", { texts: ["\x1b]0;title\x07 two\nlines"] });
  expect(sessionTable(list(host, {}), "MESSAGE")).toMatch(/^NAME .*\n- +pi .* ␛\]0;title␇ two lines\n$/);
  expect(sessionDetails(show(host, {}))).toContain("[user]\n␛]0;title␇ two\nlines\n");
});

describe("names", () => {
  test("are reserved in POLYCODE_SESSIONS_DIR, privately, and in any letter case", async () => {
    const { host, userHome } = setUp({ POLYCODE_SESSIONS_DIR: "~/names" });
    await reserveName(host, { sessionName: "Révision", provider: "pi" });
    expect(statSync(join(userHome, "names", "name-révision.json")).mode & 0o777).toBe(0o600);
    expect(list(host, { named: true })).toMatchObject([{ sessionName: "Révision", sessionId: undefined }]);
    await expect(reserveName(host, { sessionName: "RÉVISION" })).rejects.toThrow("is taken");
  });

  test.each(["", "../out", "a/b", "-flag", "two words", "$(x)", "n".repeat(61)])(
    "cannot be %j",
    async (sessionName) => {
      await expect(async () => reserveName(setUp().host, { sessionName })).rejects.toThrow(
        "cannot be a session name",
      );
    },
  );

  test("are forgotten without touching the provider's file", async () => {
    const { host, write, texts } = setUp();
    const { sessionId } = await fork(host, { sessionId: write("claude").id, name: "copy" });
    await removeName(host, "copy");
    expect(texts({ sessionId })).toEqual(["question", "answer"]);
    await expect(removeName(host, "copy")).rejects.toThrow("No session is named copy");
  });

  test("a damaged one is skipped in lists, named when used, and can be removed", async () => {
    const { host } = setUp();
    writeFiles(host.sessionsDir, { "name-bad.json": '{"provider":' });
    expect(list(host, {})).toEqual([]);
    expect(() => show(host, { sessionName: "bad" })).toThrow(/name-bad.json is damaged/);
    await removeName(host, "bad");
  });
});
