// Prometheus's text format, by hand: prom-client needs Node, and this must run on Workers too.
import { SECOND } from "../time.ts";
import { LATENCY_BOUNDS_MS, latencyBound, type Report } from "./report.ts";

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
  private readonly tokens = new Map<string, number>();
  private readonly latencies = new Map<number, number>();
  private latencySumMs = 0;
  private turns = 0;
  private costUsd = 0;

  record(route: string, status: number, report: Report): void {
    add(this.requests, `{route="${route}",status="${status}",outcome="${report.outcome}"}`, 1);
    this.turns += report.turns;
    this.costUsd += report.costUsd;
    if (!report.model) return;
    const model = JSON.stringify(report.model);
    add(this.tokens, `{model=${model},direction="input"}`, report.inputTokens);
    add(this.tokens, `{model=${model},direction="output"}`, report.outputTokens);
    add(this.latencies, latencyBound(report.latencyMs), 1);
    this.latencySumMs += report.latencyMs;
  }

  /** `tokensLeft` is undefined when the limiter cannot say. */
  render(tokensLeft: number | undefined): string {
    let count = 0;
    const buckets = LATENCY_BOUNDS_MS.map((bound): Sample => {
      count += this.latencies.get(bound) ?? 0;
      return [`_bucket{le="${bound / SECOND}"}`, count];
    });
    return [
      family("requests_total", "counter", "Finished requests.", this.requests),
      family("open_requests", "gauge", "Requests in progress.", [["", this.openRequests]]),
      family("turns_total", "counter", "Turns charged and not refunded.", [["", this.turns]]),
      family("tokens_total", "counter", "Tokens used upstream.", this.tokens),
      family("cost_usd_total", "counter", "Their cost at the catalogue's prices.", [["", this.costUsd]]),
      family("first_byte_seconds", "histogram", "Time until a model's reply began.", [
        ...buckets,
        ['_bucket{le="+Inf"}', count],
        ["_sum", this.latencySumMs / SECOND],
        ["_count", count],
      ]),
      family(
        "tokens_left_today",
        "gauge",
        "What remains of POLYCODE_TOKENS_PER_DAY, across all replicas.",
        tokensLeft === undefined ? [] : [["", tokensLeft]],
      ),
    ].join("");
  }
}
