import { messageOf, UsageError } from "../../shared/errors.ts";
import { installCommand, PACKAGES, type Program, startAgent } from "./agent-process.ts";
import type { Driver, Launch, Place } from "./driver.ts";

const VERSION_TIMEOUT_MS = 30_000;
/** Every agent greets well within this, in a version that we can drive. */
const SILENCE_MS = 10_000;

const isOlder = (version: string, than: string) => version.localeCompare(than, "en", { numeric: true }) < 0;

/** Undefined when it prints none. Rejects when it does not run. */
export async function versionOf(
  program: Program,
  place: Place & { signal?: AbortSignal },
): Promise<string | undefined> {
  const signal = AbortSignal.any([
    AbortSignal.timeout(VERSION_TIMEOUT_MS),
    ...(place.signal ? [place.signal] : []),
  ]);
  const agent = startAgent(program, ["--version"], { ...place, signal, onLine: undefined });
  agent.endInput();
  const { ok, stdout, stderr, failure } = await agent.exited;
  if (!ok) throw failure;
  return /\d+\.\d+\.\d+/.exec(stdout.trim() || stderr)?.[0];
}

/** What is wrong with a version, if anything. */
export function versionFault(
  program: Program,
  version: string,
): { text: string; isFatal: boolean } | undefined {
  const { tested, oldest } = PACKAGES[program];
  if (oldest && isOlder(version, oldest))
    return {
      text: `${program} ${version} cannot be driven: polycode needs ${oldest} or newer.`,
      isFatal: true,
    };
  if (!isOlder(version, tested)) return undefined;
  return { text: `${program} ${version} is older than the tested ${tested}.`, isFatal: false };
}

/** Asking for the version costs a process, so it waits for a failure or a silence, unless old ones are known to hang. */
export function withVersionCheck(program: Program, driver: Driver): Driver {
  async function checked<Result>(
    launch: Launch,
    work: (watched: Launch) => Promise<Result>,
  ): Promise<Result> {
    const done = new AbortController();
    const signal = AbortSignal.any([launch.signal, done.signal]);
    let asked: Promise<ReturnType<typeof versionFault>> | undefined;
    const fault = () =>
      (asked ??= versionOf(program, { ...launch, signal }).then(
        (version) => (version ? versionFault(program, version) : undefined),
        () => undefined,
      ));
    const remedy = (text: string) => `${text} Update it with: ${installCommand(program)}`;

    const known = PACKAGES[program].oldest ? await fault() : undefined;
    if (known?.isFatal) throw new UsageError(remedy(known.text));
    let isSilent = true;
    const silence = setTimeout(async () => {
      if (isSilent && (await fault()) && isSilent) done.abort(new Error(`${program} does not answer.`));
    }, SILENCE_MS);
    try {
      return await work({
        ...launch,
        signal,
        onLine(line) {
          isSilent = false;
          launch.onLine?.(line);
        },
      });
    } catch (error) {
      const found = error instanceof UsageError || launch.signal.aborted ? undefined : await fault();
      throw found ? new Error(`${messageOf(error)}\n${remedy(found.text)}`, { cause: error }) : error;
    } finally {
      clearTimeout(silence);
      done.abort();
    }
  }
  return {
    ...driver,
    run: (turn) => checked(turn, (watched) => driver.run({ ...turn, ...watched })),
    fork: (session, launch) => checked(launch, (watched) => driver.fork(session, watched)),
  };
}
