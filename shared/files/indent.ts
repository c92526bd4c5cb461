const TAB_WIDTH = 4;

export function indentOf(line: string): string {
  return line.slice(0, line.search(/[^ \t]|$/));
}

function widthOf(indent: string): number {
  return indent.replaceAll("\t", " ".repeat(TAB_WIDTH)).length;
}

/** One level of indentation in these lines: a tab, or the commonest step in spaces. */
export function indentUnit(lines: readonly string[]): string | undefined {
  const votes = new Map<string, number>();
  let previous = "";
  for (const indent of lines.filter((line) => line.trim()).map(indentOf)) {
    const step = indent.length - previous.length;
    // A step of one space is the margin of a block comment.
    const unit = indent.endsWith("\t") ? "\t" : step > 1 ? " ".repeat(step) : undefined;
    if (unit && step > 0) votes.set(unit, (votes.get(unit) ?? 0) + 1);
    previous = indent;
  }
  return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
}

/**
 * Moves `replacement` from the model's indentation to the file's, learning the difference from the lines as the
 * model `quoted` them and as they are `actual`ly written. Undefined when the quote flattened the file's nesting.
 */
export function reindent(
  replacement: readonly string[],
  quoted: readonly string[],
  actual: readonly string[],
  fileUnit: string | undefined,
): string[] | undefined {
  const known = new Map<number, string>();
  for (const [index, line] of quoted.entries()) {
    if (!line.trim()) continue;
    const [width, indent] = [widthOf(indentOf(line)), indentOf(actual[index] ?? "")];
    if (widthOf(known.get(width) ?? indent) !== widthOf(indent)) return undefined;
    known.set(width, indent);
  }
  const modelUnit = indentUnit(replacement) ?? indentUnit(quoted) ?? " ".repeat(TAB_WIDTH);
  const step = widthOf(modelUnit);
  const unit = fileUnit ?? modelUnit;
  const widths = [...known.keys()].sort((a, b) => a - b);

  return replacement.map((line) => {
    if (!line.trim()) return "";
    const indent = indentOf(line);
    const nearest = widths.findLast((width) => width <= widthOf(indent)) ?? widths[0] ?? 0;
    const base = known.get(nearest) ?? "";
    const extra = widthOf(indent) - nearest;
    const moved =
      extra >= 0
        ? base + unit.repeat(Math.floor(extra / step)) + " ".repeat(extra % step)
        : base.slice(0, Math.max(0, base.length - unit.length * Math.ceil(-extra / step)));
    return moved + line.slice(indent.length);
  });
}
