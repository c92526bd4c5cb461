import "../common/base.css";
import "./landing.css";
import type { ServiceStatus } from "../../../shared/protocol/status.ts";
import { PATHS } from "../../../shared/protocol/wire.ts";
import { copyFrom } from "../common/copy.ts";
import { keepCurrent } from "../common/keep-current.ts";
import { forShell, healthOf, limitsOf } from "./wording.ts";

const REFRESH_MS = 10_000;

function write(element: Element | null | undefined, text: string): void {
  // A screen reader would announce even the same text again.
  if (element && element.textContent !== text) element.textContent = text;
}

function showHealth({ look, text }: ReturnType<typeof healthOf>): void {
  const health = document.querySelector(".health");
  health?.setAttribute("class", `health ${look}`);
  write(health, text);
}

async function refresh(): Promise<void> {
  try {
    const status: ServiceStatus = await (
      await fetch(PATHS.status, { signal: AbortSignal.timeout(REFRESH_MS) })
    ).json();
    const rows = document.querySelectorAll(".limits > div");
    for (const [at, { figure, note }] of limitsOf(status).entries()) {
      write(rows[at]?.querySelector(".figure"), figure);
      write(rows[at]?.lastElementChild, note);
    }
    showHealth(healthOf(status));
  } catch {
    showHealth({ look: "down", text: "The proxy is not answering, so this page may be out of date" });
  }
}

keepCurrent(refresh, REFRESH_MS);

// Behind another server, only the browser knows the address that reaches this proxy.
for (const command of document.querySelectorAll(".command")) {
  const code = command.querySelector("code");
  const button = command.querySelector("button");
  if (!code || !button) continue;
  code.textContent = code.textContent.replace(/(?<=^polycode login --proxy )\S+/, () =>
    forShell(location.origin),
  );
  button.hidden = false;
  button.addEventListener("click", () => copyFrom(code, button));
}
