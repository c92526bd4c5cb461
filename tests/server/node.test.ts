import { expect, onTestFinished, test, vi } from "vitest";
import { createFetch } from "../../cli/system/net/fetch.ts";
import { startServer } from "../../server/node.ts";
import { fakeGroq } from "../support/fake-groq.ts";
import { httpServer } from "../support/http-server.ts";
import { tempDir } from "../support/machine.ts";
import { proxyClient } from "../support/proxy-client.ts";

test.each([
  ["HTTPS_PROXY", 1],
  ["http_proxy", 1],
  ["NO_PROXY", 0],
])("with %s set, %i requests go by the client that knows forward proxies", async (name, count) => {
  const [groq, forwarder] = [await fakeGroq(["Hello."]), await httpServer(() => {})];
  const fetch = vi.fn(createFetch({}));
  const env = { ...groq.env, [name]: forwarder.url };
  const server = await startServer({ env, host: "127.0.0.1", port: 0, dataDir: tempDir(), fetch, log() {} });
  onTestFinished(server.close);
  const user = await proxyClient(server.url).install();
  expect((await user.chat({ stream: true })).status).toBe(200);
  expect(fetch).toHaveBeenCalledTimes(count);
});
