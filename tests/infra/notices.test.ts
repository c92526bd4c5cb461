import { expect, test } from "vitest";
import { thirdPartyNotices } from "../../infra/release/notices.mjs";
import { tempDir, writeFiles } from "../support/machine.ts";

/** The notices of a bundle that took `bytes` from each of these files. */
function noticesOf(bytes: Record<string, number>) {
  const root = `${tempDir().replaceAll("\\", "/")}/node_modules`;
  const manifest = (name, license) =>
    JSON.stringify({ name, version: "1.0.0", license, author: "Its author" });
  writeFiles(root, {
    "@a/used/package.json": manifest("@a/used", "MIT"),
    "@a/used/LICENSE.md": "Its own terms",
    "@a/used/vendor/LICENSE": "Terms of copied code",
    "@a/used/node_modules/bare/package.json": manifest("bare", "ISC"),
    "copyleft/package.json": manifest("copyleft", "GPL-3.0"),
  });
  const inputs = Object.entries(bytes).map(([path, bytesInOutput]) => [`${root}/${path}`, { bytesInOutput }]);
  return thirdPartyNotices([{ outputs: { "out.js": { inputs: Object.fromEntries(inputs) } } }]);
}

test("every package with code in the bundle is listed, and no other", () => {
  const notices = noticesOf({
    "@a/used/vendor/x.js": 1,
    "@a/used/node_modules/bare/x.js": 1,
    "copyleft/x.js": 0,
  });
  expect(notices).toContain("@a/used 1.0.0 (MIT)\n\nIts own terms\n\nTerms of copied code");
  expect(notices).toContain("bare 1.0.0 (ISC)\n\nBy Its author.");
  expect(notices).not.toContain("copyleft");
});

test("a licence that asks for more than a notice stops the build", () => {
  expect(() => noticesOf({ "copyleft/x.js": 1 })).toThrow('"GPL-3.0"');
});
