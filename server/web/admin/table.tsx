import type { ComponentChild } from "preact";

interface Props {
  label: string;
  headings: string[];
  rows: { key: string; cells: ComponentChild[] }[];
  empty: string;
}

export function Table({ label, headings, rows, empty }: Props) {
  if (rows.length === 0) return <p class="muted empty">{empty}</p>;
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th key={heading}>{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map(({ key, cells }) => (
          <tr key={key}>
            {cells.map((cell, at) => (
              <td key={headings[at]} data-label={headings[at]}>
                {cell}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
