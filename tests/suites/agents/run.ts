import { installAgents, runIsolated } from "../../support/agent-clis.ts";

installAgents();
const vitest = "vitest run --project agents --maxWorkers=2 --testTimeout=180000".split(" ");
process.exitCode = runIsolated([...vitest, ...process.argv.slice(2)]);
