// How a command is started in bubblewrap. What it may see there is the business of mounts.ts.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { oneLine } from "../../../shared/terminal-text.ts";
import type { Config } from "../../config/config.ts";
import { findOutsideProject } from "../places.ts";

const PROBE_TIMEOUT_MS = 10_000;
const WHOLE_DISK = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"];
/** What root needs to work on files that others own. None of these can undo a mount. */
const ROOT_KEEPS = ["CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER", "CAP_NET_BIND_SERVICE"];
const [PERL, SETPRIV] = ["/usr/bin/perl", "/usr/bin/setpriv"];

/**
 * Abstract Unix sockets, such as X11's, belong to the network and so cannot be hidden by a mount. Since Linux 6.12,
 * Landlock can shut out those made outside. Node cannot make its system calls, and Perl can.
 */
const SHUT_OUT_SOCKETS =
  '$scope = pack "Q3", 0, 0, 1; $rules = syscall 444, $scope, 24, 0; $rules < 0 or syscall 446, $rules, 0; exec { $ARGV[0] } @ARGV; exit 127';

/** Waits for polycode to close its input or die, and then clears up. As process 1 it also collects the dead. */
const KEEPER =
  'echo; until (read _ || :); do :; done; [ $$ = 1 ] && kill -9 -1; chmod -R u+rwx "$0"; rm -rf "$0"';

/** Gives the argv that runs `argv` under bubblewrap's `options`. */
export type Launcher = (options: string[], argv: string[]) => string[];

/** Tries bubblewrap, and says why it cannot be used if it cannot. */
export function probeSandbox(config: Config): { bwrap: string } | { problem: string } {
  if (process.platform !== "linux") return { problem: "bubblewrap runs only on Linux" };
  const bwrap = findOutsideProject(config, "bwrap");
  if (!bwrap) return { problem: "bubblewrap is not installed" };
  const fault = faultOf(launcher(bwrap, ["--unshare-pid", "--unshare-net"]));
  return fault === undefined ? { bwrap } : { problem: `bubblewrap failed (${fault})` };
}

function faultOf(launch: Launcher): string | undefined {
  const [program = "", ...args] = launch(WHOLE_DISK, ["/bin/sh", "-c", ":"]);
  const { status, stderr, error } = spawnSync(program, args, { env: {}, timeout: PROBE_TIMEOUT_MS });
  return status === 0 ? undefined : oneLine(error?.message ?? String(stderr).trim().split("\n").at(-1) ?? "");
}

function launcher(bwrap: string, always: string[], enter: string[] = []): Launcher {
  const [rights, lower] = rootRestraints();
  const landlock = existsSync(PERL) ? [PERL, "-e", SHUT_OUT_SOCKETS, "--"] : [];
  const shared = [...always, ...rights, "--setenv", "PERL_BADLANG", "0"];
  return (options, argv) => [...enter, bwrap, ...shared, ...options, "--", ...lower, ...landlock, ...argv];
}

/**
 * Bubblewrap itself sees the whole disk, and /proc shows that view to any process with the same rights. A user
 * namespace parts the two. Root would lose other users' files in one, so its commands get one right less instead.
 */
function rootRestraints(): [options: string[], wrapper: string[]] {
  if (process.getuid?.() !== 0) return [[], []];
  const keep = (names: string[]) => ["--cap-drop", "ALL", ...names.flatMap((name) => ["--cap-add", name])];
  if (!existsSync(SETPRIV)) return [["--unshare-user", ...keep(ROOT_KEEPS)], []];
  return [keep([...ROOT_KEEPS, "CAP_SETPCAP"]), [SETPRIV, "--bounding-set=-setpcap", "--inh-caps=-setpcap"]];
}

/** What the commands of one session share. They can reach and stop each other's processes, and nobody else's. */
export interface Enclosure {
  /** A temporary folder that goes with it. */
  folder: string;
  launch: Launcher;
  isOpen(): boolean;
  /** Ends every process in it. */
  close(): Promise<void>;
}

/** Writes to `stores` go to a layer that is thrown away, where the system has overlays. */
export async function openEnclosure(config: Config, bwrap: string, stores: string[]): Promise<Enclosure> {
  const folder = realpathSync(mkdtempSync(join(config.env.TMPDIR || "/tmp", "polycode-sandbox-")));
  const apart = ["--unshare-pid", ...(config.settings.sandbox.network ? [] : ["--unshare-net"])];
  const layers = stores.flatMap((store, index) => {
    const [upper, work] = [join(folder, `upper-${index}`), join(folder, `work-${index}`)];
    for (const each of [upper, work]) mkdirSync(each);
    return ["--overlay-src", store, "--overlay", upper, work, store];
  });
  const nsenter = findOutsideProject(config, "nsenter");
  const namespaces = [
    bwrap,
    "--dev-bind",
    "/",
    "/",
    ...apart,
    "--as-pid-1",
    "--proc",
    "/proc",
    "--info-fd",
    "3",
  ];
  const asUser = process.getuid?.() === 0 ? [] : ["--user", "--preserve-credentials"];
  const entered = [...asUser, "--mount", "--pid", ...(apart.length > 1 ? ["--net"] : [])];

  for (const overlays of nsenter ? [layers, []] : []) {
    const keeper = await startKeeper([...namespaces, ...overlays], folder, config);
    if (!keeper) continue;
    const info = JSON.parse(await text(keeper.stdio[3] as Socket)) as { "child-pid": number };
    const launch = launcher(bwrap, [], [nsenter ?? "", `--target=${info["child-pid"]}`, ...entered]);
    if (faultOf(launch) === undefined) return enclosure(folder, launch, keeper);
    await enclosure(folder, launch, keeper).close();
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    break;
  }
  // Where a namespace cannot be entered, each command has its own, and cannot stop what another left running.
  const keeper = await startKeeper([], folder, config);
  if (keeper) return enclosure(folder, launcher(bwrap, apart), keeper);
  rmSync(folder, { recursive: true, force: true });
  throw new Error("The sandbox could not be started.");
}

async function startKeeper(
  wrapper: string[],
  folder: string,
  config: Config,
): Promise<ChildProcess | undefined> {
  const [program = "", ...args] = [...wrapper, "/bin/sh", "-c", KEEPER, folder];
  const PATH = join(findOutsideProject(config, "rm") ?? "/bin/rm", "..");
  const keeper = spawn(program, args, {
    cwd: "/",
    env: { PATH },
    detached: true,
    stdio: ["pipe", "pipe", "ignore", "pipe"],
  });
  keeper.stdin?.on("error", () => {});
  const started = once(keeper.stdout as Socket, "data").then(() => keeper);
  return Promise.race([started, once(keeper, "exit").then(() => undefined)]);
}

function enclosure(folder: string, launch: Launcher, keeper: ChildProcess): Enclosure {
  for (const handle of [keeper, ...keeper.stdio] as (Socket | null)[]) handle?.unref();
  const isOpen = () => keeper.exitCode === null && keeper.signalCode === null;
  async function close(): Promise<void> {
    if (!isOpen()) return;
    keeper.ref();
    keeper.stdin?.end();
    await once(keeper, "exit");
  }
  return { folder, launch, isOpen, close };
}
