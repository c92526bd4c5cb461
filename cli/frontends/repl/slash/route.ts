import { UsageError } from "../../../../shared/errors.ts";
import { EFFORTS } from "../../../../shared/models/model.ts";
import type { Config } from "../../../config/config.ts";
import type { RouteFlags } from "../../../config/flags.ts";
import {
  currentSelection,
  describeQuota,
  LOGIN_NAMES,
  logIn,
  offeredModels,
  readQuota,
} from "../../../providers/account.ts";
import { readPresets } from "../../../providers/presets.ts";
import { fromEntry } from "../../../providers/selection.ts";
import { routeOf } from "../words.ts";
import type { Action, CommandHost, ReplHost } from "./command.ts";

export const key: Action<ReplHost> = async (host, argument) => {
  const { session, view } = host;
  const name = LOGIN_NAMES.find((known) => known === argument.toLowerCase());
  const given = argument && !name ? [argument] : [];
  let cancelled = false;
  const ask = async (what: string) => {
    const answer = given.shift() ?? (await view.askSecret(`Paste ${what}`));
    cancelled = answer === undefined;
    return answer ?? "";
  };
  const saved = await logIn(session.config, ask, name).catch((error) => {
    if (!cancelled) throw error;
  });
  if (!saved) return;
  const { provider, key, report } = saved;
  view.say(report);

  await session.reroute({});
  const selection = await currentSelection(session.config);
  if (selection?.provider !== provider || (key && selection.key?.value !== key.value)) {
    const shadowed = selection?.provider === provider && key && session.config.env[key.variable];
    await session.reroute({ provider, apiKey: key?.value });
    view.say(
      `It is in use now, but ${shadowed ? key.variable : selection?.source} will come first again the next time.`,
      "warning",
    );
  }
  announce(host);
};

export const effort: Action = async ({ session, view }, argument) => {
  const levels = [...EFFORTS, "default"];
  const choices = levels.map((value) => ({ value, label: value }));
  const wanted =
    argument.toLowerCase() ||
    (await view.pick("How much the model reasons", choices, session.config.settings.effort ?? "default"));
  if (wanted === undefined) return;
  if (!levels.includes(wanted)) throw new UsageError(`The levels are ${levels.join(", ")}.`);
  await session.reroute({ effort: EFFORTS.find((level) => level === wanted) });
  view.say(`Effort: ${session.config.settings.effort ?? "the model's default"}.`);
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
  tally.noteQuota(left);
  view.say(left ? describeQuota(left) : "No proxy is in use, so there is no turn limit.");
};

async function flagsFor(name: string, config: Config): Promise<RouteFlags> {
  if (/\s/.test(name))
    throw new UsageError("Give one name: a model, a provider, provider:model or a preset.");
  if ((await readPresets(config, () => {})).has(name)) return { preset: name };
  const current = await currentSelection(config);
  const { provider, model } = current ? fromEntry(name, current, config) : { model: name };
  return provider ? { provider, model } : { model };
}

function announce(host: CommandHost): void {
  host.routeChanged();
  host.view.say(`Now using ${routeOf(host.session)}.`);
}
