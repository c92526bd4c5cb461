import "../common/base.css";
import "./landing.css";
import { copyFrom } from "../common/copy.ts";

// Behind another server, only the browser knows the address that reaches this proxy.
const guessed = document.querySelector<HTMLElement>("[data-origin]")?.dataset.origin;

for (const command of document.querySelectorAll(".command")) {
  const code = command.querySelector("code");
  const button = command.querySelector("button");
  if (!code || !button) continue;
  code.textContent = code.textContent.replace(`--proxy ${guessed}`, `--proxy ${location.origin}`);
  button.hidden = false;
  button.addEventListener("click", () => copyFrom(code, button));
}
