const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk" };

/** Without the two lines that name the file. */
const linesOf = (diff: string) => diff.split("\n").slice(2);

export function Diff({ diff }: { diff: string }) {
  return (
    <pre class="lines diff">
      {linesOf(diff).map((line, at) => (
        <span key={at} class={KINDS[line.charAt(0)]}>{`${line}\n`}</span>
      ))}
    </pre>
  );
}

export function DiffSize({ diff }: { diff: string }) {
  const lines = linesOf(diff);
  if (lines.at(-1)?.startsWith("[…")) return <span class="muted">large change</span>;
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <>
      <span class="added">+{count("+")}</span>
      <span class="removed">−{count("-")}</span>
    </>
  );
}
