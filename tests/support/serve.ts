import { machine } from "./machine.ts";
import { ADMIN_TOKEN, proxyClient } from "./proxy-client.ts";

/** The built `polycode serve`, in a process of its own until the test ends. Pass a `host` again to restart it. */
export async function serve(variables: Record<string, string>, host = machine()) {
  const env = { POLYCODE_ADMIN_TOKEN: ADMIN_TOKEN, ...variables };
  const { child, output, done } = host.start(["serve", "--port", "0"], { env });
  const url = await new Promise<string>((resolve, reject) => {
    child.stderr.on("data", () => {
      const address = /^Listening on (\S+)\n/.exec(output.stderr)?.[1];
      if (address) resolve(address);
    });
    void done.then(({ stderr }) => reject(new Error(`polycode serve stopped: ${stderr}`)));
  });
  return { ...proxyClient(url), host, child, output, done };
}
