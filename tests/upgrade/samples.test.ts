// Whatever an earlier version stored, this one must open whole. If a test here fails, write a migration.
import { createHash } from "node:crypto";
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fakeGroq } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";
import { setClock, startProxy } from "../support/proxy.ts";
import { proxyState, SAMPLES } from "./sample.ts";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

/** A user whose home, project and proxy are the sample's, at the moment that it was made. */
async function restore(sample, script = []) {
  const facts = readJson(sample, "facts.json");
  const user = machine();
  cpSync(join(sample, "home"), user.home, { recursive: true });
  cpSync(join(sample, "project"), user.cwd, { recursive: true });
  setClock(facts.madeAt);
  const groq = await fakeGroq(script);
  const proxy = await startProxy(groq.env, { dataDir: join(user.home, "proxy") });

  // Only the folder and the proxy's port are new. The log keeps the old folder, as its hashes require.
  const quoted = JSON.stringify;
  for (const file of ["settings.json", "install.json", "trust.json", "sessions/name-kept.json"]) {
    const text = readFileSync(join(user.home, file), "utf8");
    const moved = text
      .replace(quoted(facts.folder), () => quoted(user.cwd))
      .replace(facts.proxyUrl, proxy.url);
    writeFileSync(join(user.home, file), moved);
  }
  const undoOf = (folder) =>
    join(user.home, "undo", createHash("sha256").update(folder).digest("hex").slice(0, 32));
  renameSync(undoOf(facts.folder), undoOf(user.cwd));

  async function polycode(...args) {
    const { code, stdout, stderr } = await user.run(args);
    expect(code, stderr).toBe(0);
    expect(stderr).not.toMatch(/warning|not trusted/i);
    return stdout;
  }
  const lastRequest = () => JSON.stringify(groq.chats.at(-1).body.messages);
  return { ...user, facts, proxy, polycode, lastRequest };
}

describe.each(readdirSync(SAMPLES))("what version %s stored", (version) => {
  const sample = join(SAMPLES, version);

  test("the log verifies, and a session goes on with its tool calls", async () => {
    const { facts, polycode, lastRequest } = await restore(sample, ["Still here."]);
    const [head] = /[0-9a-f]{64}/.exec(facts.verified);
    expect(await polycode("--verify")).toContain(head);
    // 0.1.0 had no receipts.
    expect(JSON.parse(await polycode("--verify", "--output-format=json")).witnessed).toBe(
      facts.witnessed ?? 0,
    );
    const replay = await polycode("replay", facts.session);
    for (const part of ["Translate greeting.txt", "edit_file", "mkdir build", "The greeting is translated."])
      expect(replay).toContain(part);

    expect(await polycode("-p", "--resume", facts.session, "Fix the rest too")).toBe("Still here.\n");
    for (const part of ["Translate greeting.txt", "notes/todo.md", "The greeting is translated."])
      expect(lastRequest()).toContain(part);
    expect(await polycode("--verify")).not.toContain(head);
  });

  test("undo restores the bytes, and the export redoes the change", async () => {
    const { cwd, read, polycode } = await restore(sample);
    await polycode("undo");
    expect(read("greeting.txt")).toBe("Hello\r\nworld\r\n");
    expect(readdirSync(cwd).sort()).toEqual([".polycode", "greeting.txt"]);
    await polycode("replay", "--apply", join(sample, "export.jsonl"));
    expect([read("greeting.txt"), read("notes/todo.md")]).toEqual([
      "Grüezi\r\nworld\r\n",
      "- translate the rest\n",
    ]);
  });

  test("the settings, the rules and the project's trust hold", async () => {
    const calls = [
      ["write_file", { path: "free.txt", content: "x" }],
      ["write_file", { path: "locked/a.txt", content: "x" }],
      ["bash", { command: "mkdir trusted" }],
    ];
    const { cwd, polycode, lastRequest } = await restore(sample, [{ calls }, "Done."]);
    await polycode("-p", "--force-build", "Make the files");
    expect(["free.txt", "locked", "trusted"].map((path) => existsSync(join(cwd, path)))).toEqual([
      true,
      false,
      true,
    ]);
    expect(lastRequest()).toContain("The sample's rule keeps this folder.");
  });

  test("the saved key is used", async () => {
    const { run } = await restore(sample);
    const { url } = await fakeGroq(["Direct."], { key: "dummy-sample-key" });
    const { stdout } = await run(["-p", "--provider=groq", "hi"], { env: { GROQ_BASE_URL: url } });
    expect(stdout).toBe("Direct.\n");
  });

  test("a session's name leads to its conversation", async () => {
    const { polycode, lastRequest } = await restore(sample, ["I do."]);
    expect(await polycode("session", "send", "--session-name=kept", "-m", "Do you?")).toBe("I do.\n");
    expect(lastRequest()).toContain("Named and noted.");
  });

  test("the proxy has its installs, limits and usage, and counts the old turns against the old token", async () => {
    const { home, facts, proxy, polycode } = await restore(sample, ["Hello."]);
    expect(await proxyState(proxy)).toMatchObject(facts.proxy);
    const [{ token }] = Object.values(readJson(sample, "home/install.json"));
    expect(await proxy.as(token).quota()).toMatchObject({ limit: 60, remaining: 58 });
    await polycode("-p", "hi");
    expect(await proxy.as(token).quota()).toMatchObject({ remaining: 57 });
    expect(readFileSync(join(home, "install.json"), "utf8")).toContain(token);
  });
});
