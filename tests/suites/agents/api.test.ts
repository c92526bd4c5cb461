import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSession, forkSession, listSessions } from "../../../cli/index.ts";
import { PROVIDERS, world } from "./world.ts";

function everythingIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  return files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "utf8")).join("\n");
}

test.each(PROVIDERS)(
  "instructions reach %s in every turn, and neither they nor the environment are stored",
  async (provider) => {
    const w = await world();
    w.script.push("alpha", "beta");
    const nothingInherited = Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined]));
    const place = { cwd: w.cwd, environment: { ...nothingInherited, ...w.env, FLAVOUR: "rhubarb" } };

    const session = createSession(provider);
    await session.start({ ...place, sessionName: "api", instructions: "Speak like a lighthouse keeper." });
    const [first, second] = await Promise.all([session.send("what came first?"), session.send("and then?")]);
    expect([first.text, second.text]).toEqual([
      expect.stringContaining("alpha"),
      expect.stringContaining("beta"),
    ]);
    expect(w.requests[1]).toMatch(/alpha.*and then\?/);
    for (const request of w.requests) {
      const { system, messages, input } = JSON.parse(request);
      const native = [system, ...(messages ?? input).filter(({ role }) => /system|developer/.test(role))];
      expect(JSON.stringify(native)).toContain("lighthouse keeper");
    }
    expect(everythingIn(w.home)).not.toMatch(/lighthouse|rhubarb/);

    const copy = await forkSession({ ...place, sessionId: session.id });
    expect((await listSessions(place)).map(({ sessionId }) => sessionId).sort()).toEqual(
      [copy.sessionId, session.id].sort(),
    );
  },
);
