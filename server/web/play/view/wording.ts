/** The agent and the proxy write for a terminal. This leaves out each sentence that advises a command. */
export const forBrowser = (message: string): string =>
  message
    .split(/(?<=[.!?])\s+/)
    .filter((sentence) => !/[`(]polycode |\s--[a-z]/.test(sentence))
    .join(" ")
    .replaceAll("`", "") || message;
