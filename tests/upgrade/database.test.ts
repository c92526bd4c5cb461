// A proxy's database as migration 0003 left it. The sample is never edited.
import { cpSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { createLocalJWKSet, jwtVerify } from "jose";
import { expect, test } from "vitest";
import { installTokens } from "../../server/identity/installs.ts";
import { HEADERS, PATHS } from "../../shared/protocol/wire.ts";
import { fakeGroq } from "../support/fake-groq.ts";
import { tempDir } from "../support/machine.ts";
import { setClock, startProxy } from "../support/proxy.ts";
import { SIGNING_SECRET } from "../support/proxy-client.ts";
import facts from "./databases/sqlite-0003/facts.json";

test("keeps its counts, limits, keys and receipt numbers, under a new secret too", async () => {
  setClock(facts.madeAt);
  const dataDir = tempDir();
  cpSync(fileURLToPath(new URL("databases/sqlite-0003", import.meta.url)), dataDir, { recursive: true });
  const secret = `new${SIGNING_SECRET}`;
  const proxy = await startProxy(
    { ...(await fakeGroq(["Hello."])).env, POLYCODE_JWT_SECRET: secret },
    { dataDir },
  );
  const user = proxy.as(await (await installTokens(secret)).sign(facts.install));
  expect(await user.quota()).toMatchObject({ limit: 5, remaining: 3 });
  expect((await proxy.admin("/admin/usage")).body).toMatchObject({
    totals: { turns: 2, input_tokens: 3000 },
    budget: { used: 3030 },
  });

  const { headers } = await user.chat({}, { headers: { [HEADERS.head]: "c".repeat(64) } });
  const keys = createLocalJWKSet((await proxy.call(PATHS.keys)).body);
  expect((await jwtVerify(facts.receipt, keys)).payload).toMatchObject({ seq: 2 });
  expect((await jwtVerify(headers[HEADERS.receipt], keys)).payload).toMatchObject({
    seq: 3,
    prev: "b".repeat(64),
  });
});
