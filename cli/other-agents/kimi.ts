import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { UsageError } from "../../shared/errors.ts";
import { type JsonObject, stringAt } from "../../shared/json.ts";
import { readText } from "../system/files.ts";
import { sha256 } from "../system/sha256.ts";
import { option, requireProgram, runAgent } from "./agent-process.ts";
import type { Choices, Driver, Place, SessionMessage, Store, Turn } from "./driver.ts";
import { entries, fileStore } from "./file-store.ts";
import { parseRecord, textOf } from "./records.ts";

/** Kimi takes a message only as an argument, and Linux admits 128 KiB in one. */
const MAX_MESSAGE_BYTES = 120_000;
const LOOK_EVERY_MS = 500;
/** Without `base_prompt`, an agent file replaces Kimi's own system prompt. */
const AGENT_FILE_START = `---\nname: polycode\ndescription: Kimi with added instructions\n---\n\${base_prompt}\n\n`;

const flags = ({ session, model }: Choices) => [
  ...option("--session", session?.id),
  ...option("--model", model),
];

async function prompt(turn: Turn, moreFlags: string[] = []): Promise<string> {
  if (Buffer.byteLength(turn.message) > MAX_MESSAGE_BYTES)
    throw new UsageError(
      `kimi takes at most ${MAX_MESSAGE_BYTES} bytes. Name a file for it to read instead.`,
    );
  let answer = "";
  const args = [...flags(turn), ...moreFlags, "--output-format", "stream-json", `--prompt=${turn.message}`];
  const stopLooking = turn.session ? undefined : lookForSession(turn);
  let id: string | undefined;
  await runAgent("kimi", args, turn, ({ role, content, session_id }) => {
    if (role === "assistant") answer = textOf(content);
    if (typeof session_id === "string") id = session_id;
  }).finally(stopLooking);
  if (id) turn.onSession(id);
  return answer;
}

/** Kimi names a new session only when its turn has succeeded. Until then, it is known by its first message. */
function lookForSession(turn: Turn): () => void {
  const store = kimiStore(turn);
  const earlier = new Set(store.list(turn.cwd).map(({ id }) => id));
  let found = false;
  function look(): void {
    if (found) return;
    const [only, another] = store
      .list(turn.cwd)
      .filter((session) => !earlier.has(session.id) && store.firstMessage(session)?.text === turn.message);
    if (!only || another) return;
    found = true;
    turn.onSession(only.id);
  }
  const timer = setInterval(look, LOOK_EVERY_MS);
  return () => {
    clearInterval(timer);
    look();
  };
}

async function run(turn: Turn): Promise<string> {
  if (!turn.instructions) return prompt(turn);
  const folder = mkdtempSync(join(tmpdir(), "polycode-"));
  try {
    const agentFile = join(folder, "polycode.md");
    writeFileSync(agentFile, AGENT_FILE_START + turn.instructions);
    return await prompt(turn, ["--agent-file", agentFile]);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export const kimi: Driver = {
  // With `--prompt`, Kimi approves every tool call and refuses the flags that would change that.
  capabilities: { steer: false, followUp: "queued", permissionModes: ["auto"], instructionsOnResume: false },
  store: kimiStore,
  run,
  attach: (choices, { env }) => [
    requireProgram("kimi", env),
    ...flags(choices),
    ...(choices.permissionMode ? ["--auto"] : []),
  ],
  async fork({ id }, launch) {
    const output = await runAgent("kimi", ["fork", id], launch);
    const forkId = /Forked to (\S+)/.exec(output)?.[1];
    if (!forkId) throw new Error(`kimi did not name the fork: ${output}`);
    return forkId;
  },
};

/** Within a session's folder. */
const CONVERSATION = join("agents", "main", "wire.jsonl");

function kimiStore({ env, userHome }: Place): Store {
  const root = join(env.KIMI_CODE_HOME || join(userHome, ".kimi-code"), "sessions");
  const store = fileStore({
    agent: "kimi",
    paths(cwd) {
      const posixCwd = process.platform === "win32" ? cwd?.replaceAll("\\", "/") : cwd;
      const ending = posixCwd ? sha256(posixCwd).slice(0, 12) : "";
      return entries(root, (name) => name.startsWith("wd_") && name.endsWith(ending))
        .flatMap((project) => entries(project))
        .map((session) => join(session, CONVERSATION));
    },
    identify(path) {
      const state = parseRecord(readText(join(path, "..", "..", "..", "state.json")) ?? "");
      return { id: stringAt(state, "id"), cwd: stringAt(state, "cwd") };
    },
    message,
  });
  return {
    ...store,
    at(path) {
      if (path.endsWith(CONVERSATION)) return store.at(path);
      return store.at(join(path, basename(path) === "state.json" ? ".." : ".", CONVERSATION));
    },
  };
}

function message({ type, input, event }: JsonObject): SessionMessage | undefined {
  if (type === "turn.prompt") return { role: "user", text: textOf(input) };
  if (type !== "context.append_loop_event" || stringAt(event, "part", "type") !== "text") return undefined;
  return { role: "assistant", text: stringAt(event, "part", "text") ?? "" };
}
