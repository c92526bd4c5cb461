// What every store must do. `open` gives an empty one.
import { expect, test } from "vitest";
import type { Store } from "../../server/store/store.ts";
import { DAY, HOUR, MINUTE } from "../../server/time.ts";
import { times } from "./proxy-client.ts";

const NOW = Date.UTC(2030, 0, 10);
const PAGE = { since: NOW, search: "", limit: 10, offset: 0 };
const used = (inputTokens: number) => ({
  turns: 1,
  requests: 2,
  inputTokens,
  outputTokens: 5,
  costUsd: 0.25,
  unpricedTokens: 0,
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
    expect(await store.findInstall("a")).toMatchObject(install);
    expect(await store.changeInstall("a", { revokedAt: null })).toMatchObject({
      ...install,
      revokedAt: null,
    });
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
    const list = async (view, more = {}) => {
      const { rows, total } = await store.listInstalls({ ...PAGE, view, ...more });
      return [total, ...rows.map(({ install, totals }) => `${install.id} ${totals.inputTokens}`)];
    };
    expect(await list("heaviest")).toEqual([2, "heavy 200", "light 10"]);
    expect(await list("recent", { limit: 2 })).toEqual([3, "idle 0", "heavy 200"]);
    await store.changeInstall("idle", { revokedAt: NOW - 1 });
    expect(await list("revoked")).toEqual([2, "light 10", "idle 0"]);
    expect(await list("heaviest", { offset: 1 })).toEqual([2, "light 10"]);
    expect(await list("recent", { limit: 1, offset: 1 })).toEqual([3, "heavy 200"]);
    for (const view of ["recent", "heaviest"])
      expect(await list(view, { search: "li" })).toEqual([1, "light 10"]);
    expect(await list("recent", { search: "%" })).toEqual([0]);
  });

  test("numbers racing receipts, each naming the head before it, and keeps keys and conditions", async () => {
    const store = await open();
    await store.saveInstall("a", NOW);
    const receipts = await times(5, (index) => store.witness("a", `head${index}`, NOW));
    receipts.sort((a, b) => a.receipts - b.receipts);
    expect(receipts.map(({ receipts }) => receipts)).toEqual([1, 2, 3, 4, 5]);
    expect(receipts.map(({ previousHead }) => previousHead)).toEqual([
      null,
      ...receipts.slice(0, 4).map(({ head }) => head),
    ]);

    await times(2, () => store.addWitnessKey("key"));
    expect(await store.witnessKeys()).toEqual(["key"]);
    const row = {
      subject: "m",
      trouble: "down",
      seenAt: NOW,
      endsAt: null,
      tokensPerRequest: 8000,
      tokensPerDay: 0,
    };
    await store.saveCondition(row);
    await store.saveCondition({ ...row, trouble: null });
    expect(await store.conditions()).toEqual([{ ...row, trouble: null }]);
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
    const { rows: left } = await store.listInstalls({ ...PAGE, view: "recent", since: 0 });
    expect(left.map(({ install, totals }) => `${install.id} ${totals.turns}`)).toEqual([
      "new 1",
      "limited 0",
      "revoked 0",
    ]);
    expect(await store.serviceUsage(0, DAY)).toMatchObject([{ period: NOW }]);
  });
}
