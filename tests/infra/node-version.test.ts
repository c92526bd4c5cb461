import { readFileSync } from "node:fs";
import { minVersion, satisfies } from "semver";
import { expect, test } from "vitest";

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const oldest = minVersion(JSON.parse(read("package.json")).engines.node);

test("every package runs on the oldest Node that polycode does, but the one that the docs name", () => {
  const needingNewer = Object.entries(JSON.parse(read("package-lock.json")).packages)
    .filter(([, { engines, optional }]) => !optional && !satisfies(oldest, engines?.node ?? "*"))
    .map(([path]) => path);
  expect(needingNewer).toEqual(["node_modules/@earendil-works/pi-tui"]);
});

test.each(["README.md", "docs/install.md", "server/pages/landing.ts"])("%s states that Node", (path) => {
  const stated = new Set(read(path).match(/Node [\d.]+ or newer/g));
  expect([...stated]).toEqual([`Node ${oldest.major}.${oldest.minor} or newer`]);
});
