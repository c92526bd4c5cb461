import { execFileSync } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { expect } from "vitest";
import { AGENTS_BIN } from "../../support/agent-clis.ts";
import { agentSetups } from "../../support/agent-mock.ts";
import { commandsOf, scriptedAgentMock } from "../../support/agent-script.ts";
import { BIN, machine, processesOf, tempDir, writeFiles } from "../../support/machine.ts";

export const OTHER_AGENTS = ["claude", "codex", "kimi", "pi"];
export const PROVIDERS = [...OTHER_AGENTS, "polycode"];
const SYSTEM_TOOLS =
  "sh bash zsh fish tmux env cat cut ls mv rm sed grep awk touch sleep uname dirname mkdir git";

/** The pinned agents, `polycode` and a few system tools: no agent of this machine can be found. */
function builtPath() {
  const folder = tempDir();
  const lookUp = `for tool in ${SYSTEM_TOOLS}; do type -P $tool || exit; done`;
  const paths = execFileSync("bash", ["-c", lookUp], { encoding: "utf8" }).trim().split("\n");
  for (const path of paths) symlinkSync(path, join(folder, path.split("/").at(-1)));
  writeFileSync(join(folder, "polycode"), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, {
    mode: 0o755,
  });
  return `${AGENTS_BIN}:${folder}`;
}

/** A fresh machine with every agent pointed at one mock model. */
export async function world({ otherwise = undefined, files = {} } = {}) {
  expect(Object.keys(networkInterfaces()), "run this suite with `npm run test:agents`").toEqual(["lo"]);
  const model = await scriptedAgentMock(otherwise);

  // Codex will not set up its sandbox from a home inside the temporary folder.
  const temporary = tempDir();
  const user = machine({
    files,
    env: { PATH: builtPath(), TMPDIR: temporary, SHELL: "/bin/bash", LANG: "C.UTF-8" },
  });
  for (const { env, homeFiles } of Object.values(agentSetups(model.url, user.cwd))) {
    Object.assign(user.env, env);
    writeFiles(user.userHome, homeFiles);
  }
  // Kimi and Pi start several times faster with their compiled code kept.
  user.env.NODE_COMPILE_CACHE = join(AGENTS_BIN, "..", "compiled");
  // Each agent makes a folder name of this path in its own way.
  const elsewhere = join(user.userHome, `else.where_é${"-long".repeat(36)}`);
  mkdirSync(elsewhere);

  return {
    ...user,
    ...model,
    elsewhere,
    temporary,
    ...commandsOf(user),
    processes: () => processesOf(user),
  };
}
