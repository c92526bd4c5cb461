// Publishes to `next`, probes what the registry then serves, and only then moves `latest`. See docs/releasing.md.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { name } from "../../package.json";
import { messageOf } from "../../shared/errors.ts";
import { candidateAt, reachesModel } from "./candidate.ts";
import { PROBES } from "./probes.ts";
import { install, pack, promote, publish, published } from "./registry.ts";

/** A registry may take a while to serve what it has just accepted. */
const APPEAR_WITHIN_MS = 180_000;

const { env } = process;
const scratch = mkdtempSync(join(tmpdir(), "polycode-release-"));
try {
  const { values } = parseArgs({ options: { "dry-run": { type: "boolean" } } });
  // Without `--` before the flag, npm keeps it and sets this instead.
  if (values["dry-run"] || env.npm_config_dry_run === "true") probeLatest();
  else await release();
} catch (error) {
  console.error(`${messageOf(error)}\nThe gate did not move \`latest\`.`);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}

function probeLatest(): void {
  delete env.npm_config_dry_run;
  const latest = published(`${name}@latest`);
  if (!latest) throw new Error(`The registry has no ${name}@latest to probe.`);
  probe(`${name}@${latest.version}`, latest.version);
  console.log("Dry run: nothing was published.");
}

async function release(): Promise<void> {
  if (!reachesModel(env))
    throw new Error(
      "The probes need a model. Set POLYCODE_BUILT_IN_PROXY_URL, POLYCODE_PROXY_URL or a key such as GROQ_API_KEY.",
    );
  const { version, integrity, tarball } = pack(scratch);
  const spec = `${name}@${version}`;
  const latest = published(`${name}@latest`);
  const earlier = published(spec);
  if (earlier && earlier.integrity !== integrity)
    throw new Error(`${spec} is already published, with other contents. Raise the version.`);

  // A registry makes a package's first version `latest`, whatever tag it is given.
  if (!latest) probe(tarball, version);
  if (!earlier) publish(tarball, "next");
  await untilServed(spec);
  probe(spec, version);

  if (latest && !supersedes(version, latest.version))
    console.log(
      `${spec} passed. It is a pre-release or not the newest, so \`latest\` stays at ${latest.version}.`,
    );
  else promote(spec);
}

function supersedes(version: string, latest: string): boolean {
  const [latestStable = ""] = latest.split("-");
  return !version.includes("-") && version.localeCompare(latestStable, "en", { numeric: true }) >= 0;
}

async function untilServed(spec: string): Promise<void> {
  const deadline = Date.now() + APPEAR_WITHIN_MS;
  while (!published(spec)) {
    if (Date.now() > deadline)
      throw new Error(`The registry does not serve ${spec} yet. Run the gate again.`);
    await sleep(5_000);
  }
}

/** Stops at the first failure, so a key goes only to a command that has shown itself to be polycode. */
function probe(spec: string, version: string): void {
  console.log(`Probing ${spec}`);
  const folder = mkdtempSync(join(scratch, "probe-"));
  const candidate = candidateAt(install(spec, join(folder, "prefix")), version, folder, env);
  for (const [title, run] of Object.entries(PROBES)) {
    try {
      run(candidate);
    } catch (error) {
      throw new Error(`FAILED ${title}: ${messageOf(error)}`);
    }
    console.log(`passed ${title}`);
  }
}
