import { describeCall, describeChanged } from "../agent/describe.ts";
import type { RecordedEvent } from "../agent/events.ts";
import { checklist } from "../agent/plan.ts";
import { fenced } from "../code-block.ts";
import { isFileChange } from "../files/changes.ts";
import { harmless, oneLine } from "../terminal-text.ts";

const FENCE = /^ {0,3}(`{3,})(\w*)\s*$/;
/** A simple code span, or else one character that could start HTML, a link, a picture or a code block. */
const SPAN_OR_MARKUP = /(?<!`)`[^`|]+`(?!`)|[\\`<[~&]/g;

/** A session for people to read. It cannot be verified or imported. */
export function toMarkdown(id: string, events: readonly RecordedEvent[]): string {
  return `${[`# polycode session ${inert(id)}`, ...events.flatMap(blocksOf).map(harmless)].join("\n\n")}\n`;
}

function blocksOf(event: RecordedEvent): string[] {
  switch (event.type) {
    case "session":
      return [
        `In ${label(event.folder)}${event.git_commit ? `, at commit ${label(event.git_commit)}` : ""}.`,
      ];
    case "prompt":
      return [
        event.steering ? "### User, during the turn" : "## User",
        quoted(event.text),
        ...(event.attachments ?? []).flatMap(({ name, text }) => [`Attached: ${label(name)}`, fenced(text)]),
      ];
    case "message":
      return event.text.trim() ? [`### ${label(event.model)}${byAgent(event)}`, quoted(event.text)] : [];
    case "tool_call":
      return [`**Tool${byAgent(event)} (${event.approval}):** ${inert(describeCall(event, 2000))}`];
    case "tool_result":
      return [event.diff ? fenced(event.diff, "diff") : fenced(event.text)];
    case "changes": {
      const paths = event.files.filter(isFileChange).map(({ path }) => path);
      const cause = event.cause === "call" ? "" : `*${event.cause}.* `;
      return paths.length > 0 ? [cause + inert(describeChanged(paths))] : [];
    }
    case "plan":
      return [fenced(checklist(event))];
    case "compaction":
      return ["*The context was compacted.*"];
    case "briefing":
      // Whoever is handed this session was not meant to get the others.
      if (event.other_sessions) return ["*Turns of other sessions were recalled, and are left out.*"];
      return event.recalled ? ["Recalled:", fenced(event.recalled)] : [];
    case "note":
      return [`*Told to the model:* ${inert(oneLine(event.text, 2000))}`];
    case "frame":
    case "aside":
    case "receipt":
      return [];
    case "turn_end": {
      const { stop_reason, tokens, result, substrate } = event;
      const footer = `*${stop_reason}: ${tokens.input} tokens in, ${tokens.output} out.*`;
      return stop_reason === "done" && substrate !== "image" ? [footer] : [quoted(result), footer];
    }
  }
}

function byAgent({ agent }: { agent?: string }): string {
  return agent ? `, for sub-agent ${label(agent)}` : "";
}

function label(text: string): string {
  return inert(oneLine(text, 500));
}

function inert(line: string): string {
  return line.replace(SPAN_OR_MARKUP, (found) => (found.length > 1 ? found : `\\${found}`));
}

/** Keeps lists, emphasis and code, inside a quotation that the text cannot break out of. */
function quoted(text: string): string {
  const blocks: string[] = [];
  let code: { fence: string; language?: string; lines: string[] } | undefined;
  for (const line of harmless(text).trim().split("\n")) {
    const [, fence, language] = FENCE.exec(line) ?? [];
    if (!code && fence) code = { fence, language, lines: [] };
    else if (!code) blocks.push(inert(line));
    else if (fence?.startsWith(code.fence) && !language) {
      blocks.push(fenced(code.lines.join("\n"), code.language));
      code = undefined;
    } else code.lines.push(line);
  }
  if (code) blocks.push(fenced(code.lines.join("\n"), code.language));
  return blocks.join("\n").replace(/^/gm, "> ");
}
