import { accessSync, constants, statSync } from "node:fs";
import type { Command } from "commander";
import { messageOf } from "../../shared/errors.ts";
import { ModelError } from "../../shared/models/model.ts";
import { OWN_KEY_ADVICE } from "../../shared/protocol/errors.ts";
import { harmless, oneLine } from "../../shared/terminal-text.ts";
import type { Config, Env } from "../config/config.ts";
import { loadConfig } from "../config/load.ts";
import { resolvePaths } from "../config/paths.ts";
import { secretsPath } from "../config/secrets-file.ts";
import { pinnedKeys } from "../config/witnesses.ts";
import { EXIT } from "../frontends/terminal.ts";
import { verifyWitnessed } from "../history/receipts.ts";
import { describeFinding, verifyLog } from "../history/verify.ts";
import { installCommand, PACKAGES, type Program } from "../other-agents/agent-process.ts";
import type { Place } from "../other-agents/driver.ts";
import { versionFault, versionOf } from "../other-agents/versions.ts";
import { checkRoute, currentSelection, describeQuota, readQuota } from "../providers/account.ts";
import type { Selection } from "../providers/provider.ts";
import { selectIfSetUp } from "../providers/selection.ts";
import { probeSandbox } from "../safety/sandbox/bubblewrap.ts";
import { loadUserRules } from "../safety/user-rules.ts";
import { ifExists } from "../system/files.ts";
import { findProgram } from "../system/process/find-program.ts";
import { type Context, type OutputFlags, withOutput } from "./command.ts";

export function define(command: Command, context: Context): void {
  withOutput(command).action(async ({ output }: OutputFlags) => {
    const place = { ...resolvePaths(context), env: context.env };
    const checks = (await Promise.all([checkPolycode(place), checkAgents(place)])).flat();
    const ok = checks.every(({ status }) => status !== "error");
    context.stdout.write(output === "json" ? `${JSON.stringify({ ok, checks })}\n` : describeChecks(checks));
    if (!ok) process.exitCode = EXIT.failed;
  });
}

const WAYS = "Run `polycode login` with a key, `polycode login --proxy URL`, or `polycode --local`.";

/** Only the route in use is contacted, and no turn or token is spent. */
async function checkPolycode(place: { env: Env; cwd: string }): Promise<Check[]> {
  let config: Config | undefined;
  const settings = await check("settings", "Correct what is named above.", async () => {
    const warnings: string[] = [];
    const notify = (_level: string, text: string) => void warnings.push(text);
    config = await loadConfig({ ...place, notify });
    await loadUserRules(config, false, notify);
    if (warnings.length === 0) return { status: "ok", detail: `Read from ${config.configHome}` };
    return { status: "warning", detail: warnings.join("\n"), fix: "Follow the warning above." };
  });
  return config ? [settings, ...(await checkWith(config))] : [settings];
}

async function checkWith(config: Config): Promise<Check[]> {
  let selection: Selection | undefined;
  const route = await check("route", WAYS, async () => {
    selection = await currentSelection(config);
    if (!selection) throw new Error("There is no key, proxy or local model.");
    return { status: "ok", detail: `${selection.provider}, from ${selection.source}` };
  });
  return Promise.all([
    route,
    check("key", "Check the address and your network, or run `polycode login`.", () =>
      checkKey(config, selection),
    ),
    check("proxy", "Check the address and your network, or run `polycode login --proxy URL`.", () =>
      checkProxy(config, selection),
    ),
    checkSandbox(config).then((finding) => ({ name: "sandbox", ...finding })),
    check("history", `Make ${config.home} yours to write, or set POLYCODE_HOME.`, () => checkHistory(config)),
  ]);
}

async function checkKey(config: Config, selection: Selection | undefined): Promise<Finding> {
  if (!selection || selection.provider === "hosted" || selection.provider === "local")
    return { status: "skipped", detail: "None is in use." };
  const detail = `${await checkRoute(config)} Key: ${selection.key?.source ?? "none"}`;
  const file = secretsPath(config.configHome);
  const sharedBits = (ifExists(() => statSync(file).mode) ?? 0) & 0o077;
  if (process.platform === "win32" || sharedBits === 0) return { status: "ok", detail };
  return {
    status: "warning",
    detail: `${detail}\nOther users may read ${file}.`,
    fix: `chmod 600 "${file}"`,
  };
}

