import { afterOptions, type Command, isOption, programOf, type Word } from "./command.ts";

interface Wrapper {
  /** Its options that are followed by a value. */
  takesValue?: RegExp;
  /** How many operands of its own come before the command. */
  operands?: number;
  /** It adds nothing to what the command can do, and so needs no permission of its own. */
  transparent?: boolean;
}

const WRAPPERS = new Map<string, Wrapper>(
  Object.entries({
    builtin: { transparent: true },
    command: { transparent: true },
    exec: { takesValue: /^-a$/, transparent: true },
    nice: { takesValue: /^-n$/, transparent: true },
    stdbuf: { takesValue: /^-[ioe]$/, transparent: true },
    timeout: { takesValue: /^(?:-[sk]|--signal|--kill-after)$/, operands: 1, transparent: true },
    env: { takesValue: /^(?:-[uC]|--unset|--chdir)$/ },
    sudo: { takesValue: /^(?:-[ugpCDRT]|--user|--group)$/ },
    doas: { takesValue: /^-[uC]$/ },
    time: { takesValue: /^-[fo]$/ },
    xargs: { takesValue: /^-[adEILnPs]$/ },
    watch: { takesValue: /^-n$/ },
    ionice: { takesValue: /^-[cn]$/ },
    flock: { takesValue: /^-[wE]$/, operands: 1 },
    chroot: { operands: 1 },
    taskset: { operands: 1 },
    strace: { takesValue: /^-[eops]$/ },
    npx: { takesValue: /^(?:-p|--package)$/ },
    busybox: {},
    nohup: {},
    setsid: {},
  }),
);

/** The commands that a wrapper such as `sudo`, `xargs` or `find -exec` runs. */
export function wrappedCommands(command: Command): { commands: Word[][]; transparent: boolean } {
  const program = programOf(command);
  const [name, ...given] = command.words;
  if (program === "find") return { commands: findActions(given), transparent: false };
  const wrapper = WRAPPERS.get(program);
  const onlyLooksUp = program === "command" && /^-p?[vV]$/.test(given[0]?.text ?? "");
  const inner =
    wrapper && !onlyLooksUp ? afterOptions(given, wrapper.takesValue).slice(wrapper.operands) : [];
  const harmless = wrapper?.transparent || (program === "env" && inner.length === given.length);
  return {
    commands: inner.length > 0 ? [inner] : [],
    transparent: inner.length > 0 && Boolean(harmless) && name?.text === program,
  };
}

function findActions(words: Word[]): Word[][] {
  const actions: Word[][] = [];
  let open: Word[] | undefined;
  for (const word of words) {
    if (open && /^[;+]$/.test(word.text)) open = undefined;
    else if (open) open.push(word);
    else if (/^-(?:exec|ok)(?:dir)?$/.test(word.text)) {
      open = [];
      actions.push(open);
    }
  }
  return actions;
}

/** Where an interpreter gets its program from: a word that is the code, a file, or else standard input. */
export interface Interpretation {
  isShell: boolean;
  code?: Word[];
  file?: Word;
}

const SHELL = /^(?:(?:ba|z|da|k|a|fi|c|tc)?sh|su)$/;
/** By interpreter, the option that is followed by code. */
const INTERPRETERS: [RegExp, RegExp][] = [
  [/^python[\d.]*$/, /^-[A-Za-z]*c$/],
  [/^(?:node|bun|tsx)$/, /^(?:-p?e|-p|--eval|--print)$/],
  [/^(?:perl|ruby)$/, /^-[A-Za-z0-9]*[eE]$/],
  [/^php$/, /^-r$/],
  [/^(?:pwsh|powershell)$/, /^-c(?:ommand)?$/i],
];

export function interpretationOf(command: Command): Interpretation | undefined {
  const program = programOf(command);
  const given = command.words.slice(1);
  if (program === "eval") return { isShell: true, code: given };
  if (program === "trap")
    return {
      isShell: true,
      code: afterOptions(given)
        .slice(0, 1)
        .filter(({ text }) => text !== "-"),
    };
  if (/^(?:iex|invoke-expression)$/.test(program)) return { isShell: false, code: given[0] && given };
  const isShell = SHELL.test(program) || program === "source" || program === ".";
  const codeOption = isShell
    ? /^-[A-Za-z]*c[A-Za-z]*$/
    : INTERPRETERS.find(([name]) => name.test(program))?.[1];
  if (!codeOption) return undefined;

  const operands = afterOptions(given, isShell ? /^(?:-[a-z]*[oO]|--rcfile)$/ : undefined);
  const options = given.slice(0, given.length - operands.length).filter(isOption);
  if (options.some(({ text }) => codeOption.test(text))) return { isShell, code: operands.slice(0, 1) };
  if (options.some(({ text }) => /^--(?:version|help|test)$|^-n$|^-m\w/.test(text))) return undefined;
  const [file] = operands;
  const readsInput = isShell && options.some(({ text }) => /^-[a-z]*s[a-z]*$/.test(text));
  return readsInput || /^(?:-|\/dev\/stdin|\/dev\/fd\/0)$/.test(file?.text ?? "-")
    ? { isShell }
    : { isShell, file };
}
