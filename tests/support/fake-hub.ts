import { createHash } from "node:crypto";
import { httpServer, sendJson } from "./http-server.ts";

export const REPOSITORY = "maker/model-GGUF";

/**
 * A model hub with one repository. Like Hugging Face, it sends downloads on to another origin.
 * Each of `faults` answers one download in place of the well-behaved store.
 */
export async function fakeHub(files: Record<string, Buffer>, faults = []) {
  const store = await httpServer(({ path, headers }, response) => {
    const bytes = files[path.slice(1)];
    const start = Number(/^bytes=(\d+)-$/.exec(headers.range ?? "")?.[1] ?? 0);
    if (faults.length > 0) return faults.shift()(response, bytes);
    response.writeHead(start ? 206 : 200).end(bytes.subarray(start));
  });
  const hub = await httpServer(({ path }, response) => {
    const [, name] = path.split(`/${REPOSITORY}/resolve/main/`);
    if (name) return response.writeHead(302, { location: `${store.url}/${name}` }).end();
    if (path !== `/api/models/${REPOSITORY}/tree/main`) return sendJson(response, 401, { error: "Invalid" });
    const listing = Object.entries(files).map(([path, bytes]) => ({
      path,
      lfs: { oid: createHash("sha256").update(bytes).digest("hex"), size: bytes.length },
    }));
    sendJson(response, 200, [{ path: "README.md" }, ...listing]);
  });
  return { ...hub, downloads: store.requests };
}
