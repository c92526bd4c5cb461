import { fileURLToPath } from "node:url";

/** A folder for each released version, as that version left it. None is ever edited. */
export const SAMPLES = fileURLToPath(new URL("fixtures", import.meta.url));

/** What an operator can see of a proxy's database. */
export async function proxyState(proxy) {
  const { installs } = (await proxy.admin("/admin/installs?view=recent&days=2")).body;
  const { totals, models } = (await proxy.admin("/admin/usage")).body;
  return { installs, totals, models };
}
