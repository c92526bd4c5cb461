import type { Ref } from "preact";
import { useEffect, useImperativeHandle, useLayoutEffect, useRef, useState } from "preact/hooks";
import { decode } from "../../../../shared/files/text.ts";
import { oneLine } from "../../../../shared/terminal-text.ts";
import { CHART_LIBRARY, pathOf, servedFor } from "../../preview/addresses.ts";
import { type PreviewReport, type PreviewRequest, previewReport } from "../../preview/messages.ts";
import type { PageStores } from "../session/page-stores.ts";
import type { Files } from "../session/workspace.ts";

export type Offer = Extract<PreviewReport, { type: "link" | "download" }>;

export interface FrameControls {
  print(path: string): void;
}

interface Props {
  files: Files;
  /** Where the frame starts. */
  address: string;
  stores: PageStores;
  controls: Ref<FrameControls>;
  onArrive(path: string, address: string): void;
  onProblem(text: string): void;
  onOffer(offer: Offer): void;
  /** The frame holds no page of the workspace any more. With no reason, the proxy did not answer. */
  onLost(reason?: string): void;
}

/** A frame's word that it has arrived can come a little after its `load` event. */
const ARRIVAL_GRACE_MS = 2000;
const MOST_UNASKED_MOVES = 10;
const TITLE = document.title;

async function chartsFor(page?: Uint8Array): Promise<string | undefined> {
  if (!page || !CHART_LIBRARY.test(decode(page))) return undefined;
  const response = await fetch("/assets/charts.js");
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/** The sandbox that pages run in. It has no `allow-same-origin`, and nothing that it says is trusted. */
export function Frame({ files, address, stores, controls, onArrive, onProblem, onOffer, onLost }: Props) {
  const frame = useRef<HTMLIFrameElement>(null);
  const [start] = useState(address);
  const { current: journey } = useRef({ isUnderWay: true, unaskedMoves: 0, timer: 0 });
  // A sandbox's origin has no name.
  const send = (request: PreviewRequest) => frame.current?.contentWindow?.postMessage(request, "*");
  useImperativeHandle(controls, () => ({
    print(path) {
      // A browser names the PDF after the top page.
      document.title = path.replace(/^.*\/|\.\w+$/g, "");
      send({ type: "print" });
    },
  }));

  function arrive(at: string) {
    clearTimeout(journey.timer);
    journey.isUnderWay = false;
    const wanted = pathOf(at);
    const path = wanted && servedFor(wanted, files);
    if (!path) return onLost(`The page went to ${oneLine(wanted ?? at, 200)}, which does not exist.`);
    if (journey.unaskedMoves++ > MOST_UNASKED_MOVES) return onLost("The page kept reloading or redirecting.");
    onArrive(path, at);
    chartsFor(files.get(path)).then(
      (charts) => send({ type: "show", path, files, charts, stores: stores.current }),
      () => onLost(),
    );
  }

  function leave(byUser: boolean) {
    journey.isUnderWay = true;
    if (byUser) journey.unaskedMoves = 0;
  }

  useLayoutEffect(() => {
    function hear({ source, data }: MessageEvent<unknown>) {
      const report = source === frame.current?.contentWindow ? previewReport.safeParse(data).data : undefined;
      if (report?.type === "arrived") arrive(report.address);
      else if (report?.type === "printed") document.title = TITLE;
      else if (report?.type === "leaving") leave(report.byUser);
      else if (report?.type === "problem") onProblem(oneLine(report.text, 200));
      else if (report?.type === "stored") stores.replace(report.stores);
      else if (report) onOffer(report);
    }
    function refuse({ effectiveDirective, blockedURI }: SecurityPolicyViolationEvent) {
      if (effectiveDirective === "frame-src")
        onLost(
          `The page tried to go to ${blockedURI || "another address"}, and a preview cannot leave the workspace.`,
        );
    }
    addEventListener("message", hear);
    addEventListener("securitypolicyviolation", refuse);
    return () => {
      removeEventListener("message", hear);
      removeEventListener("securitypolicyviolation", refuse);
    };
  });
  useEffect(() => () => clearTimeout(journey.timer), [journey]);

  return (
    <iframe
      ref={frame}
      title="Preview"
      sandbox="allow-scripts allow-forms allow-modals"
      src={start}
      onLoad={() => {
        clearTimeout(journey.timer);
        if (journey.isUnderWay) journey.timer = window.setTimeout(() => onLost(), ARRIVAL_GRACE_MS);
      }}
    />
  );
}
