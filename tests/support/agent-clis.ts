// Installs other agents' real CLIs, at pinned versions, into the ignored .cache/ folder. Linux only.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { PACKAGES } from "../../cli/other-agents/agent-process.ts";
import { readText } from "../../cli/system/files.ts";

const ROOT = fileURLToPath(new URL("../../.cache/agents", import.meta.url));

/** Holds `claude`, `codex`, `kimi`, `pi` and the newer `node` that the last two need. */
export const AGENTS_BIN = join(ROOT, "bin");

// No install script is run, so Claude Code and Node come from their platform packages.
export const PINNED = {
  claude: {
    name: `@anthropic-ai/claude-code-linux-${process.arch}`,
    version: PACKAGES.claude.tested,
    bin: "claude",
  },
  codex: { name: PACKAGES.codex.name, version: PACKAGES.codex.tested },
  kimi: { name: PACKAGES.kimi.name, version: PACKAGES.kimi.tested },
  pi: { name: PACKAGES.pi.name, version: PACKAGES.pi.tested },
  node: { name: `node-linux-${process.arch}`, version: "24.24.0", bin: "bin/node" },
};

/** Does nothing when these versions are already there. */
export function installAgents() {
  const dependencies = Object.fromEntries(Object.values(PINNED).map(({ name, version }) => [name, version]));
  const manifest = JSON.stringify({ private: true, dependencies });
  const stamp = join(ROOT, "installed.json");
  if (readText(stamp) === manifest) return;

  rmSync(AGENTS_BIN, { recursive: true, force: true });
  mkdirSync(AGENTS_BIN, { recursive: true });
  writeFileSync(join(ROOT, "package.json"), manifest);
  execFileSync("npm", ["install", "--prefix", ROOT, "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: "inherit",
  });
  for (const [command, pinned] of Object.entries(PINNED)) {
    const target = "bin" in pinned ? join(pinned.name, pinned.bin) : join(".bin", command);
    symlinkSync(join("..", "node_modules", target), join(AGENTS_BIN, command));
  }
  writeFileSync(stamp, manifest);
}

/**
 * Runs a command where agents can reach nothing: in a network namespace with only loopback, and a
 * process namespace that takes every straggler with it when it ends. Returns its exit code.
 */
export function runIsolated(command: string[]) {
  const namespaces = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"];
  const script = 'ip link set lo up && "$@"; exit';
  const { status, error } = spawnSync("unshare", [...namespaces, "bash", "-c", script, "bash", ...command], {
    stdio: "inherit",
  });
  if (error) throw error;
  return status ?? 1;
}
