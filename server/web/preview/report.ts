import type { PreviewReport } from "./messages.ts";

/** A page may take the name `parent` for a variable of its own. */
export const playground = parent;

export const report = (message: PreviewReport): void => playground.postMessage(message, "*");
export const complain = (text: string): void => report({ type: "problem", text });
