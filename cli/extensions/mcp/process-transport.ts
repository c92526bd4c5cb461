import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { basename } from "node:path";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import spawn from "cross-spawn";
import { codeOf, messageOf } from "../../../shared/errors.ts";
import type { Env } from "../../config/config.ts";
import { findProgram } from "../../system/process/find-program.ts";
import { OWN_TREE, ProcessTrees } from "../../system/process/process-tree.ts";

const KEPT_STDERR_CHARS = 4000;
/** How long output is still read after the exit, when a child of the server holds the pipe open. */
const DRAIN_MS = 200;

export interface Program {
  command: string;
  args: string[];
  cwd: string;
  env: Env;
}

/** The SDK's own stdio transport ends only the process that it started, which orphans a server behind `npx`. */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** Why it ended, once it has. */
  ending?: string;
  stderr = "";
  readonly #trees = new ProcessTrees();
  readonly #buffer = new ReadBuffer();
  #child?: ChildProcess;
  #closing?: Promise<void>;

  constructor(private readonly program: Program) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.program;
    const onPath = basename(command) === command ? findProgram(command, env) : undefined;
    const child = spawn(onPath ?? command, args, { ...OWN_TREE, cwd, env });
    this.#child = child;
    if (child.pid !== undefined) this.#trees.add(child.pid);
    child.stdin?.on("error", () => {});
    child.stdout?.on("data", (chunk: Buffer) => this.#receive(chunk));
    child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR_CHARS);
    });
    child.on("error", (error) => {
      this.#end(
        codeOf(error) === "ENOENT"
          ? `the command "${command}" was not found in PATH or in ${cwd}`
          : messageOf(error),
      );
    });
    child.on("exit", (code, signal) => {
      const end = () => this.#end(signal ? `it was ended by ${signal}` : `it exited with code ${code}`);
      child.on("close", end);
      setTimeout(end, DRAIN_MS).unref();
    });
    await once(child, "spawn");
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#child?.stdin?.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop();
    return this.#closing;
  }

  async #stop(): Promise<void> {
    this.#child?.stdin?.end();
    await this.#trees.close();
    for (const pipe of this.#child?.stdio ?? []) pipe?.destroy();
    this.onclose?.();
  }

  #end(reason: string): void {
    if (!this.#closing) this.ending = reason;
    void this.close();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.#end("it sent a message larger than 10 MB");
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Many servers print a banner on stdout. A line that is no message is passed over.
      }
    }
  }
}
