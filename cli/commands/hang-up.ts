import { closeSync, fstatSync, writeSync } from "node:fs";
import { codeOf } from "../../shared/errors.ts";

/** On its way out Node resets the terminal, and aborts with a core dump if the window has been closed. */
export function releaseClosedTerminal(): void {
  for (const descriptor of [0, 1, 2]) {
    try {
      if (fstatSync(descriptor).isCharacterDevice()) writeSync(descriptor, "");
    } catch (error) {
      if (codeOf(error) === "EIO") closeSync(descriptor);
    }
  }
}
