import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { countTokens } from "gpt-tokenizer";
import { describe, expect, test } from "vitest";
import { cutOutput, head, tail } from "../../../shared/agent/prompt/cut.ts";
import { estimateTokens } from "../../../shared/models/tokens.ts";

const file = (path) => readFileSync(new URL(`../../../${path}`, import.meta.url), "utf8").slice(0, 20_000);
const digests = (encoding) =>
  Array.from({ length: 100 }, (_, n) => createHash("sha256").update(`${n}`).digest(encoding));

test.each(
  Object.entries({
    prose: file("LICENSE"),
    code: file("shared/agent/loop.ts"),
    json: file("package-lock.json"),
    minified: file("node_modules/diff/dist/diff.min.js"),
    hex: digests("hex").join("\n"),
    hexDump: digests("hex").join("").replace(/../g, "$& "),
    base64: digests("base64").join(""),
    numbers: digests("hex")
      .map((hex) => Number.parseInt(hex.slice(0, 8), 16) / 1000)
      .join(","),
    chinese: "缓存失效之后，服务会重新读取配置文件，并把结果写入日志。".repeat(40),
    japanese: "キャッシュが無効になると、設定ファイルを読み直します。".repeat(40),
    korean: "캐시가 만료되면 설정 파일을 다시 읽습니다. ".repeat(40),
    russian: "После сброса кэша служба заново читает настройки. ".repeat(40),
    emoji: "🦊🧪🛰️🧬".repeat(100),
  }),
)("the estimate for %s is no more than a tenth short, and less than three times over", (_kind, text) => {
  const ratio = estimateTokens(text) / countTokens(text);
  expect(ratio).toBeGreaterThan(0.9);
  expect(ratio).toBeLessThan(3);
});

describe("cutting", () => {
  const lines = Array.from({ length: 2_000 }, (_, n) => `line number ${n + 1}`).join("\n");

  test("keeps whole lines from the start, and says how to get the rest", () => {
    const cut = cutOutput({ text: lines, howToGetRest: (kept) => `Go on from ${kept + 1}.` }, 300);
    const [, last, next] = /line number (\d+)\n\[\d+ lines cut\. Go on from (\d+)\.\]$/.exec(cut);
    expect(Number(next)).toBe(Number(last) + 1);
    expect(countTokens(cut)).toBeLessThanOrEqual(300);
  });

  test("keeps the end of a command's output", () => {
    expect(cutOutput({ text: lines, keep: "ends" }, 300)).toMatch(
      /^line number 1\n.*lines cut.*line number 2000$/s,
    );
  });

  test("any text is cut to a well-formed start or end that fits", () => {
    fc.assert(
      fc.property(
        fc.string({ unit: "grapheme", maxLength: 400, size: "max" }),
        fc.integer({ min: 1, max: 200 }),
        (text, tokens) => {
          const [start, end] = [head(text, tokens), tail(text, tokens)];
          expect(text.startsWith(start) && start.isWellFormed() && end.isWellFormed()).toBe(true);
          expect(Math.max(estimateTokens(start), estimateTokens(end))).toBeLessThanOrEqual(tokens + 1);
        },
      ),
      { seed: 1, numRuns: 200 },
    );
  });
});
