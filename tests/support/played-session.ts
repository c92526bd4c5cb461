import { onTestFinished } from "vitest";
import { openSession } from "../../cli/session/open.ts";
import { fakeGroq } from "./fake-groq.ts";
import { machine } from "./machine.ts";

/** A real session on free Groq's budget, whose model makes the calls that a test gives it. */
export async function playedSession({
  files = {},
  settings = {},
  flags = {},
  arrange = (_user) => {},
  ...frontend
} = {}) {
  const script = [];
  const groq = await fakeGroq([], { otherwise: () => script.shift() ?? "Done." });
  const homeFiles = { ".polycode/settings.json": JSON.stringify(settings) };
  const user = machine({ files, homeFiles, env: groq.env });
  arrange(user);
  const events = [];
  const ofType = (type) => events.filter((event) => event.type === type);

  async function open(more = {}) {
    const request = {
      cwd: user.cwd,
      env: user.env,
      flags: { allowAll: true, forceBuild: true, ...flags, ...more },
    };
    const session = await openSession(request, { onEvent: (event) => events.push(event), ...frontend });
    let closing: Promise<void>;
    const close = () => (closing ??= session.close());
    onTestFinished(close);
    const run = (prompt) => session.run(prompt, { signal: new AbortController().signal });

    /** One turn with a step for each call. Resolves to their results. */
    async function calls(...made) {
      const before = ofType("tool_result").length;
      script.push(...made.map((call) => ({ calls: [call] })));
      await run("go on");
      return ofType("tool_result")
        .slice(before)
        .map(({ text }) => text);
    }
    return { session, run, calls, close };
  }

  return {
    ...user,
    ...(await open()),
    open,
    script,
    groq,
    ofType,
    offered: () => groq.chats.at(-1).body.tools.map((tool) => tool.function.name),
    notices: () => ofType("notice").map(({ text }) => text),
    lastRequest: () => groq.chats.at(-1).body,
  };
}

export const patch = (...lines) => [
  "apply_patch",
  { patch: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") },
];

export const edit = (path, old_text, new_text) => ["edit_file", { path, old_text, new_text }];
