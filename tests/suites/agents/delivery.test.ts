import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually, held } from "../../support/agent-script.ts";
import { OTHER_AGENTS, PROVIDERS, world } from "./world.ts";

/** A session named `work` whose first request the model is keeping back. */
async function busy(provider, reply, ...later) {
  const w = await world();
  const first = held(reply);
  w.script.push(first, ...later);
  const mode = provider === "claude" ? "edits" : "auto";
  const owner = w.start(
    `session send -p ${provider} --permission-mode ${mode} --session-name work -m`,
    "fix the opening",
  );
  await w.asked(1);
  async function deliver(delivery, message) {
    const sender = w.start(`session send --session-name work --delivery ${delivery} -m`, message);
    await eventually(() => expect(sender.output.stderr).toMatch(/Delivered|Queued/));
    return sender;
  }
  const prompts = async () =>
    (await w.json("session show --session-name work")).messages
      .filter(({ role }) => role === "user")
      .map(({ text }) => text);
  return { ...w, owner, release: first.release, deliver, prompts };
}

test.each(PROVIDERS)("follow-ups reach %s once each, in order, after the running turn", async (provider) => {
  const w = await busy(provider, "alpha", "beta", "gamma");
  expect(await w.json("active")).toMatchObject([{ provider, session_name: "work", cwd: w.cwd }]);
  const second = await w.deliver("followUp", "then the middle");
  const third = await w.deliver("followUp", "then the ending");
  w.release();

  expect(await w.owner.done).toMatchObject({ code: 0, stdout: expect.stringContaining("alpha") });
  expect(await second.done).toMatchObject({ code: 0, stdout: expect.stringContaining("beta") });
  expect(await third.done).toMatchObject({ code: 0, stdout: expect.stringContaining("gamma") });
  expect(w.requests[1]).not.toContain("then the ending");
  expect(w.requests[2]).toMatch(/alpha.*then the middle.*beta.*then the ending/);
  expect(await w.prompts()).toEqual(["fix the opening", "then the middle", "then the ending"]);
  expect(await w.json("session list --active")).toEqual([]);
});

const STEERABLE = PROVIDERS.filter((provider) => provider !== "kimi");

test.each(STEERABLE)("a steer joins the running turn of %s at its next step", async (provider) => {
  const w = await busy(provider, { shell: "sleep 1" }, "steered");
  const sender = await w.deliver("steer", "use tabs instead");
  w.release();
  for (const { done } of [w.owner, sender])
    expect(await done).toMatchObject({ code: 0, stdout: "steered\n" });
  expect(w.requests[1].split("use tabs instead")).toHaveLength(2);
  expect(await w.prompts()).toEqual(["fix the opening", "use tabs instead"]);
});

test.each(STEERABLE)("a steer during the last step of %s is still answered", async (provider) => {
  const w = await busy(provider, "alpha", "beta");
  const sender = await w.deliver("steer", "use tabs instead");
  w.release();
  expect(await sender.done).toMatchObject({ code: 0, stdout: expect.stringContaining("beta") });
  expect((await w.owner.done).code).toBe(0);
  expect(await w.prompts()).toEqual(["fix the opening", "use tabs instead"]);
});

test("kimi says that it cannot steer, and its turn goes on", async () => {
  const w = await busy("kimi", "alpha");
  const refused = await w.run("session send --session-name work --delivery steer -m turn");
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("kimi cannot steer") });
  w.release();
  expect(await w.owner.done).toMatchObject({ code: 0, stdout: "alpha\n" });
});

test.each(OTHER_AGENTS)(
  "a killed sender leaves no %s and no lock, and the name still works",
  async (provider) => {
    const w = await busy(provider, "never", "beta");
    w.owner.child.kill("SIGKILL");
    await eventually(() => expect(w.processes()).toEqual([]));
    expect(await w.json("active")).toEqual([]);
    expect(readdirSync(join(w.home, "sessions", "running"))).toEqual([]);
    expect(readdirSync(w.temporary).filter((name) => name.startsWith("polycode-"))).toEqual([]);
    expect(await w.ok("session send --session-name work -m again")).toBe("beta\n");
  },
);
