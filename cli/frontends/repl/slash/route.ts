import { UsageError } from "../../../../shared/errors.ts";
import type { Config } from "../../../config/config.ts";
import type { RouteFlags } from "../../../config/flags.ts";
import { readSecrets } from "../../../config/secrets-file.ts";
import {
  currentSelection,
  describeQuota,
  offeredModels,
  readQuota,
  saveKey,
} from "../../../providers/account.ts";
import { readPresets } from "../../../providers/presets.ts";
import { fromEntry } from "../../../providers/selection.ts";
import { routeOf } from "../words.ts";
import type { Action, CommandHost } from "./command.ts";

export const key: Action = async (host, argument) => {
  const { session, view } = host;
  const pasted = argument || (await view.askSecret("Paste a Groq, Anthropic or OpenAI key"));
  if (pasted === undefined) return;
  const { configHome, env } = session.config;
  const { provider, variable, file } = saveKey(configHome, pasted);
  view.say(`Saved your ${provider} key in ${file}.`);

  const saved = readSecrets(configHome).get(variable);
  await session.reroute({});
  const selection = await currentSelection(session.config);
  if (selection?.provider !== provider || selection.key?.value !== saved) {
    const winner = selection?.provider === provider && env[variable] ? variable : selection?.source;
    await session.reroute({ provider, apiKey: saved });
    view.say(`It is in use now, but ${winner} will come first again the next time.`, "warning");
  }
  announce(host);
};

export const model: Action = async (host, argument, signal) => {
  const { session, view } = host;
  if (argument) await session.reroute(await flagsFor(argument, session.config));
  else {
    const models = await offeredModels(session.config, signal);
    if (models.length === 0) return view.say(`${routeOf(session)}\nTo change it: /model <name>`);
    const choices = models.map((value) => ({ value, label: value }));
    const picked = await view.pick(`Models of ${session.route.provider}`, choices, session.route.model);
    if (picked === undefined) return;
    await session.reroute({ model: picked });
  }
  announce(host);
};

export const quota: Action = async ({ session, view, tally }, _argument, signal) => {
  const left = await readQuota(session.config, signal);
  tally.turnsLeft = left?.remaining;
  view.say(left ? describeQuota(left) : "No proxy is in use, so there is no turn limit.");
};

async function flagsFor(name: string, config: Config): Promise<RouteFlags> {
  if (/\s/.test(name))
    throw new UsageError("Give one name: a model, a provider, provider:model or a preset.");
  if ((await readPresets(config, () => {})).has(name)) return { preset: name };
  const current = await currentSelection(config);
  const { provider, model } = current ? fromEntry(name, current) : { model: name };
  return provider ? { provider, model } : { model };
}

function announce(host: CommandHost): void {
  host.routeChanged();
  host.view.say(`Now using ${routeOf(host.session)}.`);
}
