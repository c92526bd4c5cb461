import "../common/base.css";
import "./play.css";
import "./view/chat.css";
import "./view/text.css";
import "./view/workspace.css";
import "./plain-http.ts";
import "../common/single-click.ts";
import { render } from "preact";
import { messageOf } from "../../../shared/errors.ts";
import { Playground } from "./session/playground.ts";
import { App } from "./view/app.tsx";

const main = document.getElementById("main") ?? document.body;

async function start(): Promise<void> {
  let isDue = true;

  /** At most once a frame, however fast the model writes, and not before the saved work is open. */
  function redraw(): void {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      render(<App playground={playground} />, main);
    });
  }

  const playground = new Playground(redraw);
  await playground.start();
  isDue = false;
  redraw();

  addEventListener("hashchange", () => playground.open(location.hash.slice(1)));
  addEventListener("focus", () => playground.catchUp());
  addEventListener("pagehide", () => playground.keepText());
  addEventListener("beforeunload", (event) => playground.hasUnsavedWork && event.preventDefault());
  for (const change of ["online", "offline"]) addEventListener(change, () => playground.link.check());
  await playground.link.check();
}

start().catch((error) => {
  const advice = "It keeps your work in this browser, so allow cookies and site data for this address.";
  render(<p class="callout bad">{`The playground cannot start. ${messageOf(error)} ${advice}`}</p>, main);
});
