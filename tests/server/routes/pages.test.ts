import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "libsql";
import { expect, test } from "vitest";
import { CHART_FILES } from "../../../infra/build-pages.mjs";
import { CHART_SCRIPTS } from "../../../shared/intent/guidance.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { proxiedGroq, startProxy } from "../../support/proxy.ts";

const AS_BROWSER = { headers: { accept: "text/html" } };

test("/ tells a terminal how to connect, and names no package", async () => {
  const { proxy } = await proxiedGroq();
  const { text } = await proxy.call("/", { headers: { host: "ai.example", "x-forwarded-proto": "https" } });
  expect(text).toContain("  polycode login --proxy https://ai.example\n");
  expect(text).toContain("  npm ci && npm i -g .\n");
});

test.each([
  ["a$(id).example", "'http://a$(id).example'"],
  ["a';b.example", "'http://a'\\'';b.example'"],
  ["[::1]:8787", "'http://[::1]:8787'"],
])("/ quotes the host %s for a shell", async (host, word) => {
  const { proxy } = await proxiedGroq();
  expect((await proxy.call("/", { headers: { host } })).text).toContain(`--proxy ${word}\n`);
});

test("/ shows the operator's install command as text, and never the invite code", async () => {
  const variables = { POLYCODE_INSTALL_COMMAND: "sh <(get it)", POLYCODE_INVITE_CODE: "sesame" };
  const proxy = await startProxy({ ...(await fakeGroq()).env, ...variables });
  const { text } = await proxy.call("/", AS_BROWSER);
  expect(text).toContain("<code>sh &lt;(get it)</code>");
  expect(text).toContain("--invite CODE");
  expect(text).not.toContain("sesame");
});

test("/ says when the day's tokens are gone", async () => {
  const answer = { text: "Hello.", usage: { input: 50_000, output: 1 } };
  const { proxy, user } = await proxiedGroq([answer], { POLYCODE_TOKENS_PER_DAY: "50000" });
  await user.chat();
  for (const asker of [AS_BROWSER, {}])
    expect((await proxy.call("/", asker)).text).toContain("used up its tokens");
});

test("/ says when the proxy's database is down", async () => {
  const { proxy } = await proxiedGroq();
  const database = new Database(join(proxy.dataDir, "proxy.db"));
  database.exec("alter table installs rename to lost");
  database.close();
  expect((await proxy.call("/", AS_BROWSER)).text).toContain("its database is failing");
});

test("with no admin token there is no dashboard, and no link to one", async () => {
  const { proxy } = await proxiedGroq([], { POLYCODE_ADMIN_TOKEN: "" });
  expect((await proxy.call("/admin")).code).toBe("not_found");
  expect((await proxy.call("/play")).text).not.toContain("/admin");
});

test("an asset comes gzipped or plain, once, and only by its name", async () => {
  const { proxy } = await proxiedGroq();
  const plain = await proxy.call("/assets/play.css");
  const gzipped = await fetch(`${proxy.url}/assets/play.css`);
  expect(plain.headers["content-type"]).toBe("text/css; charset=utf-8");
  expect([gzipped.headers.get("content-encoding"), await gzipped.text()]).toEqual(["gzip", plain.text]);
  const again = await proxy.call("/assets/play.css", {
    headers: { "if-none-match": `${plain.headers.etag}` },
  });
  expect(again.status).toBe(304);
  for (const name of ["..%2Fpackage.json", "constructor", "gone.js"])
    expect((await proxy.call(`/assets/${name}`)).code).toBe("not_found");
});

test("the preview's chart scripts are the files and versions that the guidance names", () => {
  const published = CHART_FILES.map((file) => {
    const [, name, ...path] = file.split("/");
    const { version } = JSON.parse(readFileSync(`node_modules/${name}/package.json`, "utf8"));
    return [`${name}@${version}`, ...path].join("/");
  });
  expect(CHART_SCRIPTS).toEqual(published);
});
