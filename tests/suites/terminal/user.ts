import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { eventually } from "../../support/agent-script.ts";
import { fakeGroq } from "../../support/fake-groq.ts";
import { machine, processesOf } from "../../support/machine.ts";
import { terminal } from "../../support/tmux.ts";

export const never = new Promise(() => {});
export const READY = "Ask, or describe a change";

/** A user at a shell in a real terminal, whose `polycode` talks to a scripted Groq. */
export async function userAtShell(script = [], { files = {}, env = {}, size = {}, ...options } = {}) {
  const groq = await fakeGroq(script, options);
  const user = machine({
    files,
    env: { ...groq.env, LANG: "C.UTF-8", SHELL: "/bin/sh", PS1: "sh> ", ...env },
  });
  // Closing the terminal ends its programs, which may write to the home folder on their way out.
  onTestFinished(() => eventually(() => expect(processesOf(user)).toEqual([])));
  const tty = terminal(user, "bash --norc", { columns: 100, rows: 30, ...size });
  let runs = 0;

  return {
    ...user,
    ...tty,
    groq,
    /** Runs the built command. `ended` waits for its exit code, and for the terminal to be set as it was before. */
    launch(words = "", before = "") {
      const run = ++runs;
      const command = `${before} "${user.command.join('" "')}" ${words}`;
      tty.type(`was=$(stty -g); ${command}; code=$?; [ $was = $(stty -g) ] && echo "run ${run}: $code"\r`);
      return { ended: (code) => tty.shows(`run ${run}: ${code}\n`) };
    },
    enter: (text) => tty.type(`${text}\r`),
    /** The messages of the newest request. */
    sent: () => groq.chats.at(-1).body.messages.map(({ content }) => content ?? ""),
    /** Everything in polycode's home but the keys. */
    stored: () =>
      readdirSync(user.home, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile() && entry.name !== "secrets.env")
        .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
        .join(""),
  };
}

/** The same, with the REPL open and ready. */
export async function userInRepl(script = [], { flags = "", before = "", ...options } = {}) {
  const user = await userAtShell(script, options);
  const run = user.launch(flags, before);
  await user.shows(READY);
  return { ...user, ...run };
}

export const times = (text, part) => text.split(part).length - 1;
