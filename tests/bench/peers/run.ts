import { fileURLToPath } from "node:url";
import { installAgents, runIsolated } from "../../support/agent-clis.ts";

installAgents();
process.exitCode = runIsolated([
  "tsx",
  fileURLToPath(new URL("measure.ts", import.meta.url)),
  ...process.argv.slice(2),
]);
