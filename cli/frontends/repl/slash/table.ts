import { oneLine } from "../../../../shared/terminal-text.ts";
import { nearestWord } from "../../../nearest-word.ts";
import type { Session } from "../../../session/session.ts";
import { showPlan } from "../plans.ts";
import type { CommandHost, ReplHost, SlashCommand } from "./command.ts";
import { context } from "./context.ts";
import * as conversation from "./conversation.ts";
import { jobs } from "./jobs.ts";
import * as record from "./record.ts";
import * as route from "./route.ts";

type Commands<Host> = Record<string, SlashCommand<Host>>;

const always = () => true;

// These are too heavy to load with every start.
const checkpoints = () => import("./checkpoints.ts");
const project = () => import("./project.ts");
const clipboard = () => import("../clipboard.ts");

/** These work in an editor too. */
export const PORTABLE: Commands<CommandHost> = {
  model: { takes: "[name]", description: "change the model, provider or preset", run: route.model },
  effort: { takes: "[level]", description: "change how much the model reasons", run: route.effort },
  mode: {
    takes: "[mode]",
    description: "change what needs your approval",
    isInstant: (argument) => argument !== "",
    run: conversation.mode,
  },
  agent: {
    takes: "<name> <task>",
    description: "give a task to a sub-agent",
    run: conversation.agent,
  },
  review: {
    takes: "[base] [focus]",
    description: "review the uncommitted changes, or the branch's",
    isReplaceable: true,
    run: async (...given) => (await project()).review(...given),
  },
  init: {
    description: "draft a short AGENTS.md for this project",
    isReplaceable: true,
    run: async (...given) => (await project()).init(...given),
  },
  context: { description: "show what fills the model's window", isInstant: always, run: context },
  compact: { description: "summarise the conversation so far", run: conversation.compact },
  diff: {
    takes: "[session]",
    description: "show what the last turn changed, or the whole session",
    run: async (...given) => (await checkpoints()).diff(...given),
  },
  undo: {
    description: "restore the files that the last turn changed",
    run: async (...given) => (await checkpoints()).undo(...given),
  },
  redo: {
    description: "reverse the last undo",
    run: async (...given) => (await checkpoints()).redo(...given),
  },
  export: {
    takes: "[file]",
    description: "write the session to a file; name a .md for Markdown",
    run: record.save,
  },
  save: { takes: "[file]", description: "the same as /export", run: record.save },
  history: { description: "show where the log is, and its size", run: record.history },
  verify: {
    takes: "[file]",
    description: "check the log's hash chain, or a file's",
    run: record.verify,
  },
  jobs: {
    takes: "[stop] [number]",
    description: "list the background jobs, show one's output or stop it",
    isInstant: always,
    isReplaceable: true,
    run: jobs,
  },
  cost: {
    description: "show the session's tokens and cost",
    isInstant: always,
    run: conversation.cost,
  },
  quota: { description: "show the free turns that are left", isInstant: always, run: route.quota },
};

export const IN_TERMINAL: Commands<ReplHost> = {
  help: { description: "list the commands and keys", isInstant: always, run: showHelp },
  ...PORTABLE,
  key: { takes: "[provider]", description: "save a key of your own, and use it", run: route.key },
  copy: {
    takes: "[code]",
    description: "copy the last answer, or its last code block",
    isInstant: always,
    run: async (...given) => (await clipboard()).copy(...given),
  },
  rewind: {
    description: "go back to an earlier prompt: the conversation, the files or both",
    run: async (...given) => (await checkpoints()).rewind(...given),
  },
  plan: {
    description: "show the plan's checklist, or accept a proposed one",
    isReplaceable: true,
    run: showPlan,
  },
  new: { description: "start a new session", run: (host) => host.switchTo() },
  clear: {
    description: "clear the screen and start a new session",
    run(host) {
      host.view.clear();
      return host.switchTo();
    },
  },
  resume: { takes: "[id]", description: "continue an earlier session", run: record.resume },
  reasoning: {
    description: "show or hide the model's reasoning",
    isInstant: always,
    run: ({ view }) => view.toggleReasoning(),
  },
  exit: { description: "leave", isInstant: always, run: (host) => host.leave() },
};

/** What other agents call them. */
const SYNONYMS: Record<string, string> = {
  quit: "exit",
  q: "exit",
  login: "key",
  usage: "cost",
  "?": "help",
};

/** The built-in commands, then the project's own, which can take only the names of replaceable ones. */
export function commandsOf<Host extends CommandHost>(
  { extensions }: Session,
  builtIn: Commands<Host>,
): Commands<Host> {
  const isBuiltIn = (name: string) => Object.hasOwn(IN_TERMINAL, name.toLowerCase());
  const own = extensions.commands
    .filter(({ name }) => !isBuiltIn(name) || IN_TERMINAL[name.toLowerCase()]?.isReplaceable)
    .map(({ name, description }): [string, SlashCommand<Host>] => [
      isBuiltIn(name) ? name.toLowerCase() : name,
      { description, run: (host, argument, signal) => host.turn(`/${name} ${argument}`.trim(), signal) },
    ]);
  return { ...builtIn, ...Object.fromEntries(own) };
}

export function describeUnknown(name: string, commands: object): string {
  if (Object.hasOwn(IN_TERMINAL, name)) return `/${name} works only in the terminal.`;
  const synonym = Object.hasOwn(SYNONYMS, name) ? SYNONYMS[name] : undefined;
  const meant = synonym ?? nearestWord(name, Object.keys(commands));
  return `There is no /${oneLine(name, 40)}. ${meant ? `Did you mean /${meant}?` : "/help lists the commands."}`;
}

function showHelp({ view, session }: ReplHost): void {
  const commands = Object.entries(commandsOf(session, IN_TERMINAL));
  view.list(commands.map(([name, { takes = "", description }]) => [`/${name} ${takes}`.trim(), description]));
  view.list([
    ["@name", "attach a file or image, use a skill or address a sub-agent"],
    ["!command", "run one line in your shell"],
    ["!!command", "the same, and show the model its output; alone, the last one"],
    ...view.keys,
  ]);
}
