import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { eventually } from "./agent-script.ts";
import { tempDir } from "./machine.ts";
import { ended } from "./processes.ts";

/** A terminal in a tmux server of its own. */
export function terminal({ cwd, env }, command, { columns = 140, rows = 50 } = {}) {
  const socket = join(tempDir(), "tmux");
  const call = (args, input?) =>
    execFileSync("tmux", ["-u", "-S", socket, "-f", "/dev/null", ...args], {
      cwd,
      env,
      input,
      encoding: "utf8",
    });
  const tmux = (...args) => call(args);
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), command);
  // A shell saves its history as it leaves, into a home that is about to be removed.
  onTestFinished(async () => {
    const shell = Number(tmux("display-message", "-p", "#{pane_pid}"));
    tmux("kill-server");
    await ended(shell);
  });
  /** With the scrollback, and with folded lines joined. */
  const screen = (...flags) => tmux("capture-pane", "-p", "-J", "-S", "-", ...flags);
  return {
    tmux,
    screen,
    type: (text) => tmux("send-keys", "-l", "--", text),
    press: (...keys) => tmux("send-keys", ...keys),
    /** Unless `marked`, as a terminal without bracketed paste does it. */
    paste(text, { marked = true } = {}) {
      call(["load-buffer", "-"], text);
      tmux("paste-buffer", ...(marked ? ["-p"] : []));
    },
    /** One of tmux's variables, such as `cursor_x`. */
    ask: (name) => tmux("display-message", "-p", `#{${name}}`).trim(),
    shows: (text) => eventually(() => expect(screen()).toMatch(text)),
    hides: (text) => eventually(() => expect(screen()).not.toMatch(text)),
  };
}
