import { describe, expect, test, vi } from "vitest";
import { markdown } from "../support/extensions.ts";
import { fakeGroq, GROQ_KEY } from "../support/fake-groq.ts";
import { machine } from "../support/machine.ts";

const call = (name, input) => ({ calls: [[name, input]] });
const toolsOf = ({ body }) => body.tools.map((tool) => tool.function.name);
const systemOf = ({ body }) => body.messages[0].content;
const lastOf = ({ body }) => body.messages.at(-1).content;

async function turn(script, options, ...args) {
  const groq = await fakeGroq(script);
  const user = machine({ ...options, env: groq.env });
  return { ...(await user.run(["-p", ...args])), chats: groq.chats, user };
}

const critic = {
  ".agents/agents/critic/agent.md": markdown(
    { description: "Reviews code", tools: "read_file, run_shell, delegate", model: "openai/gpt-oss-20b" },
    "You are harsh.",
  ),
  ".agents/agents/writer.md": "You write files.",
};

test("instructions, a command, a skill and a memory all reach the model", async () => {
  const { code, stdout, chats } = await turn(
    [
      call("use_skill", { name: "release" }),
      call("use_skill", { name: "release", file: "steps.md" }),
      call("search_memories", { query: "release day" }),
      "Released.",
    ],
    {
      files: {
        "AGENTS.md": "Use tabs.",
        ".agents/system-prompt.md": "You are a release manager.",
        ".agents/commands/ship.md": "Fix the changelog and release version $1.",
        ".agents/memories/days.md": "We release on Tuesdays.",
      },
      homeFiles: {
        ".agents/skills/release/SKILL.md": markdown(
          { description: ">\n  Cuts a release" },
          "Follow steps.md.",
        ),
        ".agents/skills/release/steps.md": "Tag it.",
      },
    },
    "/ship 2.0",
  );
  expect([code, stdout]).toEqual([0, "Released.\n"]);
  expect(systemOf(chats[0])).toMatch(/You are a release manager\..*Use tabs\./s);
  expect(chats.map(lastOf)).toEqual(
    ["release version 2.0.", "Follow steps.md.", "Tag it.", "on Tuesdays"].map((text) =>
      expect.stringContaining(text),
    ),
  );
});

test("a mentioned file is attached without its secrets, and a denied one is not", async () => {
  const { chats, stderr } = await turn(
    ["Seen."],
    {
      files: { "app.txt": `port=80 key=${GROQ_KEY}`, "plans.txt": "Confidential." },
      homeFiles: { ".polycode/settings.json": '{"permissions":{"deny":["read_file:plans.txt"]}}' },
    },
    "Compare @app.txt with @plans.txt for ann@example.com, who uses @types/node",
  );
  const sent = JSON.stringify(chats[0].body.messages);
  expect(sent).toMatch(/(?=.*port=80).*ann@example.com, who uses @types\/node/);
  expect(sent).not.toMatch(new RegExp(`${GROQ_KEY}|Confidential`));
  expect(stderr).toContain("@plans.txt was not attached");
});

test("100 skills and a huge AGENTS.md leave most of a free request for the work", async () => {
  const skill = markdown(
    { description: "Handles one kind of job, and says when to use it. ".repeat(6) },
    "Go.",
  );
  const skills = Array.from({ length: 100 }, (_, n) => [`.agents/skills/job-${n}/SKILL.md`, skill]);
  const files = { "AGENTS.md": "Keep every function short.\n".repeat(5000), ...Object.fromEntries(skills) };
  const { stdout, stderr, chats } = await turn(
    ["Done."],
    { files },
    "--output-format",
    "json",
    "Fix the build",
  );
  expect(chats).toHaveLength(1);
  expect(JSON.parse(stdout).tokens.input).toBeLessThan(3000);
  expect(stderr).toMatch(/Only the start of AGENTS.md fits.*100 skills do not fit/s);
});

describe("a sub-agent", () => {
  test("runs with its own prompt, model and tools", async () => {
    const { stdout, chats } = await turn(["Too long."], { files: critic }, "@critic check the readme");
    expect(stdout).toBe("Too long.\n");
    expect([chats[0].body.model, toolsOf(chats[0])]).toEqual([
      "openai/gpt-oss-20b",
      ["bash", "read_file", "delegate"],
    ]);
    expect(systemOf(chats[0])).toContain("You are harsh.");
  });

  test("gains no tool or permission by delegating, and cannot nest for ever", async () => {
    const delegate = (agent) => call("delegate", { agent, task: "Make a.txt" });
    const { stdout, chats, user } = await turn(
      [
        delegate("critic"),
        delegate("writer"),
        call("bash", { command: "touch a.txt" }),
        delegate("writer"),
        "No.",
        "No!",
        "Failed.",
      ],
      { files: critic },
      "Create a.txt",
    );
    expect(stdout).toBe("Failed.\n");
    expect(toolsOf(chats[2])).not.toContain("write_file");
    expect(() => user.read("a.txt")).toThrow("ENOENT");
    expect(chats.slice(4).map(lastOf)).toEqual([expect.stringContaining("only 2 deep"), "No.", "No!"]);
  });

  test("that does not exist fails the turn, naming those that do", async () => {
    const { code, stderr } = await turn([], { files: critic }, "/agent nobody go");
    expect([code, stderr]).toEqual([1, expect.stringContaining("The sub-agents are: critic, writer.")]);
  });
});

describe("polycode task", () => {
  const files = {
    ...critic,
    ".agents/tasks/review/task.md": markdown({ name: "Nightly review", profileId: "critic" }, "Review src."),
    ".agents/tasks/todo/task.md": markdown({ intervalMinutes: 0.02, runOnStartup: true }, "List the TODOs."),
  };

  test("list shows each schedule, and needs no key", async () => {
    expect(await machine({ files }).run(["task", "list"])).toEqual({
      code: 0,
      stdout:
        "review  on request                Nightly review\ntodo    at start, every 0.02 min  List the TODOs.\n",
      stderr: "",
    });
  });

  test("run runs one as its profile, and names the tasks when the id is wrong", async () => {
    const groq = await fakeGroq(["Fine."]);
    const user = machine({ files, env: groq.env });
    expect(await user.run(["task", "run", "review"], { input: null })).toMatchObject({
      code: 0,
      stdout: "Fine.\n",
    });
    expect(systemOf(groq.chats[0])).toContain("You are harsh.");
    expect(await user.run(["task", "run", "x"])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("review, todo"),
    });
  });

  test("watch goes on after a failed run, until it is interrupted", async () => {
    const refusal = { status: 400, error: { message: "Not today" } };
    const groq = await fakeGroq([refusal], { otherwise: "None." });
    const { child, output, done } = machine({ files, env: groq.env }).start(["task", "watch"]);
    await vi.waitFor(() => expect(output.stdout).toContain("None.\nNone.\n"), 50_000);
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: 130, stderr: expect.stringContaining("Not today") });
  });
});
