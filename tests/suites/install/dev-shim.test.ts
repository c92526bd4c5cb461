import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../../support/machine.ts";
import { checkout, SLOW, user, WINDOWS } from "./user.ts";

test("polycode-dev runs the working copy from any folder, until it is uninstalled", SLOW, async () => {
  const developer = user();
  const folder = join(developer.userHome, "my bin");
  const options = { cwd: checkout(), env: { POLYCODE_DEV_BIN_DIR: folder } };
  expect(await developer.must(["npm", "run", "dev:install"], options)).toContain(
    `Add ${folder} to your PATH`,
  );

  const [shim] = readdirSync(folder);
  expect(await developer.must([join(folder, shim), "--help"])).toContain("Usage: polycode-dev");
  expect(await developer.run([join(folder, shim), "-C", "no such", "-p", "hi"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(join(developer.cwd, "no such")),
  });

  await developer.must(["npm", "run", "dev:uninstall"], options);
  expect(readdirSync(folder)).toEqual([]);
});

test("someone else's file of that name is left alone", async () => {
  const developer = user();
  const name = WINDOWS ? "polycode-dev.cmd" : "polycode-dev";
  writeFiles(developer.cwd, { [name]: "mine" });
  const options = { cwd: checkout(), env: { POLYCODE_DEV_BIN_DIR: developer.cwd } };
  for (const action of ["install", "uninstall"]) {
    const { code, stderr } = await developer.run(["node", "infra/release/dev-shim.mjs", action], options);
    expect([code, stderr]).toEqual([1, expect.stringContaining("left alone")]);
  }
  expect(readFileSync(join(developer.cwd, name), "utf8")).toBe("mine");
});
