// Adds to the result of any call that writes files the errors that it brought into them.
import type { Guard, GuardedCall } from "../../shared/agent/tool.ts";
import { messageOf } from "../../shared/errors.ts";
import type { CheckHost, EditCheck, TextsBefore } from "../workspace/code/edit-check.ts";

export function checkingEdits(inner: Guard, host: CheckHost): { guard: Guard; close(): Promise<void> } {
  const remembered = new WeakMap<GuardedCall, TextsBefore>();
  let check: EditCheck | undefined;
  const close = async () => check?.stopServers();

  const guard: Guard = {
    ...inner,
    async admitPrompt(prompt, signal) {
      // The user may have changed any file meanwhile.
      await close();
      return inner.admitPrompt(prompt, signal);
    },

    async admitCall(call, signal) {
      const admission = await inner.admitCall(call, signal);
      const paths = call.effects.flatMap((effect) => (effect.type === "write" ? effect.path : []));
      if ("reason" in admission || paths.length === 0) return admission;
      check ??= new (await import("../workspace/code/edit-check.ts")).EditCheck(host);
      remembered.set(call, await check.remember(paths));
      return admission;
    },

    // After the hooks, which may have formatted the files.
    async reviewResult(call, output, signal) {
      const reviewed = await inner.reviewResult(call, output, signal);
      await check?.afterCommands(
        call.effects.flatMap((effect) => (effect.type === "command" ? effect.command : [])),
      );
      const before = remembered.get(call);
      if (!check || !before || reviewed.isError) return reviewed;
      // The files have been written, whatever becomes of the check.
      const notes = await check.notesOn(before, signal).catch((error) => {
        host.notify("warning", `An edit could not be checked: ${inner.redact(messageOf(error))}`);
        return [];
      });
      return notes.length > 0 ? { ...reviewed, text: [reviewed.text, ...notes].join("\n") } : reviewed;
    },
  };
  return { guard, close };
}
