import type { Notify } from "../../shared/agent/events.ts";
import { UsageError } from "../../shared/errors.ts";
import type { Model } from "../../shared/models/model.ts";
import type { Config } from "../config/config.ts";
import { type RouteFlags, withRoute } from "../config/flags.ts";
import { loadConfig } from "../config/load.ts";
import { modelMeant } from "../providers/anthropic.ts";
import type { Route } from "../providers/choose-route.ts";
import { chooseRoute } from "../providers/choose-route.ts";
import type { Frontend, SessionRequest } from "./session.ts";

export class NoRoute extends UsageError {
  constructor() {
    super(
      [
        "There is no model to use yet. Choose one of three ways:",
        '  polycode --local "<prompt>"   a small model on this machine, with no key',
        "  polycode login                a key of your own: Groq, Anthropic, OpenAI and others",
        "  polycode login --proxy <url>  a polycode proxy that someone hosts",
      ].join("\n"),
    );
  }
}

/** A session's route, which the user can change, and those of sub-agents that name a model. */
export class Routing {
  readonly #named = new Map<string, Route>();

  private constructor(
    public route: Route,
    /** The whole session shares this one object, so that no part of it keeps settings from before a change. */
    readonly config: Config,
    private readonly notify: Notify,
  ) {}

  /** Reads the settings, asking about the project's trust and, on a first run, for a route. */
  static async open(request: SessionRequest, frontend: Frontend, tell: Notify): Promise<Routing> {
    const notify = withoutRepeats(tell);
    let config = await loadConfig({ ...request, notify, askTrust: frontend.askTrust });
    let route = await chooseRoute(config, notify);
    if (!route && frontend.askRoute) {
      await frontend.askRoute(config);
      config = await loadConfig({ ...request, notify });
      route = await chooseRoute(config, notify);
    }
    if (!route) throw new NoRoute();
    return new Routing(route, config, notify);
  }

  /** Reads settings and keys again. If no route comes of it, the old one stays. */
  async change(change?: RouteFlags): Promise<void> {
    const { env, cwd, mcpServers, flags: old } = this.config;
    // A model or an effort alone applies where the requests already go; anything else chooses afresh.
    const staysPut = !change || ["model", "effort"].includes(Object.keys(change).join());
    const flags = staysPut ? { ...old, ...change } : withRoute(old, change);
    const config = await loadConfig({ env, cwd, flags, mcpServers, notify: this.notify });
    const route = await this.#require(config);
    await this.close();
    this.route = route;
    Object.assign(this.config, config);
  }

  async modelsNamed(name: string): Promise<readonly [Model, ...Model[]]> {
    const { config } = this;
    const model = modelMeant(name, this.route.models[0].info);
    if (!model) return this.route.models;
    const route =
      this.#named.get(model) ?? (await this.#require({ ...config, flags: { ...config.flags, model } }));
    this.#named.set(model, route);
    return route.models;
  }

  async close(): Promise<void> {
    await Promise.all([this.route, ...this.#named.values()].map((route) => route.close()));
    this.#named.clear();
  }

  async #require(config: Config): Promise<Route> {
    const route = await chooseRoute(config, this.notify);
    if (!route) throw new NoRoute();
    return route;
  }
}

/** The files are read again at each change of route, and only what is new about them is worth saying. */
function withoutRepeats(notify: Notify): Notify {
  const said = new Set<string>();
  return (level, text) => {
    if (!said.has(text)) notify(level, text);
    said.add(text);
  };
}
