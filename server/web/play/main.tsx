import "../common/base.css";
import "./play.css";
import "./view/chat.css";
import "./view/text.css";
import "./view/workspace.css";
import "./plain-http.ts";
import "../common/single-click.ts";
import { render } from "preact";
import { Playground } from "./session/playground.ts";
import { App } from "./view/app.tsx";

let isStarted = false;
let isDue = false;

/** At most once a frame, however fast the model writes. */
function redraw(): void {
  if (isDue || !isStarted) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    render(<App playground={playground} />, document.getElementById("main") ?? document.body);
  });
}

const playground = new Playground(redraw);
void playground.start().then(() => {
  isStarted = true;
  redraw();
  return playground.link.check();
});

addEventListener("hashchange", () => playground.open(location.hash.slice(1)));
addEventListener("focus", () => playground.catchUp());
addEventListener("pagehide", () => playground.keepText());
addEventListener("beforeunload", (event) => playground.hasUnsavedWork && event.preventDefault());
for (const change of ["online", "offline"]) addEventListener(change, () => playground.link.check());
