import { expect, test } from "vitest";
import { machine } from "../support/machine.ts";

test.each([
  [["sess"], ["session"]],
  [["--permission-m"], ["--permission-mode"]],
  [["-C", "session", "doc"], ["doctor"]],
  [
    ["completion", ""],
    ["bash", "zsh", "fish"],
  ],
  [["session", "list", "--named", "--a"], ["--active"]],
  [
    ["session", "send", "--delivery", "="],
    ["steer", "followUp"],
  ],
  [
    ["session", "send", "--provider=c"],
    ["--provider=claude", "--provider=codex"],
  ],
  [["session", "send", "--session-path", ""], [":files"]],
  [["session", "send", "--message", ""], []],
])("%j completes to %j", async (words, expected) => {
  const { stdout } = await machine().run(["completion", "bash", "--words", "--", ...words]);
  expect(stdout.match(/^[^\t\n]+/gm) ?? []).toEqual(expected);
});

test("POLYCODE_PROG_NAME names the command in scripts and help, unless a shell would run it", async () => {
  const { run } = machine({ env: { POLYCODE_PROG_NAME: "my-agent" } });
  expect((await run(["completion", "bash"])).stdout).toContain("complete -F _my_agent_complete my-agent\n");
  expect((await run(["session", "--help"])).stdout).toContain("Usage: my-agent session");
  expect(await run(["completion", "zsh"], { env: { POLYCODE_PROG_NAME: "a;b" } })).toMatchObject({
    code: 2,
    stdout: "",
  });
});
