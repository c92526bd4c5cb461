// Runs inside the sandboxed frame. Model markup is parsed here and nowhere else.
import { handleLeaving } from "./leaving.ts";
import { Linker } from "./linker.ts";
import { serveFiles } from "./loading.ts";
import type { PreviewRequest, Showing } from "./messages.ts";
import { complain, playground, report } from "./report.ts";
import { provideStorage } from "./storage.ts";

const SMALLEST_ZOOM = 0.25;

/** The policy stops WebRTC in some browsers only, and silently. This covers the others' top document, and says so. */
function withholdWebRtc(): void {
  function refuse(): never {
    const text = "WebRTC is blocked: a preview has no network.";
    complain(text);
    throw new DOMException(text, "NotAllowedError");
  }
  Object.assign(window, { RTCPeerConnection: refuse, webkitRTCPeerConnection: refuse });
}

/** Shrinks a page that is wider than the frame, as a phone's browser would. Paper is not affected. */
function fitToWidth(): void {
  const sheet = new CSSStyleSheet();
  document.adoptedStyleSheets = [sheet];
  function fit() {
    sheet.replaceSync("");
    // A centred page overflows on both sides, and only one can be measured, so this takes a few rounds.
    for (let zoom = 1, round = 0; round < 8; round++) {
      const { clientWidth, scrollWidth } = document.documentElement;
      if (scrollWidth <= clientWidth + 1) return;
      zoom = Math.max(SMALLEST_ZOOM, (zoom * clientWidth) / scrollWidth);
      sheet.replaceSync(`@media screen { html { zoom: ${zoom} } }`);
    }
  }
  for (const event of ["load", "resize"]) addEventListener(event, fit);
}

function show(showing: Showing): void {
  const linker = new Linker(showing);
  const markup = linker.markup();
  // This drops every listener, so they are added after it.
  document.open();
  addEventListener("message", hear);
  addEventListener("error", ({ message }) => complain(message));
  addEventListener("unhandledrejection", ({ reason }) => complain(String(reason)));
  addEventListener("afterprint", () => report({ type: "printed" }));
  withholdWebRtc();
  provideStorage(showing.stores);
  serveFiles(linker, showing);
  handleLeaving(linker, showing);
  fitToWidth();
  document.write(markup);
  document.close();
}

function hear({ source, data }: MessageEvent<PreviewRequest>): void {
  if (source !== playground) return;
  if (data.type === "show") show(data);
  else if (data.type === "print") print();
}

addEventListener("message", hear);
report({ type: "arrived", address: location.pathname + location.search + location.hash });
