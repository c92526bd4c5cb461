// Prometheus's text format, by hand: prom-client needs Node, and this must run on Workers too.

import type { AdminStatus } from "../../shared/protocol/admin.ts";
import { SERVICE_STATES } from "../../shared/protocol/status.ts";
import { SECOND } from "../time.ts";
import { boundOf, COARSE_BOUNDS_MS, type Report } from "./usage.ts";

type Sample = [suffixAndLabels: string, value: number];

function family(name: string, type: string, help: string, samples: Iterable<Sample>): string {
  const lines = Array.from(samples, ([labels, value]) => `polycode_${name}${labels} ${value}\n`);
  return `# HELP polycode_${name} ${help}\n# TYPE polycode_${name} ${type}\n${lines.join("")}`;
}

function add<Key>(counts: Map<Key, number>, key: Key, amount: number): void {
  counts.set(key, (counts.get(key) ?? 0) + amount);
}

/** This process's counts since it started. No label takes its value from a client. */
export class Metrics {
  openRequests = 0;
  private readonly requests = new Map<string, number>();
  private readonly tokens = { input: new Map<string, number>(), output: new Map<string, number>() };
  private readonly latencies = new Map<number, number>();
  private latencySumMs = 0;
  private turns = 0;
  private costUsd = 0;

  record(route: string, status: number, report: Report): void {
    add(this.requests, `{route="${route}",status="${status}",outcome="${report.outcome}"}`, 1);
    this.turns += report.turns;
    this.costUsd += report.costUsd;
    if (!report.model) return;
    add(this.tokens.input, report.model, report.inputTokens);
    add(this.tokens.output, report.model, report.outputTokens);
    if (report.firstTokenMs === undefined) return;
    add(this.latencies, boundOf(report.firstTokenMs, COARSE_BOUNDS_MS) ?? Infinity, 1);
    this.latencySumMs += report.firstTokenMs;
  }

  render({ state, tokens_left, upstreams }: AdminStatus): string {
    let count = 0;
    const buckets = [...COARSE_BOUNDS_MS, Infinity].map((bound): Sample => {
      count += this.latencies.get(bound) ?? 0;
      return [`_bucket{le="${bound < Infinity ? bound / SECOND : "+Inf"}"}`, count];
    });
    const tokens = Object.entries(this.tokens).flatMap(([direction, byModel]) =>
      Array.from(
        byModel,
        ([model, sum]): Sample => [`{model=${JSON.stringify(model)},direction="${direction}"}`, sum],
      ),
    );
    return [
      family("requests_total", "counter", "Finished requests.", this.requests),
      family("open_requests", "gauge", "Requests in progress.", [["", this.openRequests]]),
      family("turns_total", "counter", "Turns charged and not refunded.", [["", this.turns]]),
      family("tokens_total", "counter", "Tokens used upstream.", tokens),
      family("cost_usd_total", "counter", "Their cost at the catalogue's prices.", [["", this.costUsd]]),
      family("first_byte_seconds", "histogram", "Time until a model's first token.", [
        ...buckets,
        ["_sum", this.latencySumMs / SECOND],
        ["_count", count],
      ]),
      family(
        "tokens_left_today",
        "gauge",
        "What remains of the day's budget or allowance, across all replicas.",
        tokens_left === null ? [] : [["", tokens_left]],
      ),
      family(
        "state",
        "gauge",
        "1 for the state that the service is in.",
        SERVICE_STATES.map((one): Sample => [`{state="${one}"}`, Number(one === state)]),
      ),
      family(
        "upstream_state",
        "gauge",
        "1 for the state that each upstream is in.",
        upstreams.map((one): Sample => [`{upstream=${JSON.stringify(one.name)},state="${one.state}"}`, 1]),
      ),
    ].join("");
  }
}
