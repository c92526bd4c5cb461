// How a command is started in bubblewrap. What it may see there is the business of mounts.ts.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, realpathSync } from "node:fs";
import { rm } from "node:fs/promises";
import type { Socket } from "node:net";
import { delimiter, dirname, join } from "node:path";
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

/**
 * Covers each folder that it is given with an overlay, and prints a 1 or a 0 for each. Then it waits for polycode to
 * close its input or die, and clears up. As process 1 it also collects the dead.
 */
const KEEPER = `for store; do
  layer=$(mktemp -d "$0/layer-XXXXXX"); mkdir "$layer/upper" "$layer/work"
  mount -n -t overlay -o "userxattr,lowerdir=$store,upperdir=$layer/upper,workdir=$layer/work" overlay "$store"
  covered=$covered$(($? == 0))
done
echo "$covered"
until (read _ || :); do :; done
[ $$ = 1 ] && kill -9 -1
rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }`;
const KEEPERS_NAMESPACES = "--dev-bind / / --as-pid-1 --proc /proc --cap-add ALL --info-fd 3".split(" ");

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
  /** The stores that commands may write, because their writes go to a layer that is thrown away. */
  covered: string[];
  launch: Launcher;
  isOpen(): boolean;
  /** Ends every process in it. */
  close(): Promise<void>;
}

export async function openEnclosure(config: Config, bwrap: string, stores: string[]): Promise<Enclosure> {
  const { network } = config.settings.sandbox;
  const apart = ["--unshare-pid", ...(network ? [] : ["--unshare-net"])];
  const nsenter = findOutsideProject(config, "nsenter");
  if (nsenter) {
    const { pid, ...shared } = await startKeeper(config, [bwrap, ...apart, ...KEEPERS_NAMESPACES], stores);
    const asUser = process.getuid?.() === 0 ? [] : ["--user", "--preserve-credentials"];
    const launch = launcher(
      bwrap,
      [],
      [nsenter, `--target=${pid}`, ...asUser, "--mount", "--pid", ...(network ? [] : ["--net"])],
    );
    if (shared.isOpen() && faultOf(launch) === undefined) return { ...shared, launch };
    await shared.close();
  }
  // Where namespaces cannot be entered, each command has its own, and cannot stop what another left running.
  return { ...(await startKeeper(config, [], [])), launch: launcher(bwrap, apart) };
}

async function startKeeper(config: Config, wrapper: string[], stores: string[]) {
  const folder = realpathSync(mkdtempSync(join(config.env.TMPDIR || "/tmp", "polycode-sandbox-")));
  const [program = "", ...args] = [...wrapper, "/bin/sh", "-c", KEEPER, folder, ...stores];
  const PATH = ["rm", "mktemp", "mount"]
    .map((name) => dirname(findOutsideProject(config, name) ?? "/bin/sh"))
    .join(delimiter);
  const keeper = spawn(program, args, {
    cwd: "/",
    env: { PATH },
    detached: true,
    stdio: ["pipe", "pipe", "ignore", "pipe"],
  });
  const [input, output, , info] = keeper.stdio as [Socket, Socket, null, Socket, undefined];
  input.on("error", () => {});
  const told = wrapper.length > 0 ? text(info) : "";
  const ended = once(keeper, "exit");
  const [report] = await Promise.race([once(output, "data"), ended.then(() => [""])]);
  const pid = /"child-pid": (\d+)/.exec(await told)?.[1];
  for (const handle of [keeper, output, info]) handle.unref();
  return {
    folder,
    pid,
    covered: stores.filter((_store, index) => String(report)[index] === "1"),
    isOpen: () => keeper.exitCode === null && keeper.signalCode === null,
    async close() {
      keeper.ref();
      input.end();
      await ended;
      await rm(folder, { recursive: true, force: true });
    },
  };
}
