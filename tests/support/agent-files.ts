// Session files as each agent writes them, cut down to the fields that polycode reads.
import { randomUUID } from "node:crypto";
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { sha256 } from "../../cli/system/sha256.ts";

const blocks = (text) => [{ type: "text", text }];

const LAYOUTS = {
  claude: ({ id, cwd }) => ({
    path: `.claude/projects/${cwd.replace(/[^a-zA-Z0-9]/g, "-")}/${id}.jsonl`,
    header: { type: "queue-operation", sessionId: id },
    record: (role, text) => ({ type: role, sessionId: id, cwd, message: { role, content: blocks(text) } }),
  }),
  codex: ({ id, cwd, meta }) => ({
    path: `.codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-${id}.jsonl`,
    header: { type: "session_meta", payload: { id, cwd, ...meta } },
    record(role, text) {
      const item = { type: role === "user" ? "UserMessage" : "AgentMessage", content: blocks(text) };
      return { type: "event_msg", payload: { type: "item_completed", item } };
    },
  }),
  kimi: ({ id, cwd }) => ({
    path: `.kimi-code/sessions/wd_project_${sha256(cwd).slice(0, 12)}/${id}/agents/main/wire.jsonl`,
    header: { type: "metadata" },
    record: (role, text) =>
      role === "user"
        ? { type: "turn.prompt", input: blocks(text) }
        : {
            type: "context.append_loop_event",
            event: { type: "content.part", part: { type: "text", text } },
          },
  }),
  pi: ({ id, cwd }) => ({
    path: `.pi/agent/sessions/--${cwd.slice(1).replaceAll("/", "-")}--/2026-01-02_${id}.jsonl`,
    header: { type: "session", version: 3, id, cwd },
    record: (role, text, index) => ({
      type: "message",
      id: `m${index}`,
      parentId: index ? `m${index - 1}` : null,
      message: { role, content: blocks(text) },
    }),
  }),
};

export const FILE_PROVIDERS = Object.keys(LAYOUTS);

/** Writes a session whose `texts` are by user and assistant in turn. `time` is in seconds; `meta` is Codex's. */
export function writeAgentSession(provider, options) {
  const { userHome, cwd, texts = ["question", "answer"], id = randomUUID(), time, meta } = options;
  const { path: relative, header, record } = LAYOUTS[provider]({ id, cwd, meta });
  const path = join(userHome, relative);
  const records = texts.map((text, index) => record(index % 2 ? "assistant" : "user", text, index));
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, [header, ...records].map((line) => `${JSON.stringify(line)}\n`).join(""));
  if (provider === "kimi") writeFileSync(join(path, "../../../state.json"), JSON.stringify({ id, cwd }));
  if (time) utimesSync(path, time, time);
  return { id, path };
}
