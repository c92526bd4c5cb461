import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openSessionLog } from "../../cli/history/session-log.ts";
import { grantsRights } from "../../cli/safety/places.ts";
import { WatchedTurn } from "../../cli/session/watched-turn.ts";
import { TurnCheckpoint } from "../../cli/workspace/checkpoints.ts";
import { diskWorkspace } from "../../cli/workspace/disk.ts";
import { projectOf } from "../../cli/workspace/snapshot.ts";
import { redo, rewindFiles, undo } from "../../cli/workspace/undo.ts";
import { redact } from "../../shared/secrets.ts";
import { place } from "./history.ts";
import { prompt, turnEnd } from "./recorded-events.ts";

export const neverAsked = async (path) => expect.unreachable(`asked about ${path}`);

/** Every path under a folder but `.git`, with its kind, mode and content. */
export function treeOf(folder, prefix = "") {
  const tree = {};
  for (const name of fs.readdirSync(folder).filter((name) => name !== ".git")) {
    const [full, path] = [join(folder, name), prefix + name];
    const stats = fs.lstatSync(full);
    const mode = (stats.mode & 0o777).toString(8);
    if (stats.isSymbolicLink()) tree[path] = `-> ${fs.readlinkSync(full)}`;
    else if (stats.isFile()) tree[path] = `${mode} ${fs.readFileSync(full, "latin1")}`;
    else Object.assign(tree, { [path]: `${mode}/` }, treeOf(full, `${path}/`));
  }
  return tree;
}

/** A project with no git, and sessions in it whose commands are functions. */
export function project(files = {}, { env = {}, folder = "." } = {}) {
  const { home, cwd: root } = place(files);
  const paths = { home, root, cwd: join(root, folder), userHome: dirname(home) };
  const at = (path) => join(paths.cwd, path);
  const reach = (session?, mayOverwrite: (path) => Promise<boolean> = neverAsked) => ({
    ...projectOf(paths, env),
    session,
    mayOverwrite,
  });
  return {
    ...paths,
    at,
    reach,
    read: (path) => fs.readFileSync(at(path), "latin1"),
    put(path, content) {
      fs.mkdirSync(dirname(at(path)), { recursive: true });
      fs.writeFileSync(at(path), content);
    },
    remove: (path) => fs.rmSync(at(path), { recursive: true, force: true }),
    tree: () => treeOf(root),
    undo: (ask?) => undo(reach(undefined, ask)),
    redo: (ask?) => redo(reach(undefined, ask)),
    session: (changes = {}) => session({ ...paths, env, settings: { hooks: {} }, ...changes }, reach),
  };
}

function session(config, reach) {
  const log = openSessionLog({ ...config, redact });
  onTestFinished(() => log.close());
  const [warnings, calls, turnIds] = [[], [], []];
  const guard = {
    admitCall: async (call) => calls.push(call) && { approval: "allowed", grant: {} },
    reviewResult: async (_call, output) => output,
    redact,
  };
  const watching = {
    config,
    disk: diskWorkspace(config.cwd),
    safety: { guard, canRead: () => true },
    notify: (_level, text) => warnings.push(text),
  };
  const { signal } = new AbortController();

  /** `act` gets `write`, `remove`, `run`, `start` and `mcp`, which make one call each. */
  async function turn(text, act = async (_calls): Promise<unknown> => undefined) {
    const id = log.append(prompt(text));
    turnIds.push(id);
    const watched = new WatchedTurn(watching, { id, prompt: text, session: log.id });
    const changed = [];
    async function call(effect, run, leftRunning?) {
      const guarded = { id: "c1", name: "tool", input: {}, subject: "", effects: [effect] };
      const admission = await watched.admitCall(guarded, signal);
      if ("reason" in admission) throw new Error(admission.reason);
      await run();
      const { changes } = await watched.reviewResult(guarded, { text: "", leftRunning }, signal);
      if (changes) log.append({ type: "changes", cause: "call", ...changes });
      changed.push(...(changes?.files ?? []).map(({ path }) => path));
      return changes;
    }
    try {
      await act({
        write: (path, text) =>
          call({ type: "write", path }, () => watched.workspace.write(path, Buffer.from(text))),
        start: (ended = new Promise(() => {})) =>
          call({ type: "command", command: "make &" }, () => {}, ended),
        mcp: (work) => call({ type: "unknown" }, work),
        remove: (path) => call({ type: "write", path }, () => watched.workspace.remove(path)),
        run: (work, command = "rm -r things") => call({ type: "command", command }, work),
      });
    } finally {
      await watched.end();
    }
    log.append({ ...turnEnd("ok"), changed_files: changed });
  }

  return {
    id: log.id,
    turn,
    turnIds,
    warnings,
    calls,
    undo: (ask?) => undo(reach(log.id, ask)),
    redo: (ask?) => redo(reach(log.id, ask)),
    rewind: (at, ask?) => rewindFiles(reach(log.id, ask), turnIds[at]),
  };
}

export function replayTarget({ home, cwd }) {
  const project = projectOf({ home, cwd, root: cwd, userHome: dirname(home) }, {});
  const checkpoint = new TurnCheckpoint(project, { id: "replay", title: "replay" });
  return { cwd, checkpoint, isProtected: grantsRights };
}
