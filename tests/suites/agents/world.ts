import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { AGENTS_BIN } from "../../support/agent-clis.ts";
import { agentSetups } from "../../support/agent-mock.ts";
import { commandsOf, eventually, scriptedAgentMock } from "../../support/agent-script.ts";
import { BIN, machine, tempDir, writeFiles } from "../../support/machine.ts";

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
    /** The live processes of this user. */
    processes: () => readdirSync("/proc").filter((pid) => isIn(pid, user.userHome)),
  };
}

function isIn(pid, home) {
  try {
    return readFileSync(`/proc/${Number(pid)}/environ`, "utf8").includes(`HOME=${home}\0`);
  } catch {
    return false;
  }
}

/** A terminal in a tmux server of its own. */
export function terminal({ cwd, env }, command) {
  const socket = join(tempDir(), "tmux");
  const tmux = (...args) =>
    execFileSync("tmux", ["-S", socket, "-f", "/dev/null", ...args], { cwd, env, encoding: "utf8" });
  tmux("new-session", "-d", "-x", "140", "-y", "50", command);
  onTestFinished(() => void tmux("kill-server"));
  const screen = () => tmux("capture-pane", "-p", "-J", "-S", "-200");
  return {
    screen,
    type: (text) => tmux("send-keys", "-l", "--", text),
    press: (...keys) => tmux("send-keys", ...keys),
    shows: (text) => eventually(() => expect(screen()).toMatch(text)),
  };
}
