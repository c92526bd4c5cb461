// These packages are CommonJS, whose named exports the bundle loses when they are imported lazily themselves.
export { HttpProxyAgent } from "http-proxy-agent";
export { HttpsProxyAgent } from "https-proxy-agent";
