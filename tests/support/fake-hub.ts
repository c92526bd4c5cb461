import { createHash } from "node:crypto";
import { httpServer, sendJson } from "./http-server.ts";

export const REPOSITORY = "maker/model-GGUF";

/**
 * A model hub with one repository. Like Hugging Face, it sends downloads on to another origin.
 * Each of `faults` answers one download in place of the well-behaved store.
 */
export async function fakeHub(files: Record<string, Buffer>, faults = [], repository = REPOSITORY) {
  const store = await httpServer(({ path, headers }, response) => {
    const bytes = files[path.slice(1)];
    const start = Number(/^bytes=(\d+)-$/.exec(headers.range ?? "")?.[1] ?? 0);
    if (faults.length > 0) return faults.shift()(response, bytes);
    response.writeHead(start ? 206 : 200).end(bytes.subarray(start));
  });
  const hub = await httpServer(({ path }, response) => {
    const [, name] = path.split(`/${repository}/resolve/main/`);
    if (name) return response.writeHead(302, { location: `${store.url}/${name}` }).end();
    if (path !== `/api/models/${repository}/tree/main`) return sendJson(response, 401, { error: "Invalid" });
    const listing = Object.entries(files).map(([path, bytes]) => {
      const size = bytes.length;
      const oid = createHash("sha1").update(`blob ${size}\0`).update(bytes).digest("hex");
      const lfs = { oid: createHash("sha256").update(bytes).digest("hex"), size };
      return { type: "file", path, oid, size, ...(!/\.(json|jinja)$/.test(path) && { lfs }) };
    });
    sendJson(response, 200, [{ type: "directory", path: "onnx", oid: "0".repeat(40), size: 0 }, ...listing]);
  });
  return { ...hub, downloads: store.requests };
}
