/**
 * Bakes an operator's proxy address into the bundle. Without one, the source's empty address stands.
 * @param {string | undefined} address
 * @returns {import("esbuild").Plugin}
 */
export function builtInProxy(address) {
  // Everyone who installs the release can read the address, so it must hold no password or query.
  if (address && !(URL.canParse(address) && /^https?:\/\/[^\s@?#]+$/.test(address)))
    throw new Error(
      "POLYCODE_BUILT_IN_PROXY_URL must be an http(s) address with no user name, password or query.",
    );
  return {
    name: "built-in-proxy",
    setup(bundler) {
      if (!address) return;
      bundler.onLoad({ filter: /[\\/]providers[\\/]built-in-proxy\.ts$/ }, () => ({
        contents: `export const BUILT_IN_PROXY_URL = ${JSON.stringify(address)};`,
      }));
    },
  };
}
