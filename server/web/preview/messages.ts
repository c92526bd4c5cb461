// What the playground and its preview frame say to each other.

export interface PreviewRequest {
  /** The page to show. */
  path: string;
  files: ReadonlyMap<string, Uint8Array>;
  /** React and Recharts as one script, when a page needs them. */
  charts?: string;
  print: boolean;
}

/** A model's page can send these too, so the playground checks each and only ever shows its text. */
export type PreviewReport =
  { type: "problem"; text: string } | { type: "open"; path: string } | { type: "printed" };

/** The address of React or Recharts on a CDN, in any version. */
export const CHART_LIBRARY = /\/\/[\w./-]+\/(?:react|react-dom|react-is|prop-types|recharts)[@/]/;

export const isPage = (path: string): boolean => /\.(html?|svg)$/i.test(path);
