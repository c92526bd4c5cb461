// Installs the agents, and then runs the suite where they can reach nothing: in a network namespace
// with only loopback, and a process namespace that takes every straggler with it when it ends.
import { spawnSync } from "node:child_process";
import { installAgents } from "../../support/agent-clis.ts";

installAgents();
const namespaces = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"];
const script =
  'ip link set lo up && vitest run --project agents --maxWorkers=2 --testTimeout=180000 "$@"; exit';
const { status, error } = spawnSync(
  "unshare",
  [...namespaces, "bash", "-c", script, "bash", ...process.argv.slice(2)],
  {
    stdio: "inherit",
  },
);
if (error) throw error;
process.exitCode = status ?? 1;
