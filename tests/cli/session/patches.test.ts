import { chmodSync, existsSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { undo } from "../../../cli/frontends/repl/slash/checkpoints.ts";
import { applyChanges } from "../../../cli/history/apply.ts";
import { readSession } from "../../../cli/history/sessions.ts";
import { TurnCheckpoint } from "../../../cli/workspace/checkpoints.ts";
import { projectOf } from "../../../cli/workspace/snapshot.ts";
import { offeredTo } from "../../../shared/agent/tool.ts";
import { hostedModel } from "../../../shared/models/hosted.ts";
import { tempDir, writeFiles } from "../../support/machine.ts";
import { edit, patch, playedSession } from "../../support/played-session.ts";
import { testToolbox } from "../../support/toolbox.ts";

const read = (path) => ["read_file", { path }];
const files = { a: "1\n", old: "x\n", "run.sh": "echo\n" };
const EVERYTHING = patch(
  "*** Update File: a\n-1\n+2",
  "*** Add File: docs/new\n+n",
  "*** Delete File: old",
  "*** Update File: run.sh\n*** Move to: bin/run.sh\n echo\n+exit",
);
const stateOf = (cwd) =>
  ["a", "old", "docs/new", "run.sh", "bin/run.sh"].flatMap((name) => {
    const path = join(cwd, name);
    return existsSync(path) ? `${name}${statSync(path).mode & 0o100 ? "*" : ""} ${readFileSync(path)}` : [];
  });
const makeExecutable = ({ cwd }) => chmodSync(join(cwd, "run.sh"), 0o755);

async function replay({ config, id }, cwd) {
  const project = projectOf({ ...config, cwd, root: cwd }, config.env);
  const checkpoint = new TurnCheckpoint(project, { id: "replay", title: "", session: "" });
  const target = { cwd, checkpoint, isProtected: () => false };
  const outcomes = new Set();
  for await (const { outcome } of applyChanges(readSession(config.home, id).events, target))
    outcomes.add(outcome);
  expect([...outcomes]).toEqual(["applied"]);
}

test("gpt-oss is offered apply_patch beside edit_file, and another model multi_edit", async () => {
  const oss = await playedSession({ files });
  expect(await oss.calls(edit("a", "1", "2"))).toEqual(["Edited a (line 1)."]);
  expect(oss.offered().filter((name) => /edit|patch/.test(name))).toEqual(["edit_file", "apply_patch"]);

  const other = await playedSession({ files, flags: { model: "qwen/qwen3.8-27b" } });
  expect(await other.calls(patch("*** Update File: a\n-1\n+2"))).toEqual(["Edited a (line 1)."]);
  expect(other.offered().filter((name) => /edit|patch/.test(name))).toEqual(["edit_file", "multi_edit"]);
});

test.each([
  ["openai/gpt-oss-120b", ["apply_patch"]],
  ["llama-4-70b", ["multi_edit"]],
  ["SmolLM3-3B", []],
])("behind a proxy that serves %s, the model is offered %j", async (model, expected) => {
  const { info } = hostedModel({ baseUrl: "" }, { memory: { get: () => ({ model }) } });
  const names = offeredTo(info, (await testToolbox()).tools).map(({ name }) => name);
  expect(names.filter((name) => /multi|patch/.test(name))).toEqual(expected);
});

test("a patch is one question, and can be replayed elsewhere and undone", async () => {
  const asked = [];
  const approve = async (request) => asked.push(request.subject) && { answer: "once" };
  const { calls, cwd, session, ofType } = await playedSession({
    files,
    flags: { allowAll: false },
    arrange: makeExecutable,
    approve,
  });
  const before = stateOf(cwd);
  await calls(read("old"), EVERYTHING, patch("*** Update File: a\n-2\n+3"));
  const after = ["a 3\n", "docs/new n\n", "bin/run.sh* echo\nexit\n"];
  expect(stateOf(cwd)).toEqual(after);
  expect(asked).toEqual(["a, docs/new, old, run.sh, bin/run.sh", "a"]);
  expect(ofType("turn_end")[0].changed_files).toEqual(["a", "bin/run.sh", "docs/new", "old", "run.sh"]);

  const clone = tempDir();
  writeFiles(clone, files);
  makeExecutable({ cwd: clone });
  await replay(session, clone);
  expect(stateOf(clone)).toEqual(after);

  await undo({ session, view: { say() {} }, note() {} }, "", new AbortController().signal);
  expect(stateOf(cwd)).toEqual(before);
});

test("a patch loses nothing that the model has not seen, and knows what it wrote", async () => {
  const arrange = ({ cwd }) => symlinkSync("a", join(cwd, "link"));
  const { calls, cwd } = await playedSession({ files, arrange });
  const results = await calls(
    patch("*** Add File: a\n+2"),
    patch("*** Delete File: a", "*** Add File: a\n+2"),
    patch("*** Update File: a\n*** Move to: b", "*** Add File: b\n+2"),
    read("a"),
    patch("*** Delete File: link"),
    patch("*** Add File: p\n+p", "*** Add File: q\n+q"),
    patch("*** Delete File: p", "*** Add File: q\n+Q"),
  );
  for (const refusal of results.slice(0, 3)) expect(refusal).toContain("you have not seen");
  expect(results[4]).toContain("link is a link to a");
  expect(results[6]).toBe("Deleted p.\nWrote q (1 line).");
  expect(readFileSync(join(cwd, "a"), "utf8")).toBe("1\n");
});

test("a secret that the model saw as a marker stays in the file, and out of the log", async () => {
  const secret = "DB_PASSWORD=hunter2Xk93mQ7";
  const played = await playedSession({ files: { ...files, ".env": `${secret}\nPORT=1\n` } });
  const [masked] = (await played.calls(read(".env")))[0].split("\n");
  await played.calls(
    patch(`*** Update File: .env\n-${masked}\n-PORT=1\n+PORT=2\n+${masked}`, "*** Add File: b\n+b"),
  );
  expect(readFileSync(join(played.cwd, ".env"), "utf8")).toBe(`PORT=2\n${secret}\n`);
  const log = readSession(played.session.config.home, played.session.id);
  expect(JSON.stringify([log, played.lastRequest()])).not.toContain("hunter2");
});

test("a file whose content the log withholds is replayed from the patch", async () => {
  const initial = { a: "1\n", ".env": "DB_PASSWORD=hunter2Xk93mQ7\nPORT=1\n", z: "1\n" };
  const { calls, session, read } = await playedSession({ files: initial });
  await calls(
    patch(
      "*** Update File: a\n-1\n+2",
      "*** Update File: ./.env\n-PORT=1\n+PORT=2",
      "*** Update File: z\n*** Move to: y",
    ),
  );
  const clone = tempDir();
  writeFiles(clone, initial);
  await replay(session, clone);
  expect(read(".env")).toContain("PORT=2");
  for (const name of ["a", ".env", "y"]) expect(readFileSync(join(clone, name), "utf8")).toBe(read(name));
});

const blocking = (tool, words) => ({
  hooks: { preToolUse: [{ tools: [tool], command: `! grep -qF '${words}' || exit 2` }] },
});

test.each([
  { permissions: { deny: ["edit_file"] } },
  { permissions: { deny: ["write_file"] } },
  { permissions: { deny: ["edit_file:bin/**"] } },
  { permissions: { deny: ["write_file:old"] } },
  blocking("edit_file", '"toolName":"edit_file","toolInput":{"path":"a","old_text":"1","new_text":"2"}'),
  blocking("write_file", '"path":"docs/new","content":"n'),
  blocking("write_file", '"path":"old"'),
  blocking("write_file", '"moved_from":"run'),
])("a patch is stopped whole by %j", async (settings) => {
  const { calls, cwd, ofType } = await playedSession({ files, settings });
  const before = stateOf(cwd);
  await calls(read("old"), EVERYTHING);
  expect([ofType("tool_call")[1].approval, stateOf(cwd)]).toEqual(["blocked", before]);
});

test.each(["tools: read_file", "disallowed-tools: edit_file", "disallowed-tools: write_file"])(
  "a sub-agent with %s cannot patch",
  async (list) => {
    const agent = { ".agents/agents/reader/agent.md": `---\n${list}\n---\nRead.` };
    const { run, script, ofType, offered } = await playedSession({ files: { ...files, ...agent } });
    script.push({ calls: [patch("*** Update File: a\n-1\n+2", "*** Add File: b\n+b")] });
    await run("@reader go");
    expect(ofType("tool_result")[0].text).toContain('There is no tool "apply_patch"');
    expect(offered()).not.toContain("apply_patch");
  },
);
