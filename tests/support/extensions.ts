import { onTestFinished } from "vitest";
import { loadExtensions } from "../../cli/extensions/load.ts";
import { diskWorkspace } from "../../cli/workspace/disk.ts";
import { estimateTokens, toolsTokens } from "../../shared/models/tokens.ts";
import { redact } from "../../shared/secrets.ts";
import { testConfig } from "./config.ts";

export function markdown(fields, body = "") {
  const lines = Object.entries(fields).map(([name, value]) => `${name}: ${value}\n`);
  return `---\n${lines.join("")}---\n\n${body}\n`;
}

export function offerTokens({ instructions, tools }) {
  return estimateTokens(instructions) + toolsTokens(tools);
}

/** Loads the extensions of a new machine. `arrange` may change its files first. */
export async function testExtensions({ host = {}, arrange = (_user) => {}, ...options } = {}) {
  const user = await testConfig(options);
  arrange(user);
  async function readMention(path) {
    const bytes = await diskWorkspace(user.cwd).read(path);
    return bytes && { name: path, text: new TextDecoder().decode(bytes) };
  }
  const lent = { readMention, redact, hasTool: () => true, ...host };
  const extensions = await loadExtensions({ ...user, host: lent });
  onTestFinished(() => extensions.close());

  /** Runs one of the tools on offer. */
  async function call(name, input, { budget = 8000, allows = undefined, ...context } = {}) {
    const tool = extensions.offer(budget, allows).tools.find((each) => each.name === name);
    if (!tool) throw new Error(`${name} is not on offer.`);
    return tool.prepare(input).run({ signal: new AbortController().signal, ...context });
  }
  const toolNames = (budget = 8000, allows?) =>
    extensions.offer(budget, allows).tools.map(({ name }) => name);
  return { ...user, ...extensions, host: lent, call, toolNames };
}
