/** The build replaces this with POLYCODE_BUILT_IN_PROXY_URL, for an operator who releases to their own users. */
export const BUILT_IN_PROXY_URL: string = "";
