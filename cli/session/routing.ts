import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import type { Model } from "../../shared/models/model.ts";
import type { Config } from "../config/config.ts";
import type { Flags } from "../config/flags.ts";
import { loadConfig } from "../config/load.ts";
import { chooseRoute } from "../providers/choose-route.ts";
import type { Route } from "../providers/route.ts";
import type { RouteFlags } from "./session.ts";

export class NoRoute extends UsageError {
  constructor() {
    super(
      [
        "There is no model to use yet. Choose one of three ways:",
        '  polycode --local "<prompt>"   a small model on this machine, with no key',
        "  polycode login                your own Groq, Anthropic or OpenAI key",
        "  polycode login --proxy <url>  a polycode proxy that someone hosts",
      ].join("\n"),
    );
  }
}

async function requireRoute(config: Config, notify: Notify): Promise<Route> {
  const route = await chooseRoute(config, notify);
  if (!route) throw new NoRoute();
  return route;
}

/** A session's route, which the user can change, and those of sub-agents that name a model. */
export class Routing {
  readonly #named = new Map<string, Route>();

  private constructor(
    public route: Route,
    public config: Config,
    private readonly notify: Notify,
  ) {}

  static async open(config: Config, notify: Notify): Promise<Routing> {
    return new Routing(await requireRoute(config, notify), config, notify);
  }

  /** Reads settings and keys again. If no route comes of it, the old one stays. */
  async change(change?: RouteFlags): Promise<void> {
    const { env, cwd, flags: old } = this.config;
    const { provider, model, preset, local, baseUrl, apiKey, ...others } = old;
    // A model alone is looked for where the requests already go; anything else chooses afresh.
    const staysPut = !change || Object.keys(change).join() === "model";
    const flags: Flags = { ...(staysPut ? old : others), ...change };
    const config = await loadConfig({ env, cwd, flags, notify() {} });
    const route = await requireRoute(config, this.notify);
    await this.close();
    this.route = route;
    this.config = config;
  }

  async modelsNamed(model: string): Promise<readonly [Model, ...Model[]]> {
    const { config, notify } = this;
    const route =
      this.#named.get(model) ??
      (await requireRoute({ ...config, flags: { ...config.flags, model } }, notify));
    this.#named.set(model, route);
    return route.models;
  }

  async close(): Promise<void> {
    await Promise.all([this.route, ...this.#named.values()].map((route) => route.close()));
    this.#named.clear();
  }
}
