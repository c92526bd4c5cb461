import { html } from "hono/html";
import type { Services } from "../services.ts";
import type { Settings } from "../settings.ts";
import { forShell, healthOf, limitsOf, tokens } from "../web/landing/wording.ts";
import type { Markup } from "./document.ts";

const FROM_SOURCE = {
  note: "polycode is on no package registry. Ask this proxy’s operator for the source, and run this in its folder.",
  command: "npm ci && npm i -g .",
};

function steps({ installCommand, inviteCode }: Settings, origin: string) {
  const install = installCommand ? { note: "Run this in a terminal.", command: installCommand } : FROM_SOURCE;
  return [
    { title: "Install", note: `${install.note} It needs Node 20.19 or newer.`, command: install.command },
    {
      title: "Connect to this proxy",
      note: inviteCode
        ? "Put the invite code from the operator in place of CODE."
        : "There is no account to make and no key to paste.",
      command: `polycode login --proxy ${forShell(origin)}${inviteCode ? " --invite CODE" : ""}`,
    },
    {
      title: "Start in your project",
      note: "It asks before it writes a file or runs a command.",
      command: 'polycode "what does this project do?"',
    },
  ];
}

/** For curl and the like. */
export async function landingText({ settings, status }: Services, origin: string): Promise<string> {
  const lines = steps(settings, origin).map(
    ({ title, note, command }) => `${title}. ${note}\n\n  ${command}\n`,
  );
  return [
    `This is a polycode proxy. ${healthOf(await status()).text}.\n`,
    ...lines,
    `Or try it in a browser: ${origin}/play\n`,
  ].join("\n");
}

export async function landingPage(services: Services, origin: string): Promise<Markup> {
  const { settings, models, pictures } = services;
  const status = await services.status();
  const health = healthOf(status);
  return html`
    <section class="hero">
      <div>
        <p class="health ${health.look}" role="status">${health.text}</p>
        <h1>A coding agent that starts with no key.</h1>
        <p class="lead">
          polycode reads, edits and runs your project from the terminal, and logs each step in a chain that you
          can verify. This proxy supplies the model.
        </p>
        <a class="button primary" href="/play">Try it in the browser</a>
      </div>
      <ol class="steps card" aria-label="Use it from a terminal">
        ${steps(settings, origin).map(
          ({ title, note, command }) => html`
          <li>
            <h2>${title}</h2>
            <p>${note}</p>
            <div class="command"><code>${command}</code><button type="button" aria-label="Copy: ${title}" aria-live="polite" hidden>Copy</button></div>
          </li>`,
        )}
      </ol>
    </section>
    <section>
      <h2>Limits</h2>
      <dl class="limits">
        ${limitsOf(status).map(({ name, figure, note }) => html`<div><dt>${name}</dt><dd class="figure">${figure}</dd><dd>${note}</dd></div>`)}
      </dl>
    </section>
    <div class="details">
      <section>
        <h2>Models</h2>
        <ul class="models">
          ${models
            .list()
            .map(
              ({ id, vision, request_budget }) =>
                html`<li><code>${id}</code><span>${vision ? "reads images, " : ""}${tokens(request_budget)} tokens a request</span></li>`,
            )}
          ${pictures && html`<li><code>${pictures.model}</code><span>makes pictures</span></li>`}
        </ul>
      </section>
      <section>
        <h2>What it sees</h2>
        <p>
          Your prompts, and the files that the agent reads, pass through this proxy to its model provider. The
          proxy stores counts only: never a prompt, an answer or your address.
        </p>
        <p>With a key of your own, <code>polycode login</code> skips the proxy and its limits.</p>
      </section>
    </div>`;
}
