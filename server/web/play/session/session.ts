import type { Agent } from "../../../../shared/agent/agent.ts";
import type { AgentEvent, RecordedEvent } from "../../../../shared/agent/events.ts";
import { messageOf } from "../../../../shared/errors.ts";
import { findSecret, redact } from "../../../../shared/secrets.ts";
import { createAgent } from "./agent.ts";
import type { ProxyLink } from "./link.ts";
import { dropLooseText, keepLooseText, readLooseText } from "./loose-text.ts";
import { PageStores } from "./page-stores.ts";
import { loadWork, type Saved, saveWork } from "./saved.ts";
import { isBlank, promptsIn, redoTurn, undoTurn, type Work, withEvent } from "./work.ts";
import { checkRoom, MemoryWorkspace } from "./workspace.ts";

/** What is shown of a running turn, beyond its events and its answer so far. */
export interface Running {
  wait?: { reason: string; until: number };
  /** Sent, and not yet taken up by the turn. */
  queued: string[];
  stop(): void;
}

export interface SessionHost {
  link: ProxyLink;
  onChange(): void;
  onSaved(): void;
}

const KEEP_ANSWER_MS = 250;

/** One conversation and its files. The views only read it and call its methods. */
export class Session {
  draft: string;
  /** The part of an answer that no event holds: it is still coming, or was cut off. */
  answer: string;
  running?: Running;
  notices: string[] = [];
  /** Why the work is not being kept, if it is not. */
  unsaved?: string;
  readonly stores: PageStores;

  /** Made again from the entries whenever they change by other means than its own turns. */
  #agent?: Agent;
  #workspace = new MemoryWorkspace();
  #storage = Promise.resolve();
  /** The attempt that gave `answer` has failed. Its text stands until another gives some. */
  #isAnswerStale = false;
  #keptAs: string;
  #keepTimer?: ReturnType<typeof setTimeout>;

