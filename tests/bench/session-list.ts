// Times `polycode session list` on 2,000 session files.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openSessionLog } from "../../cli/history/session-log.ts";
import { FILE_PROVIDERS, writeAgentSession } from "../support/agent-files.ts";
import { BIN } from "../support/machine.ts";
import { median } from "./report.ts";

const SESSIONS = 2000;
const RUNS = 3;
/** About 60 KB a session. */
const texts = Array.from({ length: 20 }, (_, index) => `message ${index} `.repeat(280));
/** Codex puts its whole system prompt in the first line. */
const meta = { base_instructions: { text: "instruction ".repeat(1800) } };

function writeOwnSession({ userHome, cwd }) {
  const log = openSessionLog({ home: join(userHome, ".polycode"), cwd, redact: (text) => text });
  log.append({ type: "prompt", text: texts[0], substrate: "chat" });
  log.append({ type: "message", text: texts[1], tool_calls: [], route: "local", model: "none" });
  log.close();
}

function medianMs({ userHome, cwd }, message) {
  const options = { cwd, env: { HOME: userHome }, encoding: "utf8", maxBuffer: 2 ** 26 } as const;
  const times = Array.from({ length: RUNS }, () => {
    const start = performance.now();
    const table = execFileSync(process.execPath, [BIN, "session", "list", "--message", message], options);
    if (table.trim().split("\n").length !== SESSIONS + 1)
      throw new Error("Sessions are missing from the list.");
    return performance.now() - start;
  });
  return Math.round(median(times));
}

console.log("| 2,000 sessions of | `--message none` ms | `first` ms | `last` ms |\n|---|---|---|---|");
for (const provider of [...FILE_PROVIDERS, "polycode"]) {
  const userHome = realpathSync(mkdtempSync(join(tmpdir(), "polycode-bench-")));
  const place = { userHome, cwd: join(userHome, "project") };
  try {
    mkdirSync(place.cwd);
    for (let index = 0; index < SESSIONS; index++)
      if (provider === "polycode") writeOwnSession(place);
      else writeAgentSession(provider, { ...place, texts, meta });
    console.log(
      `| ${provider} | ${["none", "first", "last"].map((which) => medianMs(place, which)).join(" | ")} |`,
    );
  } finally {
    rmSync(userHome, { recursive: true });
  }
}
