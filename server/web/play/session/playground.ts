import { messageOf } from "../../../../shared/errors.ts";
import { ProxyLink } from "./link.ts";
import { dropLooseText } from "./loose-text.ts";
import { deleteWork, listWork, loadWork, migrate, type Summary } from "./saved.ts";
import { Session, type SessionHost } from "./session.ts";
import { blankWork, isBlank, titleOf } from "./work.ts";

const NEW = "new";

/** The sessions of this browser, and the one that this tab shows, which the address names. */
export class Playground implements SessionHost {
  readonly link: ProxyLink;
  session: Session;

  #stored: Summary[] = [];
  /** Those that this tab has left while they were running or not yet saved. */
  #left: Session[] = [];
  readonly #otherTabs = new BroadcastChannel("polycode.sessions");

  constructor(private readonly redraw: () => void) {
    this.link = new ProxyLink(redraw);
    this.session = new Session(this, blankWork());
    this.#otherTabs.onmessage = () => this.catchUp();
  }

  /** Newest first. */
  get summaries(): Omit<Summary, "revision">[] {
    const unlisted = this.#sessions
      .filter(({ work }) => !isBlank(work) && !this.#stored.some(({ id }) => id === work.id))
      .map(({ work }) => ({ id: work.id, title: titleOf(work), time: Date.now() }));
    return [...unlisted, ...this.#stored];
  }

  get hasUnsavedWork(): boolean {
    return this.#sessions.some(({ unsaved, work }) => unsaved && !isBlank(work));
  }

  get #sessions(): Session[] {
    return [this.session, ...this.#left];
  }

  isRunning(id: string): boolean {
    return this.#sessions.some(({ work, running }) => work.id === id && running);
  }

  /** Opens the session that the address names, or else the newest. */
  async start(): Promise<void> {
    const named = location.hash.slice(1);
    await this.#attempt(migrate);
    await this.#attempt(() => this.#list());
    await this.open(named || this.#stored[0]?.id);
  }

  /** With no id, or an unknown one, opens a blank session. */
  open(id = NEW): Promise<void> {
    return this.#attempt(async () => {
      const held = this.#sessions.find(({ work }) => work.id === id);
      const saved = held || id === NEW ? undefined : await loadWork(id);
      const next = held ?? new Session(this, saved?.work ?? blankWork(), saved);
      this.#left = this.#sessions.filter((other) => other !== next && (other.running || other.unsaved));
      this.session = next;
      await next.catchUp();
    });
  }

  async delete(id: string): Promise<void> {
    if (id === this.session.work.id) await this.open();
    this.#left = this.#left.filter(({ work }) => work.id !== id);
    dropLooseText(id);
    await this.#attempt(() => deleteWork(id));
    this.onSaved();
  }

  catchUp(): Promise<void> {
    return this.#attempt(async () => {
      await this.#list();
      await this.session.catchUp();
    });
  }

  /** For when the tab goes: another may have written over the shared copy of its text. */
  keepText(): void {
    for (const session of this.#sessions) if (session.running || session.draft) session.keepText();
  }

  readonly onChange = (): void => {
    const { work } = this.session;
    const hash = `#${isBlank(work) ? NEW : work.id}`;
    if (location.hash !== hash) history.replaceState(null, "", hash);
    this.redraw();
  };

  onSaved(): void {
    this.#otherTabs.postMessage(null);
    void this.#attempt(() => this.#list());
  }

  async #list(): Promise<void> {
    this.#stored = (await listWork()).sort((a, b) => b.time - a.time);
  }

  async #attempt(job: () => Promise<void>): Promise<void> {
    await job().catch((error) => {
      this.session.unsaved = messageOf(error);
    });
    this.redraw();
  }
}
