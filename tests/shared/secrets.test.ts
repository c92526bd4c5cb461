import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findSecret, redact, redactStream } from "../../shared/secrets.ts";
import { DUMMY_KEYS, dummyPrivateKey } from "../support/keys.ts";

const pem = dummyPrivateKey();
const pemLines = pem.trim().split("\n");
const body = pemLines.slice(1, -1);

function streamed(text, sizes, more?) {
  const redactor = redactStream(more);
  let output = "";
  for (let at = 0, turn = 0; at < text.length; turn++) {
    const size = sizes[turn % sizes.length];
    output += redactor.push(text.slice(at, at + size));
    at += size;
  }
  return output + redactor.end();
}

describe("redact", () => {
  test.each(Object.entries(DUMMY_KEYS))("hides a %s wherever it stands", (kind, key) => {
    for (const frame of ["%s", 'KEY="%s"\n', "a\\n%s\\n", "\x1b[01;31m%s\x1b[m", "?q=a%20%s&b"])
      expect(redact(frame.replace("%s", key))).toBe(frame.replace("%s", `[REDACTED:${kind}]`));
    expect(findSecret(`use ${key} please`)).toBe(kind);
  });

  test("hides an AWS secret only beside its name", () => {
    const secret = `${"aB3/".repeat(9)}aB3c`;
    expect(redact(`aws_secret_access_key = ${secret}`)).toBe("aws_secret_access_key = [REDACTED:aws-secret]");
    expect(redact(`digest = ${secret}`)).toBe(`digest = ${secret}`);
  });

  test.each([
    "client = Groq(api_key=api_key, token=token)",
    "GROQ_API_KEY=gsk_your_key_here",
    '<div class="task-proj-overview-with-a-long-name risk-ant-colony-simulation-view">',
    `if (text.startsWith("${pemLines[0]}")) return text.endsWith("${pemLines.at(-1)}");`,
    pem.replaceAll("PRIVATE KEY", "CERTIFICATE"),
    `commit ${"0123abcd".repeat(5)}\n"integrity": "sha512-${"Ab0+".repeat(21)}=="`,
  ])("leaves ordinary text alone: %#", (text) => {
    expect(redact(text)).toBe(text);
    expect(findSecret(text)).toBeUndefined();
  });

  test.each(
    Object.entries({
      whole: pem,
      "with CRLF": pem.replaceAll("\n", "\r\n"),
      "inside JSON": JSON.stringify({ private_key: pem }),
      "with line numbers": pemLines.map((line, index) => `keys/a.txt:${index}:${line}`).join("\n"),
      "without its end": pemLines.slice(0, 4).join("\n"),
      "cut within a line": pem.slice(0, 120),
      "without its start": pemLines.slice(5).join("\n"),
    }),
  )("hides a private key %s, and keeps the number of lines", (_form, text) => {
    for (const hidden of [redact(text), streamed(text, [7])]) {
      for (const line of body) expect(hidden).not.toContain(line.slice(0, 12));
      expect(hidden).toContain("[REDACTED:private-key]");
      expect(hidden.split("\n")).toHaveLength(text.split("\n").length);
    }
  });

  test("keeps a certificate that stands beside a key", () => {
    const certificate = dummyPrivateKey().replaceAll("PRIVATE KEY", "CERTIFICATE");
    expect(redact(certificate + pem + certificate)).toBe(certificate + redact(pem) + certificate);
  });
});

describe("redactStream", () => {
  test("gives what redact gives, however the text is split", () => {
    const more = { values: ["an-opaque-token-value"] };
    const piece = fc.oneof(fc.constantFrom(...Object.values(DUMMY_KEYS), pem, more.values[0]), fc.lorem());
    const text = fc
      .array(fc.tuple(piece, fc.constantFrom(" ", "\n", '="', "\r\n")))
      .map((all) => all.flat().join(""));
    const sizes = fc.array(fc.integer({ min: 1, max: 300 }), { minLength: 1 });
    fc.assert(
      fc.property(text, sizes, (text, sizes) => streamed(text, sizes, more) === redact(text, more)),
      { seed: 1, numRuns: 200 },
    );
    expect(streamed(more.values[0], [1], more)).toBe("[REDACTED:secret]");
  });

  test("shows finished words at once", () => {
    expect(redactStream().push("compiling 3 files\nlink")).toBe("compiling 3 files\n");
  });

  test("holds back little of a line that never ends, and still finds a key in it", () => {
    const text = `${"x,".repeat(50_000)}${DUMMY_KEYS["groq-key"]}${",x".repeat(50_000)}`;
    expect(redactStream().push(text).length).toBeGreaterThan(text.length - 40_000);
    expect(streamed(text, [4099])).toBe(redact(text));
  });
});
