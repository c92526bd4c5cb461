import { describeCall, describeChanged } from "../../shared/agent/describe.ts";
import { isShown, type ShownEvent } from "../../shared/agent/events.ts";
import { checklist } from "../../shared/agent/plan.ts";
import { isFileChange } from "../../shared/files/changes.ts";
import { eventOf, redactEvent } from "../../shared/history/record.ts";
import type { Redact, Row } from "../../shared/history/row.ts";
import { harmless, oneLine } from "../../shared/terminal-text.ts";

/** A session as plain text that is safe to print, one piece for each row that has something to show. */
export function* transcript(rows: readonly Row[], redact: Redact): Generator<string> {
  const [first] = rows;
  if (first && first.type !== "session")
    yield `${oneLine(`session ${first.session}: ${first.time}, without its earlier rows`, 500)}\n`;
  for (const row of rows) {
    const logged = row.type === "import" ? eventOf({ ...row, type: "session" }) : eventOf(row);
    const event = logged && redactEvent(logged, redact);
    const text = event && isShown(event) && show(event, row);
    if (!text) continue;
    const agent = event.agent;
    yield `${agent ? indented(`  @${oneLine(agent, 40)} `, text) : text}\n`;
  }
}

function show(event: ShownEvent, row: Row): string {
  switch (event.type) {
    case "session": {
      const origin = row.type === "import" ? "imported" : event.forked_from && "forked";
      const facts = [row.time, event.folder, event.git_commit && `commit ${event.git_commit}`, origin];
      return oneLine(`session ${row.session}: ${facts.filter(Boolean).join(", ")}`, 500);
    }
    case "prompt": {
      const attached = (event.attachments ?? []).map(({ name }) => `\n  (attached: ${oneLine(name)})`);
      return `\n${indented("> ", event.text)}${attached.join("")}\n`;
    }
    case "message":
      return event.text.trim() && indented("  ", event.text);
    case "tool_call":
      return `* ${describeCall(event, 2000)}${event.approval === "allowed" ? "" : ` (${event.approval})`}`;
    case "tool_result":
      return indented(event.is_error ? "  ! " : "  | ", event.diff || event.text);
    case "changes": {
      const paths = event.files.filter(isFileChange).map(({ path }) => path);
      const cause = event.cause === "call" ? "" : `(${event.cause}) `;
      return paths.length > 0 ? `${cause || "  "}${describeChanged(paths)}` : cause.trim();
    }
    case "plan":
      return indented("  ", checklist(event));
    case "compaction":
      return "(context compacted)";
    case "turn_end": {
      const { stop_reason, substrate, result, provider, model, tokens } = event;
      const wasSaid = stop_reason === "done" && substrate !== "image";
      const footer = oneLine(
        `[${stop_reason}: ${provider} ${model}, ${tokens.input} tokens in, ${tokens.output} out]`,
        300,
      );
      return wasSaid ? footer : `${indented("  ", result)}\n${footer}`;
    }
  }
}

/** Every line gets the margin, so that no text can pass for another kind of row. */
function indented(margin: string, text: string): string {
  return harmless(text).trimEnd().replace(/^/gm, margin);
}
