import type { Stores } from "../../preview/messages.ts";
import { loadStores, saveStores } from "./saved.ts";

/** What a session's previewed pages have stored. It is kept apart from the work, so that it never makes two tabs conflict. */
export class PageStores {
  current: Stores = { localStorage: new Map(), sessionStorage: new Map(), cookie: new Map() };
  #isSaveDue = false;

  constructor(
    private readonly idOfWork: () => string,
    private readonly inOrder: (job: () => Promise<void>) => unknown,
  ) {
    inOrder(async () => {
      this.current = (await loadStores(idOfWork())) ?? this.current;
    });
  }

  replace(stores: Stores): void {
    this.current = stores;
    if (this.#isSaveDue) return;
    this.#isSaveDue = true;
    this.inOrder(() => {
      this.#isSaveDue = false;
      return saveStores(this.idOfWork(), this.current);
    });
  }
}
