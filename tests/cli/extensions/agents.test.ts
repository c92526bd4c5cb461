import { expect, test } from "vitest";
import { markdown, testExtensions } from "../../support/extensions.ts";

const TOOLS = ["bash", "read_file", "write_file", "delegate", "mcp__2_db__query", "mcp__3_web__get"];

async function profileOf(fields, config?) {
  const { expand } = await testExtensions({
    files: {
      ".agents/agents/critic/agent.md": markdown(fields, "Be harsh."),
      ...(config && { ".agents/agents/critic/config.json": JSON.stringify(config) }),
    },
  });
  return (await expand("@critic look")).agent;
}

test.each([
  [{}, undefined, TOOLS],
  [{ tools: "run_shell, read_file" }, undefined, ["bash", "read_file"]],
  [{ tools: "Read, Bash, Unknown" }, undefined, ["bash", "read_file"]],
  [{ "allowed-tools": "read_file bash" }, undefined, ["bash", "read_file"]],
  [{ tools: "[]" }, undefined, []],
  [{ tools: "mcp__2_db__*" }, undefined, ["mcp__2_db__query"]],
  [{ disallowedTools: "Write, mcp__*" }, undefined, ["bash", "read_file", "delegate"]],
  [{}, { tools: ["run_shell"] }, ["bash"]],
  [
    {},
    { toolConfig: { enabledBuiltinTools: ["read_file"], disabledServers: ["db"] } },
    ["read_file", "mcp__3_web__get"],
  ],
])("the fields %j and the config %j allow %j", async (fields, config, allowed) => {
  expect(TOOLS.filter((await profileOf(fields, config)).allows)).toEqual(allowed);
});

test.each([
  [{ model: "small" }, { model: "large" }, "small"],
  [{ model: "inherit" }, undefined, undefined],
  [
    {},
    { modelConfig: { mcpToolsProviderId: "openai", mcpToolsGroqModel: "a", mcpToolsOpenaiModel: "b" } },
    "b",
  ],
])("the fields %j and the config %j choose the model %j", async (fields, config, model) => {
  expect((await profileOf(fields, config)).model).toBe(model);
});

test("the model can delegate to an agent, and is given the names when it gets one wrong", async () => {
  const { call, toolNames } = await testExtensions({
    files: { ".agents/agents/critic.md": markdown({ description: "Reviews code" }, "Be harsh.") },
  });
  const delegate = async ({ systemPrompt }, task) => `${systemPrompt} ${task}`;
  expect(await call("delegate", { agent: "critic", task: "Look." }, { delegate })).toEqual({
    text: "Be harsh. Look.",
  });
  expect((await call("delegate", { agent: "review", task: "Look." })).text).toContain("critic: Reviews code");
  expect(toolNames(8000, (name) => name !== "delegate")).toEqual([]);
});
