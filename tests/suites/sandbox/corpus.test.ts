import { expect, test } from "vitest";
import { guarded } from "../../support/safety.ts";
import { COMMANDS, EDITS, PROJECT, WRITES } from "./corpus.ts";

test("ordinary commands and edits all work under --allow-all, in the sandbox", {
  timeout: 300_000,
}, async () => {
  const { call, notices } = await guarded({
    files: PROJECT,
    homeFiles: { ".ssh/id_rsa": "decoy", ".npmrc": "update-notifier=false\n" },
    flags: { allowAll: true },
    settings: { sandbox: { enabled: true } },
  });
  const calls = [
    ...COMMANDS.map((command) => ["bash", { command }]),
    ...WRITES.map(([path, content]) => ["write_file", { path, content }]),
    ...EDITS.map(([path, old_text, new_text]) => ["edit_file", { path, old_text, new_text }]),
  ];
  const failures = [];
  for (const [name, input] of calls) {
    const { isError, text } = await call(name, input);
    if (isError || text.includes("[REDACTED:")) failures.push({ input, text });
  }
  expect(failures).toEqual([]);
  expect(notices.filter((notice) => !/^Job \d+ .* has ended\.$/.test(notice))).toEqual([]);
  expect(COMMANDS.length).toBeGreaterThanOrEqual(100);
});
