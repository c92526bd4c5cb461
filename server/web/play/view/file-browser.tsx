import { useState } from "preact/hooks";
import { pictureFormat } from "../../../../shared/files/picture.ts";
import { decode } from "../../../../shared/files/text.ts";
import { Confirm } from "../../common/dialog.tsx";
import { download } from "../session/downloads.ts";
import type { Session } from "../session/session.ts";
import { Code } from "./code.tsx";
import { Picture } from "./picture.tsx";

const MAX_SHOWN_BYTES = 500_000;

function sizeOf({ length }: Uint8Array): string {
  if (length < 1000) return `${length} B`;
  return length < 1e6 ? `${(length / 1000).toFixed(1)} kB` : `${(length / 1e6).toFixed(1)} MB`;
}

function Content({ path, bytes }: { path: string; bytes: Uint8Array }) {
  if (pictureFormat(bytes)) return <Picture bytes={bytes} alt={path} />;
  if (bytes.length > MAX_SHOWN_BYTES || bytes.includes(0))
    return <p class="lines muted">This file is too large to show, or is not text. Save it to open it.</p>;
  return <Code text={decode(bytes)} language={path.split(".").at(-1)} />;
}

/** It starts at `newest`. */
export function FileBrowser({ session, newest }: { session: Session; newest?: string }) {
  const { files } = session.work;
  const [chosen, setChosen] = useState<string>();
  const [isAsking, setAsking] = useState(false);
  const listed = [...files].sort(([a], [b]) => a.localeCompare(b));
  const path = [chosen, newest, listed[0]?.[0]].find((name) => name && files.has(name)) ?? "";
  const bytes = files.get(path) ?? new Uint8Array();
  return (
    <div class="file-browser">
      <ul aria-label="Files">
        {listed.map(([name, content]) => (
          <li key={name}>
            <button type="button" class="quiet" aria-current={name === path} onClick={() => setChosen(name)}>
              <code>{name}</code> <small>{sizeOf(content)}</small>
            </button>
          </li>
        ))}
      </ul>
      <div class="file">
        <div class="toolbar">
          <code>{path}</code>
          <button type="button" class="quiet" onClick={() => download(path, [bytes.slice()])}>
            Save
          </button>
          <button
            type="button"
            class="quiet"
            disabled={Boolean(session.running)}
            onClick={() => setAsking(true)}
          >
            Remove
          </button>
        </div>
        {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard has to be able to scroll it */}
        <section key={path} aria-label={path} tabIndex={0}>
          <Content path={path} bytes={bytes} />
        </section>
      </div>
      {isAsking && (
        <Confirm
          title="Remove this file?"
          action="Remove"
          onAnswer={(confirmed) => {
            setAsking(false);
            if (confirmed) session.removeFile(path);
          }}
        >
          <code>{path}</code> will be gone for good, unless you save it first.
        </Confirm>
      )}
    </div>
  );
}