async function checkProxy(config: Config, selection: Selection | undefined): Promise<Finding> {
  const quota = selection?.provider === "hosted" && (await readQuota(config));
  if (quota) {
    const detail = describeQuota(quota);
    if ((quota.state ?? "serving") === "serving") return { status: "ok", detail };
    const isSpent = quota.state === "budget_spent";
    return {
      status: isSpent ? "warning" : "error",
      detail,
      fix: `${isSpent ? "Wait" : "Tell its operator"}. ${OWN_KEY_ADVICE}`,
    };
  }
  const source = selectIfSetUp("hosted", config)?.source;
  return { status: "skipped", detail: source ? `Set in ${source}, but not in use.` : "None is set." };
}

async function checkSandbox(config: Config): Promise<Finding> {
  const { enabled, network } = config.settings.sandbox ?? {};
  if (enabled === false) return { status: "skipped", detail: "Turned off in settings." };
  const probe = probeSandbox(config);
  if (!("problem" in probe)) return { status: "ok", detail: "Commands run in bubblewrap." };
  const fix =
    process.platform === "linux"
      ? "Install bubblewrap (apt install bubblewrap), and allow unprivileged user namespaces."
      : "Keep the permission mode at manual or edits, or work in a Linux container.";
  if (enabled || network === false)
    return { status: "error", detail: `Settings require it, but ${probe.problem}.`, fix };
  return { status: "warning", detail: `Commands run without one: ${probe.problem}.`, fix };
}

async function checkHistory({ home, configHome }: Config): Promise<Finding> {
  ifExists(() => accessSync(home, constants.W_OK));
  const { rows, breaks } = await verifyWitnessed((onRow) => verifyLog(home, onRow), {
    pinned: pinnedKeys(configHome),
    isOwnLog: true,
  });
  const [first] = breaks;
  if (!first)
    return { status: "ok", detail: rows === 0 ? "Empty." : `${rows} rows, and the chain is intact.` };
  const fix =
    "Restore that file from a backup, or move the history folder aside. `polycode --verify` lists each break.";
  return { status: "error", detail: describeFinding(first), fix };
}

/** Other agents are optional, so nothing about them is an error. */
function checkAgents(place: Place): Promise<Check[]> {
  const programs = Object.keys(PACKAGES) as Program[];
  return Promise.all(programs.map(async (name) => ({ name, ...(await checkAgent(name, place)) })));
}

async function checkAgent(program: Program, place: Place): Promise<Finding> {
  const fix = installCommand(program);
  const path = findProgram(program, place.env);
  if (!path) return { status: "skipped", detail: "Not on your PATH.", fix };
  try {
    const version = await versionOf(program, place);
    if (!version) return { status: "warning", detail: `${path} gave no version.`, fix };
    const fault = versionFault(program, version);
    if (!fault) return { status: "ok", detail: `${version} at ${path}` };
    return { status: "warning", detail: `${fault.text} It is at ${path}.`, fix };
  } catch (error) {
    return { status: "warning", detail: `${path} does not run: ${oneLine(messageOf(error), 200)}`, fix };
  }
}

interface Finding {
  /** Only an `error` stops polycode from working. `skipped` does not apply here. */
  status: "ok" | "skipped" | "warning" | "error";
  detail: string;
  fix?: string;
}

interface Check extends Finding {
  name: string;
}

/** A check that throws has found an error. `fix` is for one that brings no advice of its own. */
async function check(name: string, fix: string, look: () => Finding | Promise<Finding>): Promise<Check> {
  try {
    return { name, ...(await look()) };
  } catch (error) {
    const advice = error instanceof ModelError ? error.details.advice : undefined;
    return { name, status: "error", detail: messageOf(error), fix: advice ?? fix };
  }
}

function describeChecks(checks: Check[]): string {
  const indent = `\n${" ".repeat(19)}`;
  const lines = checks.map(({ status, name, detail, fix }) => {
    const text = fix ? `${detail}\nFix: ${fix}` : detail;
    return `${status.padEnd(9)}${name.padEnd(10)}${text.replaceAll("\n", indent)}\n`;
  });
  return harmless(lines.join(""));
}
