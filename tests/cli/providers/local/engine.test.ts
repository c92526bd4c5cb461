import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadEngine } from "../../../../cli/providers/local/engine.ts";
import { testConfig } from "../../../support/config.ts";
import { tempDir, writeFiles } from "../../../support/machine.ts";

const INSTALLS = `echo "$@" >> "$HOME/calls"
mkdir -p node_modules/node-llama-cpp && cd node_modules/node-llama-cpp
echo 'exports.installed = true' > index.js`;

/** A machine whose npm is this shell script. */
async function withNpm(script?: string) {
  const bin = tempDir();
  if (script) {
    writeFiles(bin, { npm: `#!/bin/sh\n${script}` });
    chmodSync(join(bin, "npm"), 0o755);
  }
  const { config } = await testConfig({ env: { PATH: script ? bin + delimiter + process.env.PATH : bin } });
  const events = [];
  const load = () =>
    loadEngine(config, { signal: new AbortController().signal, onEvent: (e) => events.push(e) });
  return { config, events, load };
}

describe.skipIf(process.platform === "win32")("the engine", () => {
  test("is installed once, with its size said first and no install scripts", async () => {
    const { load, events, config } = await withNpm(INSTALLS);
    await load();
    expect(await load()).toMatchObject({ installed: true });
    expect(events).toEqual([{ type: "notice", level: "info", text: expect.stringContaining("85 MB") }]);
    expect(readFileSync(join(config.userHome, "calls"), "utf8")).toMatch(/^install .*--ignore-scripts.*\n$/);
  });

  test.each([
    ["ENOSPC", "The disk is full"],
    ["ENOTFOUND", "Check the network"],
  ])("leaves nothing behind when npm fails with %s", async (code, advice) => {
    const { load, config } = await withNpm(`${INSTALLS}\necho 'npm error code ${code}' >&2; exit 1`);
    await expect(load()).rejects.toThrow(`(code ${code}). ${advice}`);
    expect(readdirSync(join(config.home, "engine"))).toEqual([]);
  });

  test("says so when there is no npm", async () => {
    await expect((await withNpm()).load()).rejects.toThrow("npm, which is not on the PATH");
  });
});
