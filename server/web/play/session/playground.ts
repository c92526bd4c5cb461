import type { Agent } from "../../../../shared/agent/agent.ts";
import type { AgentEvent, RecordedEvent } from "../../../../shared/agent/events.ts";
import { messageOf } from "../../../../shared/errors.ts";
import { newSessionId } from "../../../../shared/history/session-id.ts";
import { createAgent } from "./agent.ts";
import { ProxyLink } from "./link.ts";
import { type Entry, SavedWork, type Work } from "./saved.ts";
import { MemoryWorkspace } from "./workspace.ts";

/** What is shown of a running turn, beyond its recorded events. */
export interface Running {
  text: string;
  wait?: { reason: string; until: number };
  /** Typed during the turn, and not yet taken up. */
  queued: string[];
  stop(): void;
}

const emptyWork = (): Work => ({ id: newSessionId(), entries: [], files: new Map() });

/** Everything that the playground knows. The views only read it and call its methods. */
export class Playground {
  readonly link: ProxyLink;
  running?: Running;
  notices: string[] = [];
  /** Why the work is not being kept, if it is not. */
  unsaved?: string;

  readonly #saved = new SavedWork();
  #storage = Promise.resolve();
  #session: { id: string; entries: readonly Entry[]; workspace: MemoryWorkspace; agent: Agent };

  constructor(private readonly onChange: () => void) {
    this.link = new ProxyLink(onChange);
    this.#session = this.#open(emptyWork());
  }

  get work(): Work {
    const { id, entries, workspace } = this.#session;
    return { id, entries, files: workspace.files };
  }

  /** Takes up what an earlier visit or another tab has saved, unless that would drop unsaved work. */
  catchUp(): Promise<void> {
    return this.#inOrder(async () => {
      const work = this.running || this.unsaved ? undefined : await this.#saved.newer();
      if (work) this.#session = this.#open(work);
    });
  }

  startOver(): void {
    this.#session = this.#open(emptyWork());
    this.notices = [];
    this.#inOrder(async () => void (await this.#saved.newer()));
    this.#save();
    this.onChange();
  }

  /** Starts a turn, or adds to the running one. Resolves to false if the text was not taken. */
  async send(prompt: string): Promise<boolean> {
    await this.catchUp();
    if (this.running) return this.#steer(prompt, this.running);
    const interruption = new AbortController();
    this.running = { text: "", queued: [], stop: () => interruption.abort() };
    this.notices = [];
    this.onChange();
    const result = await this.#session.agent.run(prompt, {
      signal: interruption.signal,
      turnId: crypto.randomUUID(),
    });
    const wasRefused = result.stop_reason === "secret_blocked";
    if (wasRefused) this.notices.push(result.result);
    await this.#storage;
    this.running = undefined;
    this.onChange();
    void this.link.check();
    return !wasRefused;
  }

  #steer(text: string, running: Running): boolean {
    const taken = this.#session.agent.steer(text);
    if (taken) running.queued.push(text);
    else this.notices = ["Wait for this answer, or stop it, and then send your message."];
    this.onChange();
    return taken;
  }

  #open({ id, entries, files }: Work) {
    const workspace = new MemoryWorkspace(files);
    const agent = createAgent(this.link.endpoint, workspace, {
      past: entries.map(({ event }) => event),
      store: (event) => this.#record(event),
      onEvent: (event) => this.#show(event),
    });
    return { id, entries, workspace, agent };
  }

  #record(event: RecordedEvent): void {
    const time = new Date().toISOString();
    const opening: Entry = {
      time,
      event: { type: "session", folder: `${location.origin}/play`, git_commit: null },
    };
    const { entries } = this.#session;
    this.#session.entries = [...(entries.length ? entries : [opening]), { time, event }];
    this.#save();
  }

  #show(event: AgentEvent): void {
    const { running } = this;
    if (!running) return;
    running.wait = event.type === "wait" ? { reason: event.reason, until: Date.now() + event.ms } : undefined;
    if (event.type === "text_delta") running.text += event.text;
    else if (event.type === "message" || event.type === "discard") running.text = "";
    else if (event.type === "prompt" && event.steering) running.queued.shift();
    else if (event.type === "notice") this.notices.push(event.text);
    this.onChange();
  }

  #save(): void {
    this.#inOrder(async () => {
      await this.#saved.save(this.work);
      this.unsaved = undefined;
    });
  }

  #inOrder(job: () => Promise<void>): Promise<void> {
    this.#storage = this.#storage
      .then(job)
      .catch((error) => {
        this.unsaved = messageOf(error);
      })
      .then(this.onChange);
    return this.#storage;
  }
}
