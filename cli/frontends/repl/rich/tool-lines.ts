import { visibleWidth } from "@earendil-works/pi-tui/dist/utils.js";
import { describeCall } from "../../../../shared/agent/describe.ts";
import type { ToolCallEvent, ToolResultEvent } from "../../../../shared/agent/events.ts";
import { diffsByFile } from "../../../../shared/files/changes.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import type { ApprovalRequest } from "../../../safety/approval.ts";
import { asDisplayed } from "../../../tools/command-output.ts";
import { counted } from "../words.ts";
import {
  bold,
  dim,
  fit,
  green,
  MARGIN,
  type Paint,
  plain,
  printable,
  red,
  wrapped,
  yellow,
} from "./paint.ts";

const OUTPUT_LINES = 5;
const DIFF_LINES = 40;
const GUTTER = `${MARGIN}${dim("│")} `;

/** One line, in which the note is never what gets cut. */
function headline(mark: string, call: ToolCallEvent, note: string, width: number): string {
  const [name = "", ...subject] = describeCall(call, 400).split(" ");
  const agent = call.agent ? dim(`@${oneLine(call.agent, 40)} `) : "";
  const room = Math.max(10, width - (note ? 14 : 0));
  return `${fit(`${mark} ${agent}${bold(name)} ${subject.join(" ")}`, room)}${note && `  ${note}`}`;
}

/** The end of what a command printed. */
function lastLines(output: string, width: number, paint: Paint = dim): string[] {
  const lines = asDisplayed(output)
    .split("\n")
    .filter((line) => line.trim());
  return lines
    .slice(-OUTPUT_LINES)
    .map((line) => fit(GUTTER + paint(printable(line.slice(0, 2 * width))), width));
}

export function runningLines(call: ToolCallEvent, output: string, width: number): string[] {
  return [headline(yellow("○"), call, "", width), ...lastLines(output, width)];
}

export function resultLines(call: ToolCallEvent, result: ToolResultEvent, width: number): string[] {
  const { text, diff, is_error } = result;
  const mark = is_error ? red("×") : green("●");
  if (diff) {
    const lines = diffLines(diff, width);
    const hidden = lines.length - DIFF_LINES;
    const more = hidden > 0 ? [dim(`${MARGIN}… ${counted(hidden, "more line")}`)] : [];
    return [headline(mark, call, diffSize(diff), width), ...lines.slice(0, DIFF_LINES), ...more];
  }
  const count = text.trimEnd().split("\n").length;
  const size = count > 1 ? dim(counted(count, "line")) : "";
  const ran = call.approval === "allowed" || call.approval === "approved";
  if (call.name === "bash" && ran)
    return [headline(mark, call, count > OUTPUT_LINES ? size : "", width), ...lastLines(text, width)];
  if (!is_error) return [headline(mark, call, size, width)];
  return [headline(mark, call, "", width), ...wrapped(oneLine(text, 300), width, red)];
}

export function fileDiffLines(path: string, diff: string, width: number): string[] {
  return [fit(`${MARGIN}${bold(oneLine(path, 300))}  ${diffSize(diff)}`, width), ...diffLines(diff, width)];
}

/** All that is being agreed to: nothing here is cut. */
export function approvalLines({ tool, subject, diff, reason }: ApprovalRequest, width: number): string[] {
  const lead = `${yellow("?")} ${bold(oneLine(tool))} `;
  const isShort = !subject.includes("\n") && visibleWidth(lead + printable(subject)) <= width;
  return [
    ...(isShort ? [lead + printable(subject)] : [lead, ...wrapped(subject, width, plain, GUTTER)]),
    ...(diff ? diffLines(diff, width) : []),
    ...(reason ? wrapped(reason, width, yellow) : []),
  ];
}

const bodyOf = (diff: string) => diffsByFile(diff).flatMap((file) => file.trimEnd().split("\n").slice(2));

function diffSize(diff: string): string {
  const count = (sign: string) => bodyOf(diff).filter((line) => line.startsWith(sign)).length;
  return `${green(`+${count("+")}`)} ${red(`-${count("-")}`)}`;
}

/** A unified diff, with the number that each line has, or had. */
function diffLines(diff: string, width: number): string[] {
  const files = diffsByFile(diff);
  if (files.length > 1)
    return files.flatMap((file) => fileDiffLines(/^--- a\/(.*)/.exec(file)?.[1] ?? "", file, width));
  let [before, after] = [0, 0];
  return bodyOf(diff).flatMap((line, index) => {
    const hunk = /^@@ -(\d+),\d+ \+(\d+)/.exec(line);
    if (hunk) {
      [before, after] = [Number(hunk[1]), Number(hunk[2])];
      return index === 0 ? [] : [dim(`${MARGIN}   ⋮`)];
    }
    const sign = line[0] ?? " ";
    if (sign === "\\") return [];
    if (!"+- ".includes(sign)) return wrapped(line, width, dim);
    const number = sign === "-" ? before : after;
    if (sign !== "+") before++;
    if (sign !== "-") after++;
    const paint = sign === "+" ? green : sign === "-" ? red : dim;
    return wrapped(
      line.slice(1),
      width,
      paint,
      `${MARGIN}${dim(String(number).padStart(4))} ${paint(sign)} `,
    );
  });
}
