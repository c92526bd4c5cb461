import { messageOf, UsageError } from "../../shared/errors.ts";
import { ModelError } from "../../shared/models/model.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { saveSetting } from "../config/json-file.ts";
import { describeQuota, saveKey, saveProxy } from "../providers/account.ts";
import { askLine, askMasked, type Terminal } from "./terminal-prompt.ts";

const MENU = `polycode needs a model. Choose one; you can change it later with polycode login.

  1  A small model on this machine: no key, one download, slower and less able
  2  Your own Groq, Anthropic or OpenAI key
  3  The address of a polycode proxy

`;

/** Each resolves to what was saved. */
const WAYS: Record<string, (config: Config, terminal: Terminal) => Promise<string>> = {
  async 1({ home }) {
    saveSetting(home, ["local", "fallback"], true);
    return "Using the local model whenever there is no key or proxy.";
  },
  async 2({ home }, terminal) {
    const { provider, file } = saveKey(home, await askMasked("Paste the key (it will not show): ", terminal));
    return `Saved your ${provider} key in ${file}.`;
  },
  async 3(config, terminal) {
    const address = await askLine("Address: ", terminal);
    const invite = await askLine("Invite code (Enter for none): ", terminal);
    const { url, quota } = await saveProxy(config, address, invite || undefined);
    return `Registered with ${url}. ${describeQuota(quota)}`;
  },
};

/** Asks how to reach a model until an answer has been saved. */
export async function chooseFirstRoute(config: Config, terminal: Terminal): Promise<void> {
  const say = (text: string) => terminal.stderr.write(`${harmless(text)}\n`);
  terminal.stderr.write(MENU);
  for (;;) {
    const choice = Number((await askLine("1, 2 or 3 [1]: ", terminal)) || 1);
    try {
      const saved = await WAYS[choice]?.(config, terminal);
      if (saved) return void say(saved);
      say("Type 1, 2 or 3, or press Ctrl-C to leave.");
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof ModelError)) throw error;
      say(messageOf(error));
    }
  }
}
