import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { decode } from "../../../../shared/files/text.ts";
import { isJsonObject } from "../../../../shared/json.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import { CHART_LIBRARY, isPage, type PreviewRequest } from "../../preview/messages.ts";
import type { Files } from "../session/workspace.ts";

interface Props {
  files: Files;
  path: string;
  onOpen(path: string): void;
  onSuggest(prompt: string): void;
}

interface FrameProps extends Props {
  print: boolean;
  onPrinted(): void;
}

async function chartsFor(page?: Uint8Array): Promise<string | undefined> {
  if (!page || !CHART_LIBRARY.test(decode(page))) return undefined;
  const response = await fetch("/assets/charts.js").catch(() => undefined);
  return response?.ok ? response.text() : undefined;
}

/** One showing of one page. It has no `allow-same-origin`, and may open a dialog only once the user asks to print. */
function Frame({ files, path, print, onOpen, onSuggest, onPrinted }: FrameProps) {
  const frame = useRef<HTMLIFrameElement>(null);
  const charts = useMemo(() => chartsFor(files.get(path)), [files, path]);
  const [problem, setProblem] = useState<string>();

  useLayoutEffect(() => {
    function hear({ source, data }: MessageEvent<unknown>) {
      if (source !== frame.current?.contentWindow || !isJsonObject(data)) return;
      const { type, text, path: target } = data;
      if (type === "printed" && print) onPrinted();
      if (type === "problem" && typeof text === "string") setProblem((first) => first ?? oneLine(text, 200));
      // Only after a click, or two pages could send the frame back and forth for ever.
      if (type === "open" && navigator.userActivation.isActive && typeof target === "string")
        if (isPage(target) && files.has(target)) onOpen(target);
    }
    addEventListener("message", hear);
    return () => removeEventListener("message", hear);
  });

  /** At each load, since a page may reload itself. Once a page is shown, the frame no longer listens. */
  async function send() {
    const request: PreviewRequest = { path, files, print, charts: await charts };
    // A sandbox's origin has no name.
    frame.current?.contentWindow?.postMessage(request, "*");
  }

  return (
    <>
      <iframe
        ref={frame}
        title={`Preview of ${path}`}
        sandbox={print ? "allow-scripts allow-forms allow-modals" : "allow-scripts allow-forms"}
        src="/play/preview"
        onLoad={send}
      />
      {problem && (
        <p class="callout" role="status">
          The page reports: {problem}
          <button type="button" onClick={() => onSuggest(`Fix this in ${path}: ${problem}`)}>
            Ask for a fix
          </button>
        </p>
      )}
    </>
  );
}

export function Preview(props: Props) {
  const { files, path, onOpen } = props;
  const [showing, setShowing] = useState<{ printOf?: Files; path?: string }>({});
  const print = showing.printOf === files && showing.path === path;
  useLayoutEffect(() => {
    if (!print) return;
    // A browser names the PDF after the top page.
    const { title } = document;
    document.title = path.replace(/^.*\/|\.\w+$/g, "");
    return () => {
      document.title = title;
    };
  }, [print, path]);
  // A new key is a new frame, in which nothing of the last page still runs.
  const key = useMemo(() => crypto.randomUUID(), [files, path, showing]);
  return (
    <div class="preview">
      <div class="toolbar">
        <select aria-label="Page" value={path} onChange={(event) => onOpen(event.currentTarget.value)}>
          {[...files.keys()]
            .filter(isPage)
            .sort()
            .map((page) => (
              <option key={page}>{page}</option>
            ))}
        </select>
        <button type="button" class="quiet" onClick={() => setShowing({})}>
          Reload
        </button>
        <button type="button" class="quiet" onClick={() => setShowing({ printOf: files, path })}>
          Print
        </button>
      </div>
      <Frame key={key} {...props} print={print} onPrinted={() => setShowing({})} />
    </div>
  );
}
