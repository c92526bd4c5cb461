import { messageOf, UsageError } from "../../shared/errors.ts";
import { ModelError } from "../../shared/models/model.ts";
import { harmless } from "../../shared/terminal-text.ts";
import type { Config } from "../config/config.ts";
import { saveSetting } from "../config/json-file.ts";
import type { TrustRequest } from "../config/trust.ts";
import { describeQuota, logIn, saveProxy } from "../providers/account.ts";
import type { ApprovalAnswer, ApprovalRequest, Approver } from "../safety/approval.ts";
import type { Frontend } from "../session/session.ts";
import { askLine, askMasked, askYesNo, Cancelled, type Terminal } from "./terminal.ts";

/** What a session may need to know before it can open, asked a line at a time. */
export function openingQuestions(terminal: Terminal): Pick<Frontend, "askTrust" | "askRoute"> {
  return {
    askTrust: (request) => askToTrust(request, terminal),
    askRoute: (config) => chooseFirstRoute(config, terminal),
  };
}

function askToTrust({ folder, wants, changed }: TrustRequest, terminal: Terminal): Promise<boolean> {
  const lead = changed ? `${folder} has changed since you trusted it. It wants to:` : `${folder} wants to:`;
  terminal.stderr.write(harmless(`${lead}\n${wants.map((want) => `  - ${want}\n`).join("")}`));
  return askYesNo("Trust this folder?", terminal);
}

const MENU = `polycode needs a model. Choose one; you can change it later with polycode login.

  1  A small model on this machine: no key, one download, slower and less able
  2  A key of your own: Groq, Anthropic, OpenAI, OpenRouter, Gemini and others
  3  The address of a polycode proxy

`;

/** Each resolves to what was saved. */
const WAYS: Record<string, (config: Config, terminal: Terminal) => Promise<string>> = {
  async 1({ configHome }) {
    saveSetting(configHome, ["local", "fallback"], true);
    return "Using the local model whenever there is no key or proxy.";
  },
  async 2(config, terminal) {
    return (await logIn(config, (what) => askMasked(`Paste ${what} (it will not show): `, terminal))).report;
  },
  async 3(config, terminal) {
    const address = await askLine("Address: ", terminal);
    const invite = await askLine("Invite code (Enter for none): ", terminal);
    const { url, quota } = await saveProxy(config, address, invite || undefined);
    return `Registered with ${url}. ${describeQuota(quota)}`;
  },
};

/** Asks how to reach a model until an answer has been saved. */
async function chooseFirstRoute(config: Config, terminal: Terminal): Promise<void> {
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

/** Asks on the terminal. Ctrl-C at the question stops the whole turn, through `interrupt`. */
export function terminalApprover(terminal: Terminal, interrupt: () => void): Approver {
  return async (request, signal) => {
    const { tool, subject, reason, diff, alwaysRules, offersEdits } = request;
    terminal.stderr.write(
      harmless(`\n${[`${tool}: ${subject}`, diff?.trimEnd(), reason].filter(Boolean).join("\n")}\n`),
    );
    const always = alwaysRules.length ? `, [a]lways (${harmless(alwaysRules.join(", "))})` : "";
    const edits = offersEdits ? ", all [e]dits in this session" : "";
    const typed = await askLine(
      `Allow? [y]es${edits}${always}, [n]o or say why not: `,
      terminal,
      // The later lines of a paste must not answer questions that have not been seen.
      { signal, dropsRest: true },
    ).catch((error) => {
      if (error instanceof Cancelled) interrupt();
      throw error;
    });
    return answerOf(typed, request);
  };
}

/** A line that is not one of the answers is the reason for a no. */
export function answerOf(typed: string, { alwaysRules, offersEdits }: ApprovalRequest): ApprovalAnswer {
  if (/^y(es)?$/i.test(typed)) return { answer: "once" };
  if (/^e(dits)?$/i.test(typed) && offersEdits) return { answer: "edits" };
  if (/^a(lways)?$/i.test(typed)) return { answer: alwaysRules.length > 0 ? "always" : "once" };
  return /^(no?)?$/i.test(typed) ? { answer: "no" } : { answer: "no", reason: typed };
}
