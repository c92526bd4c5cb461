import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { addressOf, isPage } from "../../preview/addresses.ts";
import { download } from "../session/downloads.ts";
import type { PageStores } from "../session/page-stores.ts";
import type { Files } from "../session/workspace.ts";
import { Frame, type FrameControls, type Offer } from "./preview-frame.tsx";

interface Props {
  files: Files;
  /** A new object opens its page afresh. */
  page: { path: string };
  stores: PageStores;
  onOpen(path: string): void;
  onSuggest(prompt: string): void;
}

const RETRY_MS = 3000;
const MAX_PROBLEMS = 5;
/** Set while a page runs. It outlives the tab's document only if that hung or crashed. */
const RUNNING_KEY = "polycode.previewing";
const THIS_DOCUMENT = String(performance.timeOrigin);
const hasCrashed = () => (sessionStorage.getItem(RUNNING_KEY) ?? THIS_DOCUMENT) !== THIS_DOCUMENT;
addEventListener("pagehide", () => sessionStorage.removeItem(RUNNING_KEY));

function OfferBar({ offer, onDone }: { offer: Offer; onDone(): void }) {
  if (offer.type === "link") {
    return (
      <p class="callout">
        <span class="address">This link leaves the preview: {offer.url}</span>
        <a class="button" href={offer.url} target="_blank" rel="noopener noreferrer" onClick={onDone}>
          Open
        </a>
      </p>
    );
  }
  function save(name: string, blob: Blob) {
    download(name, [blob]);
    onDone();
  }
  return (
    <p class="callout">
      <span class="address">The page offers a file: {offer.name}</span>
      <button type="button" onClick={() => save(offer.name, offer.blob)}>
        Save
      </button>
    </p>
  );
}

interface ShowingProps extends Omit<Parameters<typeof Frame>[0], "onProblem" | "onOffer" | "onLost"> {
  onFix(problems: string[]): void;
  onReload(): void;
}

/** One frame, and what the page in it has to say. */
function Showing({ onFix, onReload, onArrive, ...frame }: ShowingProps) {
  const [problems, setProblems] = useState<string[]>([]);
  const [offer, setOffer] = useState<Offer>();
  const [lost, setLost] = useState<{ reason?: string } | undefined>(() =>
    hasCrashed() ? { reason: "This page may have stopped the tab, so it was not run again." } : undefined,
  );

  useEffect(() => {
    const timer = lost && !lost.reason ? setTimeout(onReload, RETRY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [lost]);
  useLayoutEffect(() => {
    if (lost) sessionStorage.removeItem(RUNNING_KEY);
    else sessionStorage.setItem(RUNNING_KEY, THIS_DOCUMENT);
    return () => sessionStorage.removeItem(RUNNING_KEY);
  }, [lost]);

  if (lost) {
    return (
      <div class="nothing" role="status">
        <p>{lost.reason ?? "The preview did not load. Trying again…"}</p>
        <button type="button" onClick={onReload}>
          Show the page
        </button>
      </div>
    );
  }
  return (
    <>
      <Frame
        {...frame}
        onArrive={(path, address) => {
          setProblems([]);
          setOffer(undefined);
          onArrive(path, address);
        }}
        onProblem={(text) =>
          setProblems((all) => (all.includes(text) || all.length === MAX_PROBLEMS ? all : [...all, text]))
        }
        onOffer={setOffer}
        onLost={(reason) => setLost({ reason })}
      />
      <div role="status">
        {offer && <OfferBar offer={offer} onDone={() => setOffer(undefined)} />}
        {problems.length > 0 && (
          <div class="callout">
            <ul class="problems" aria-label="The page reports">
              {problems.map((text) => (
                <li key={text}>{text}</li>
              ))}
            </ul>
            <div class="actions">
              <button type="button" onClick={() => onFix(problems)}>
                Ask for a fix
              </button>
              <button type="button" class="quiet" onClick={() => setProblems([])}>
                Hide
              </button>
            </div>
          </div>
        )}
      </div>
    </>
  );
}

export function Preview({ files, page, stores, onOpen, onSuggest }: Props) {
  const controls = useRef<FrameControls>(null);
  const [reloads, setReloads] = useState(0);
  const [visited, setVisited] = useState<{ from: Props["page"]; path: string; address: string }>();
  const { path, address } =
    visited?.from === page && files.has(visited.path) ? visited : { ...page, address: addressOf(page.path) };
  // A new key is a new frame, in which nothing of the last page still runs.
  const key = useMemo(() => crypto.randomUUID(), [files, page, reloads]);
  const reload = () => setReloads((count) => count + 1);

  return (
    <div class="preview">
      <div class="toolbar">
        <select aria-label="Page" value={path} onChange={(event) => onOpen(event.currentTarget.value)}>
          {[...files.keys()]
            .filter((name) => isPage(name) || name === path)
            .sort()
            .map((name) => (
              <option key={name}>{name}</option>
            ))}
        </select>
        <button type="button" class="quiet" onClick={reload}>
          Reload
        </button>
        <button type="button" class="quiet" onClick={() => controls.current?.print(path)}>
          Print
        </button>
      </div>
      <Showing
        key={key}
        files={files}
        address={address}
        stores={stores}
        controls={controls}
        onArrive={(path, address) => setVisited({ from: page, path, address })}
        onFix={(problems) => onSuggest(`Fix this in ${path}: ${problems.join(" ")}`)}
        onReload={reload}
      />
    </div>
  );
}
