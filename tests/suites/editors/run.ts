import { execFileSync } from "node:child_process";
import { pinnedTool } from "../../../infra/pinned-tools.mjs";
import { runIsolated } from "../../support/agent-clis.ts";

pinnedTool("acpx");
execFileSync("python3", ["-m", "venv", ".cache/acp-python"], { stdio: "inherit" });
execFileSync(".cache/acp-python/bin/python", ["-m", "pip", "install", "-q", "agent-client-protocol==1.2.0"], {
  stdio: "inherit",
});
process.exitCode = runIsolated([
  "vitest",
  "run",
  "--project",
  "editors",
  "--testTimeout=180000",
  ...process.argv.slice(2),
]);
