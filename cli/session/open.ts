import { randomUUID } from "node:crypto";
import { Agent } from "../../shared/agent/agent.ts";
import type { AgentEvent, Notify } from "../../shared/agent/events.ts";
import { ownCall } from "../../shared/agent/pipeline.ts";
import { decode } from "../../shared/files/text.ts";
import type { Workspace } from "../../shared/files/workspace.ts";
import { realClock } from "../../shared/models/clock.ts";
import { loadExtensions } from "../extensions/load.ts";
import { limitMemory } from "../providers/model-memory.ts";
import { createSafety, type Safety } from "../safety/safety.ts";
import { createToolbox } from "../tools/registry.ts";
import { diskWorkspace } from "../workspace/disk.ts";
import { sessionBrief } from "./brief.ts";
import { checkingEdits } from "./checked-edits.ts";
import { frames } from "./frames.ts";
import { mentionedFiles } from "./mentioned-files.ts";
import { imagesNamedIn, withNamedImages } from "./prompt-images.ts";
import { openRecord } from "./record.ts";
import { Routing } from "./routing.ts";
import type { Frontend, Session, SessionRequest } from "./session.ts";

/** The one way to a conversation, for every frontend. It joins config, route, safety, tools, extensions and history. */
export async function openSession(request: SessionRequest, frontend: Frontend): Promise<Session> {
  const { instructions, forceBuild, persist = true } = request.flags;
  const { approve, files } = frontend;
  const warnings = new Set<string>();
  const onEvent = (event: AgentEvent) => {
    if (event.type === "notice" && event.level === "warning") warnings.add(event.text);
    frontend.onEvent(event);
  };
  const notify: Notify = (level, text) => onEvent({ type: "notice", level, text });

  const routing = await Routing.open(request, frontend, notify);
  const { config } = routing;
  const safety = await createSafety({ config, notify, approve, persist });
  const { canRead } = safety;
  const redact = (text: string) => safety.guard.redact(text);
  const disk = diskWorkspace(config.cwd);
  const { log, guard, workspace, witnessed, endTurn, otherSessions } = await openRecord(
    { config, safety, notify, disk: files ? learningSecrets(files(disk), safety) : disk },
    request,
  );
  const checks = checkingEdits(guard, { config, workspace, safety, notify });

  const vision = () => routing.route.vision;
  const toolbox = createToolbox({
    config,
    workspace,
    vision,
    redact,
    canRead,
    notify,
    reviewResult: safety.guard.reviewResult,
  });
  const host = {
    ...mentionedFiles(config, workspace, safety),
    hasTool: toolbox.knows,
    get embed() {
      return routing.route.embed;
    },
  };
  const extensions = await loadExtensions({ config, host, notify }).catch((error) => {
    log.close();
    throw error;
  });

  const isPlanning = () => safety.policy.mode === "plan";
  const agent = new Agent(routing.route, {
    ...frames({
      toolbox,
      extensions,
      instructions,
      brief: sessionBrief(config, log.past, safety.isDenied),
      redact,
      isPlanning,
      ask: frontend.ask,
    }),
    guard: checks.guard,
    onEvent,
    otherSessions,
    jobNews: (hasWritten, signal) => toolbox.jobs.news(hasWritten, signal),
    past: log.past,
    store: (event) => log.append(event),
    expand: (prompt, findRoom) => extensions.expand(prompt, findRoom),
    modelsNamed: (name) => routing.modelsNamed(name),
    workspace,
    makePicture: (prompt, turn) => (routing.route.makePicture ?? cannotDraw)(prompt, turn),
    forceBuild,
    get maxSteps() {
      return config.settings.limits.maxSteps;
    },
    get maxWaitMs() {
      return config.settings.routing.maxWait * 1000;
    },
    clock: realClock,
    memory: limitMemory(config.cacheHome),
  });

  const session: Session = {
    id: log.id,
    past: log.past,
    persists: persist,
    config,
    extensions,
    get route() {
      const { provider, id } = agent.model.info;
      return { provider, model: id, source: routing.route.source };
    },
    get mode() {
      return safety.policy.mode;
    },
    set mode(mode) {
      safety.policy.mode = mode;
    },
    jobs: toolbox.jobs,
    get plan() {
      return agent.plan;
    },
    get proposedPlan() {
      return isPlanning() ? agent.proposedPlan : undefined;
    },
    acceptPlan(mode) {
      const plan = session.proposedPlan;
      session.mode = mode;
      if (plan) agent.pin(plan);
    },
    async run(prompt, turn) {
      toolbox.jobs.forgetEnded();
      onEvent({ type: "start", session_id: log.id });
      onEvent({ type: "route", ...session.route });
      if (witnessed) for (const model of routing.route.models) model.witness?.(witnessed);
      if (turn.attachments?.length) safety.learnAllSecrets();
      // An editor attaches a buffer as it is now, and names a part of one as `.env#L1-5`.
      for (const { name, text } of turn.attachments ?? [])
        safety.learnText(name.replace(/#[^/]*$/, ""), text);
      const sees = Boolean(agent.model.info.vision || vision());
      const given = withNamedImages(prompt, turn, { config, canRead, sees, notify });
      const wasSandboxed = safety.watchSandbox();
      const result = await agent.run(prompt, { ...turn, ...given, turnId: randomUUID() }).finally(endTurn);
      const warned = [...warnings].map(redact);
      warnings.clear();
      return {
        ...result,
        session_id: log.id,
        persisted: log.isStored(),
        sandboxed: wasSandboxed(),
        warnings: warned,
      };
    },
    redact,
    learnAllSecrets: safety.learnAllSecrets,
    canRead,
    effectsOf(name, input) {
      const tool = toolbox.tools.find((each) => each.name === name);
      const call = tool && ownCall("", tool, input);
      return call && "prepared" in call ? call.prepared.effects : [];
    },
    steer: (text) => imagesNamedIn(text, config).length === 0 && agent.steer(text),
    window() {
      const { window } = agent;
      return { ...window, standing: redact(extensions.offer(window.budget.total).instructions) };
    },
    compact: (signal) => agent.compact({ signal, turnId: randomUUID() }),
    async reroute(change) {
      await routing.change(change);
      safety.refresh();
      agent.use(routing.route);
      onEvent({ type: "route", ...session.route });
    },
    async close() {
      log.close();
      await checks.close();
      await Promise.all([toolbox.close().then(safety.close), extensions.close(), routing.close()]);
    },
  };
  return session;
}

/** An editor's buffer may hold a secret that has not been saved yet. */
function learningSecrets(workspace: Workspace, safety: Safety): Workspace {
  return {
    ...workspace,
    async read(path, maxBytes) {
      const bytes = await workspace.read(path, maxBytes);
      if (bytes) safety.learnText(await workspace.resolve(path), decode(bytes));
      return bytes;
    },
  };
}

function cannotDraw(): never {
  throw new Error(
    "This route cannot make pictures. Add an OpenAI key with `polycode login`, " +
      "or a proxy that has an image service with `polycode login --proxy <url>`.",
  );
}
