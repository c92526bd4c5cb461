import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hashOf } from "../../cli/history/log-files.ts";
import { fakeGroq, groqErrors } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";
import { startProxy } from "../support/proxy.ts";

/** Returns a function that puts back the history as it is now, changed and with every hash recomputed. */
function forger(folder: string) {
  const path = join(
    folder,
    readdirSync(folder).findLast((name) => name.endsWith(".jsonl")),
  );
  const original = readFileSync(path, "utf8");
  return (keeps) => {
    const renamed = new Map();
    let text = "";
    let prev = null;
    for (const line of original.replaceAll("apples", "oranges").trim().split("\n")) {
      const row = JSON.parse(line);
      const draft = { ...row, prev, parent: renamed.get(row.parent) ?? null };
      const isKept = keeps(row);
      if (isKept) prev = hashOf(draft);
      renamed.set(row.hash, isKept ? prev : draft.parent);
      if (isKept) text += `${JSON.stringify({ ...draft, hash: prev })}\n`;
    }
    writeFileSync(path, text);
    const head = JSON.parse(readFileSync(join(folder, "HEAD"), "utf8"));
    writeFileSync(
      join(folder, "HEAD"),
      JSON.stringify({ ...head, hash: prev, offset: Buffer.byteLength(text) }),
    );
  };
}

test("receipts witness a history and its export, and show a forgery whether or not it drops them", async () => {
  const groq = await fakeGroq([], { otherwise: "Hello." });
  const proxy = await startProxy(groq.env);
  const [user, teammate] = [machine({ env: proxy.env }), machine()];
  const verify = async (who, ...args) => {
    const { stdout } = await who.run(["--output-format", "json", "--verify", ...args]);
    const { witnessed, breaks } = JSON.parse(stdout);
    return breaks[0]?.message ?? witnessed;
  };
  await user.run(["-p", "what are apples?"]);
  await user.run(["-p", "--resume", "--", "and pears?"]);
  await user.run(["export", "-o", "talk.jsonl"]);
  const asked = proxy.logs.length;
  const exported = join(user.cwd, "talk.jsonl");
  expect(await Promise.all([verify(user), verify(teammate, exported)])).toEqual([2, 0]);
  expect(proxy.logs).toHaveLength(asked);
  expect(
    await Promise.all([verify(user, "--ask-proxy"), verify(teammate, exported, "--ask-proxy", proxy.url)]),
  ).toEqual([2, 2]);

  const forge = forger(join(user.home, "history"));
  forge(() => true);
  expect(await verify(user)).toMatch(/was rewritten/);
  forge(({ type }) => type !== "receipt");
  expect(await Promise.all([verify(user), verify(user, "--ask-proxy")])).toEqual([
    0,
    expect.stringMatching(/number 2/),
  ]);
  await user.run(["-p", "cover the tracks"]);
  expect(await verify(user, "--ask-proxy")).toMatch(/receipts 1 to 2 are not in the log/);
});

test("quota and doctor tell what really stops the user", async () => {
  const groq = await fakeGroq([groqErrors.dayLimit(600), groqErrors.dayLimit(600)]);
  const proxy = await startProxy(groq.env);
  const { id, token, chat } = await proxy.install();
  await chat();
  const user = machine({ env: { ...proxy.env, POLYCODE_INSTALL_TOKEN: token } });
  const [quota, doctor] = await Promise.all([user.run(["quota"]), user.run(["doctor"])]);
  expect(quota.stdout).toMatch(
    new RegExp(`^The proxy has used up its tokens.* in \\d+ minutes.*Install: ${id}`, "s"),
  );
  expect(doctor.stdout).toContain("has used up its tokens");
});
