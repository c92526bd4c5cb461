import { expect, test } from "vitest";
import { terminal } from "../../support/tmux.ts";
import { world } from "./world.ts";

const SHELLS = {
  bash: ["bash --norc", "source <(polycode completion bash)"],
  zsh: ["zsh -f", "autoload -U compinit && compinit -u -D && source <(polycode completion zsh)"],
  fish: ["fish --no-config", "set fish_autosuggestion_enabled 0; polycode completion fish | source"],
};

const COMPLETED = {
  "polycode sess": "polycode session",
  "polycode --output-f": "polycode --output-format",
  "polycode session se": "polycode session send",
  "polycode session send --deli": "polycode session send --delivery",
  "polycode session list -p cl": "polycode session list -p claude",
  "polycode session list --provider=ki": "polycode session list --provider=kimi",
  "polycode session show --session-name rev": "polycode session show --session-name review-42",
  "polycode session remove ": "polycode session remove review-42",
  "polycode session send --file not": "polycode session send --file notes.md",
};

test.each(Object.keys(SHELLS))(
  "Tab completes commands, flags, values, names and files in %s",
  async (shell) => {
    const w = await world({ files: { "notes.md": "" } });
    await w.ok("session create -p pi --session-name review-42");
    const [command, load] = SHELLS[shell];
    const tty = terminal(w, command);
    tty.type(`${load}; echo load""ed\n`);
    await tty.shows("loaded");
    for (const [typed, completed] of Object.entries(COMPLETED)) {
      tty.type(`${typed}\t`);
      await tty.shows(new RegExp(`${completed}\\s*$`));
      tty.press("C-u");
    }
    expect(tty.screen()).not.toMatch(/error|not found/i);
  },
);