  constructor(
    private readonly host: SessionHost,
    public work: Work,
    private saved?: Saved,
  ) {
    this.#keptAs = this.#name;
    ({ draft: this.draft, answer: this.answer } = readLooseText(this.#name, work.entries.length));
    this.stores = new PageStores(
      () => this.work.id,
      (job) => this.#inOrder(job),
    );
  }

  /** No list leads back to a blank session, so its draft waits in the next blank one. */
  get #name(): string {
    return this.saved ? this.work.id : "new";
  }

  type(draft: string): void {
    this.draft = draft;
    this.keepText();
    this.host.onChange();
  }

  /** Sends the draft: it starts a turn, or joins the running one. */
  send(): void {
    const text = this.draft.trim();
    const secret = findSecret(text);
    if (secret)
      this.#tell(`That message holds a secret (${secret}), so it was not sent. Remove it and try again.`);
    else if (this.running && !this.#agent?.steer(text))
      this.#tell("Wait for this answer, or stop it, and then send your message.");
    else {
      if (this.running) this.running.queued.push(text);
      else void this.#run(text);
      this.type("");
    }
  }

  /** A turn that came to nothing is taken back first, so that its prompt means what it meant then. */
  retry(): void {
    const { entries, checkpoints } = this.work;
    const prompt = promptsIn(entries).at(-1);
    if (this.running || prompt === undefined) return;
    const hasResult = entries
      .slice(checkpoints.at(-1)?.length)
      .some(({ event }) => event.type === "message" || (event.type === "prompt" && event.steering));
    if (!hasResult && !this.answer) this.#edit(undoTurn(this.work));
    void this.#run(prompt);
  }

  undo(): void {
    this.#recordAnswer();
    this.#edit(undoTurn(this.work));
  }

  redo(): void {
    this.#edit(redoTurn(this.work));
  }

  async addFiles(files: readonly File[]): Promise<void> {
    this.notices = [];
    for (const file of files) {
      try {
        checkRoom(1, file.size);
        const bytes = new Uint8Array(await file.arrayBuffer());
        if (this.running) throw new Error("Wait for this answer, or stop it, and then add the file.");
        const workspace = new MemoryWorkspace(this.work.files);
        const path = workspace.add(file.name, bytes);
        this.#edit({ ...this.work, files: workspace.files, added: [...this.work.added, path] });
      } catch (error) {
        this.#tell(`${file.name} was not added. ${messageOf(error)}`);
      }
    }
  }

  removeFile(path: string): void {
    const files = new Map(this.work.files);
    files.delete(path);
    this.#edit({ ...this.work, files, added: this.work.added.filter((other) => other !== path) });
  }

  /** Takes up what another tab has saved, unless this one has moved on too. */
  catchUp(): Promise<void> {
    return this.#inOrder(async () => {
      const newer = await loadWork(this.work.id, this.saved?.revision);
      const { work, saved } = this;
      if (!newer || this.running || (saved ? work !== saved.work : !isBlank(work))) return;
      this.saved = newer;
      this.work = newer.work;
      this.#agent = undefined;
      this.answer = readLooseText(this.#name, newer.work.entries.length).answer;
    });
  }

  keepText(): void {
    clearTimeout(this.#keepTimer);
    this.#keepTimer = undefined;
    const draft = [...(this.running?.queued ?? []), this.draft].filter(Boolean).join("\n");
    try {
      if (this.#keptAs !== this.#name) dropLooseText(this.#keptAs);
      this.#keptAs = this.#name;
      keepLooseText(this.#name, this.work.entries.length, { draft, answer: this.answer });
    } catch (error) {
      this.unsaved = messageOf(error);
    }
  }

  async #run(prompt: string): Promise<void> {
    const interruption = new AbortController();
    const running: Running = { queued: [prompt], stop: () => interruption.abort() };
    this.running = running;
    this.notices = [];
    this.#recordAnswer();
    const { entries, files, added } = this.work;
    this.#workspace.files = files;
    this.#agent ??= createAgent(this.host.link.endpoint, this.#workspace, {
      past: entries.map(({ event }) => event),
      store: (event) => this.#record(event),
      onEvent: (event) => this.#show(event),
    });
    await this.#agent.run(prompt, {
      signal: interruption.signal,
      turnId: crypto.randomUUID(),
      attachments: added.length ? [{ name: "files that the user added", text: added.join("\n") }] : [],
    });
    await this.#storage;
    this.running = undefined;
    this.type([...running.queued, this.draft].filter(Boolean).join("\n"));
    this.host.link.announceTurn();
  }

  #record(event: RecordedEvent): void {
    if (event.type === "message" || event.type === "turn_end") this.answer = "";
    if (event.type === "prompt") this.running?.queued.shift();
    if (this.work.entries.length === 0)
      this.#append({ type: "session", folder: `${location.origin}/play`, git_commit: null });
    this.#append(event, this.#workspace.files);
  }

  /** An answer that was cut off with its tab stays in the conversation, as far as it came. */
  #recordAnswer(): void {
    if (!this.answer) return;
    const text = redact(this.answer);
    this.answer = "";
    this.#agent = undefined;
    this.#append({ type: "message", text, tool_calls: [], route: "hosted", model: "auto", stopped: true });
  }

  #append(event: RecordedEvent, files = this.work.files): void {
    this.work = withEvent(this.work, event, files);
    this.#save();
  }

  #show(event: AgentEvent): void {
    if (this.running)
      this.running.wait =
        event.type === "wait" ? { reason: event.reason, until: Date.now() + event.ms } : undefined;
    if (event.type === "text_delta") {
      this.answer = (this.#isAnswerStale ? "" : this.answer) + event.text;
      this.#isAnswerStale = false;
      this.#keepTimer ??= setTimeout(() => this.keepText(), KEEP_ANSWER_MS);
    } else if (event.type === "discard") this.#isAnswerStale = true;
    else if (event.type === "notice") this.notices.push(event.text);
    this.host.onChange();
  }

  #tell(notice: string): void {
    if (!this.notices.includes(notice)) this.notices.push(notice);
    this.host.onChange();
  }

  #edit(work: Work): void {
    if (this.running) return;
    if (work.entries !== this.work.entries) this.#agent = undefined;
    this.work = work;
    this.#save();
    this.host.onChange();
  }

  #save(): void {
    void this.#inOrder(async () => {
      const { work } = this;
      if (work === this.saved?.work) return;
      this.saved = await saveWork(work, this.saved);
      const { id } = this.saved.work;
      if (id !== work.id)
        this.#tell(
          "Another tab has changed this conversation, so this one goes on as a copy. Both are kept.",
        );
      this.work = this.work === work ? this.saved.work : { ...this.work, id };
      this.unsaved = undefined;
      this.keepText();
      this.host.onSaved();
    });
  }

  #inOrder(job: () => Promise<void>): Promise<void> {
    this.#storage = this.#storage
      .then(job)
      .catch((error) => {
        this.unsaved = messageOf(error);
      })
      .then(this.host.onChange);
    return this.#storage;
  }
}
