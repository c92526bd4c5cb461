import { expect, test } from "vitest";
import { eventually } from "../../support/agent-script.ts";
import { terminal } from "../../support/tmux.ts";
import { PROVIDERS, world } from "./world.ts";

const QUIT = { claude: "/exit", codex: "/quit", kimi: "/exit", pi: "/quit", polycode: "/exit" };

test.each(PROVIDERS)("attach opens the conversation in %s's own interface", async (provider) => {
  const w = await world({ otherwise: "marmalade" });
  await w.ok(`session send -p ${provider} --session-name talk -m`, "what is on the toast?");
  const tty = terminal(w, 'polycode session attach --session-name talk; echo "ended with $?"; sleep 600');
  if (provider === "kimi") {
    await tty.shows(/trust/i);
    tty.press("Enter");
  }
  await tty.shows("marmalade");

  expect(await w.json("active")).toMatchObject([{ provider, session_name: "talk" }]);
  const refused = await w.run("session send --session-name talk --delivery followUp -m more");
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("attached to a terminal") });

  tty.type(QUIT[provider]);
  await tty.shows(QUIT[provider]);
  // An Enter that follows the letters too closely counts as part of a paste.
  await eventually(() => {
    tty.press("Enter");
    expect(tty.screen()).toContain("ended with 0");
  });
  expect(await w.json("active")).toEqual([]);
});
