import { randomUUID } from "node:crypto";
import { channel } from "node:diagnostics_channel";
import { Agent } from "../../shared/agent/agent.ts";
import type { Notify } from "../../shared/agent/events.ts";
import { DEFAULT_LIMITS } from "../../shared/files/limits.ts";
import { readTextBytes } from "../../shared/files/text.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { realClock } from "../../shared/models/clock.ts";
import type { Config } from "../config/config.ts";
import type { ExtensionHost } from "../extensions/extensions.ts";
import { loadExtensions } from "../extensions/load.ts";
import { createSafety, type Safety } from "../safety/safety.ts";
import { createToolbox } from "../tools/registry.ts";
import { frames } from "./frames.ts";
import { limitMemory } from "./limit-memory.ts";
import { openRecord } from "./record.ts";
import { Routing } from "./routing.ts";
import type { Session, SessionOptions } from "./session.ts";

const DEFAULT_MAX_STEPS = 50;
/** Enough to sit out any minute limit. */
const DEFAULT_MAX_WAIT_S = 90;

/** Joins config, route, safety, tools, extensions and history into one conversation. */
export async function openSession(options: SessionOptions): Promise<Session> {
  const { config, onEvent, approve, instructions, persist = true } = options;
  const { settings, flags } = config;
  const notify: Notify = (level, text) => onEvent({ type: "notice", level, text });

  const routing = await Routing.open(config, notify);
  const safety = await createSafety({ config, notify, approve, persist });
  const { guard, canRead } = safety;
  const redact = (text: string) => guard.redact(text);
  const { log, workspace, beginTurn, otherSessions } = openRecord(options, redact);

  const host = { readMention: mentionReader(config, workspace, safety), embed: routing.route.embed };
  const extensions = await loadExtensions({ config, host, notify }).catch((error) => {
    log.close();
    throw error;
  });
  const vision = () => routing.route.vision;
  const toolbox = createToolbox({ config, workspace, vision, redact, canRead, notify });

  const agent = new Agent(routing.route, {
    ...frames({ toolbox, extensions, instructions, redact }),
    guard,
    onEvent,
    otherSessions,
    past: log.past,
    store: (event) => log.append(event),
    expand: (prompt) => extensions.expand(prompt),
    modelsNamed: (name) => routing.modelsNamed(name),
    workspace,
    makePicture: (prompt, turn) => (routing.route.makePicture ?? cannotDraw)(prompt, turn),
    forceBuild: flags.forceBuild,
    maxSteps: settings.limits?.maxSteps ?? DEFAULT_MAX_STEPS,
    maxWaitMs: (settings.routing?.maxWait ?? DEFAULT_MAX_WAIT_S) * 1000,
    clock: realClock,
    memory: limitMemory(config.home),
  });

  const session: Session = {
    id: log.id,
    past: log.past,
    extensions,
    get route() {
      const { provider, id } = agent.model.info;
      return { provider, model: id, source: routing.route.source };
    },
    get config() {
      return routing.config;
    },
    get mode() {
      return safety.policy.mode;
    },
    set mode(mode) {
      safety.policy.mode = mode;
    },
    async run(prompt, turn) {
      beginTurn();
      onEvent({ type: "start", session_id: log.id });
      onEvent({ type: "route", ...session.route });
      const result = await agent.run(prompt, { ...turn, turnId: randomUUID() });
      // The moment at which the bundle's loader keeps what V8 has compiled.
      if (result.stop_reason === "done") channel("polycode:turn-ended").publish(undefined);
      return { ...result, session_id: log.id, persisted: log.isStored() };
    },
    redact,
    steer: (text) => agent.steer(text),
    compact: (signal) => agent.compact({ signal, turnId: randomUUID() }),
    async reroute(change) {
      await routing.change(change);
      agent.use(routing.route);
      onEvent({ type: "route", ...session.route });
    },
    async close() {
      log.close();
      await Promise.all([toolbox.close(), extensions.close(), routing.close()]);
    },
  };
  return session;
}

function mentionReader(
  { settings }: Config,
  workspace: Workspace,
  safety: Safety,
): ExtensionHost["readMention"] {
  return async (mention) => {
    const name = await workspace.resolve(mention);
    if (!safety.canRead(name)) throw new Error(`A rule forbids reading ${name}.`);
    const bytes = await readTextBytes(
      workspace,
      name,
      settings.limits?.maxFileBytes ?? DEFAULT_LIMITS.maxFileBytes,
    );
    return bytes && { name, text: new TextDecoder().decode(bytes) };
  };
}

function cannotDraw(): never {
  throw new Error(
    "This route cannot make pictures. Add an OpenAI key with `polycode login`, " +
      "or a proxy that has an image service with `polycode login --proxy <url>`.",
  );
}
