// What a browser may do with each reply.

function headers(...directives: string[]): Record<string, string> {
  return {
    "content-security-policy": [
      "default-src 'none'",
      "base-uri 'none'",
      "form-action 'none'",
      ...directives,
    ].join("; "),
    "cache-control": "no-cache",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
  };
}

/** Only the proxy's own files run, and with no trusted type allowed, no string can become markup. */
export const PAGE_POLICY = headers(
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self' blob:",
  "connect-src 'self'",
  // This also stops a preview from sending its frame to another host.
  "frame-src 'self'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
);

/** A model's page runs freely, but with an origin of its own and no address that it may load, the proxy's included. */
export const PREVIEW_POLICY = {
  ...headers(
    "sandbox allow-scripts allow-forms allow-modals",
    "script-src 'unsafe-inline' 'unsafe-eval' data:",
    "style-src 'unsafe-inline' data:",
    "img-src data: blob:",
    "font-src data:",
    "media-src data: blob:",
    "connect-src data: blob:",
    "webrtc 'block'",
    "frame-ancestors 'self'",
  ),
  // Chromium ignores the `webrtc` directive, and obeys this instead.
  "connection-allowlist": "(response-origin);webrtc=block",
};
