import "../common/base.css";
import "./play.css";
import "./view/chat.css";
import "./view/text.css";
import "./view/workspace.css";
import "./plain-http.ts";
import { render } from "preact";
import { Playground } from "./session/playground.ts";
import { App } from "./view/app.tsx";

let isDue = false;

/** At most once a frame, however fast the model writes. */
function redraw(): void {
  if (isDue) return;
  isDue = true;
  requestAnimationFrame(() => {
    isDue = false;
    render(<App playground={playground} />, document.getElementById("main") ?? document.body);
  });
}

const playground = new Playground(redraw);
void playground.catchUp().then(() => playground.link.check());

addEventListener("focus", () => playground.catchUp());
for (const change of ["online", "offline"]) addEventListener(change, () => playground.link.check());
