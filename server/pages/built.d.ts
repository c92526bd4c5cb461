/** By file name. infra/build-pages.mjs writes the module. */
export const ASSETS: ReadonlyMap<string, { version: string; gzipBase64: string }>;
