// What every store must do. `open` gives an empty one.
import { expect, test } from "vitest";
import type { Store } from "../../server/store/store.ts";
import { DAY, HOUR, MINUTE } from "../../server/time.ts";
import { times } from "./proxy-client.ts";

const NOW = Date.UTC(2030, 0, 10);
const used = (inputTokens: number) => ({
  turns: 1,
  requests: 2,
  inputTokens,
  outputTokens: 5,
  costUsd: 0.25,
});

export function storeContract(open: () => Promise<Store> | Store) {
  test("keeps an install's age, limit and revocation through a renewal", async () => {
    const store = await open();
    expect(await store.findInstall("a")).toBeUndefined();
    expect(await store.changeInstall("a", { turnLimit: 5 })).toBeUndefined();
    await store.saveInstall("a", NOW);
    await store.changeInstall("a", { turnLimit: 5 });
    expect(await store.changeInstall("a", { revokedAt: NOW + 1 })).toMatchObject({ id: "a", turnLimit: 5 });
    await store.saveInstall("a", NOW + 2);
    const install = { id: "a", createdAt: NOW, renewedAt: NOW + 2, revokedAt: NOW + 1, turnLimit: 5 };
    expect(await store.findInstall("a")).toEqual(install);
    expect(await store.changeInstall("a", { revokedAt: null })).toEqual({ ...install, revokedAt: null });
  });

  test("adds up racing usage, and widens its periods on request", async () => {
    const store = await open();
    const row = { model: "m", outcome: "ok", latencyMs: 50, ...used(3e9) };
    await times(10, (index) => store.addServiceUsage({ ...row, period: NOW + (index % 2) * 5 * MINUTE }));
    await store.addServiceUsage({ ...row, period: NOW - HOUR });
    expect(await store.serviceUsage(NOW, HOUR)).toEqual([
      { ...row, period: NOW, turns: 10, requests: 20, inputTokens: 3e10, outputTokens: 50, costUsd: 2.5 },
    ]);
    expect(await store.serviceUsage(NOW, 5 * MINUTE)).toHaveLength(2);
  });

  test("lists the heaviest, the newest and the revoked installs", async () => {
    const store = await open();
    for (const [index, id] of ["light", "heavy", "idle"].entries()) await store.saveInstall(id, NOW + index);
    await store.changeInstall("light", { revokedAt: NOW });
    await store.addInstallUsage({ day: NOW - 5 * DAY, install: "light", ...used(9999) });
    await store.addInstallUsage({ day: NOW, install: "light", ...used(10) });
    await times(2, () => store.addInstallUsage({ day: NOW, install: "heavy", ...used(100) }));
    const list = async (view, limit = 10) =>
      (await store.listInstalls(view, NOW, limit)).map(
        ({ install, totals }) => `${install.id} ${totals.inputTokens}`,
      );
    expect(await list("heaviest")).toEqual(["heavy 200", "light 10"]);
    expect(await list("recent", 2)).toEqual(["idle 0", "heavy 200"]);
    expect(await list("revoked")).toEqual(["light 10"]);
  });

  test("prunes old usage and forgotten installs, but no operator's decision", async () => {
    const store = await open();
    for (const id of ["old", "revoked", "limited"]) await store.saveInstall(id, NOW - DAY);
    await store.saveInstall("new", NOW);
    await store.changeInstall("revoked", { revokedAt: NOW });
    await store.changeInstall("limited", { turnLimit: 1 });
    for (const day of [NOW - DAY, NOW]) {
      await store.addInstallUsage({ day, install: "new", ...used(1) });
      await store.addServiceUsage({ period: day, model: "m", outcome: "ok", latencyMs: 5, ...used(1) });
    }
    await store.prune({ usage: NOW, installs: NOW });
    const left = await store.listInstalls("recent", 0, 10);
    expect(left.map(({ install, totals }) => `${install.id} ${totals.turns}`)).toEqual([
      "new 1",
      "limited 0",
      "revoked 0",
    ]);
    expect(await store.serviceUsage(0, DAY)).toMatchObject([{ period: NOW }]);
  });
}
