import { expect, test } from "vitest";
import { addressNamer } from "../../../server/identity/address.ts";
import { readSettings } from "../../../server/settings.ts";

const { trustedProxies } = readSettings({
  GROQ_API_KEY: "dummy",
  POLYCODE_TRUSTED_PROXIES: "10.0.0.0/8, ::1",
});
const name = await addressNamer("one secret", trustedProxies);

test.each([
  ["a stranger's header", "198.51.100.1", "203.0.113.1", "198.51.100.1"],
  ["a trusted proxy's header", "10.0.0.1", "203.0.113.1", "203.0.113.1"],
  ["what a client put before it", "10.0.0.1", "192.0.2.1, 203.0.113.1", "203.0.113.1"],
  ["a chain of trusted proxies", "::1", "192.0.2.1,203.0.113.1, 10.1.1.1", "203.0.113.1"],
  ["a mapped address", "::ffff:10.0.0.1", "::ffff:203.0.113.1", "203.0.113.1"],
  ["a port", "10.0.0.1", "203.0.113.1:4711", "203.0.113.1"],
  ["a port after IPv6", "10.0.0.1", "[2001:db8::1]:4711", "2001:db8::1"],
  ["nonsense", "10.0.0.1", "192.0.2.1, unknown", "10.0.0.1"],
  ["another address in the same /56", "2001:db8:0:ff:1:2:3:4", "", "2001:db8::1"],
])("finds the client given %s", async (_, peer, forwardedFor, client) => {
  expect(await name(peer, forwardedFor)).toBe(await name(client));
});

test("gives other networks, and the same one under another secret, other names", async () => {
  const networks = ["203.0.113.1", "203.0.113.2", "2001:db8::1", "2001:db8:0:100::1"];
  const underAnother = (await addressNamer("another secret", []))("203.0.113.1");
  expect(new Set(await Promise.all([...networks.map((peer) => name(peer)), underAnother])).size).toBe(5);
});
