import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { secretsInFile } from "../../../shared/secret-files.ts";
import { redact } from "../../../shared/secrets.ts";
import { guarded } from "../../support/safety.ts";

const HIDDEN = /w1nter-Lake|correct horse|q8Zr4Lm2Xc9Vb7Nt|sunny\b|old-Pass-77|tail#end|second-line/;
const ENV = `# The shop
PORT=3000
NODE_ENV=development
API_URL=https://api.shop.test/v2
DATABASE_URL=postgres://shop:w1nter-Lake@db.internal:5432/shop
export JWT_SECRET="correct horse battery staple" # rotate yearly
MAILER=q8Zr4Lm2Xc9Vb7Nt
SMTP_PASSWORD=sunny
# SMTP_PASSWORD=old-Pass-77
REDIS_PASS=front-tail#end
SIGNING_KEY="first-line
second-line"
STRIPE_KEY=your-key-here
TOKEN_TTL=3600
`;
const SHOWN = `# The shop
PORT=3000
NODE_ENV=development
API_URL=https://api.shop.test/v2
DATABASE_URL=postgres://shop:[REDACTED:password]@db.internal:5432/shop
export JWT_SECRET="[REDACTED:secret]" # rotate yearly
MAILER=[REDACTED:secret]
SMTP_PASSWORD=[REDACTED:secret]
# SMTP_PASSWORD=[REDACTED:secret]
REDIS_PASS=[REDACTED:secret]
SIGNING_KEY="[REDACTED:secret]
"
STRIPE_KEY=your-key-here
TOKEN_TTL=3600`;

const project = (files = { ".env": ENV }, more = {}) =>
  guarded({ files, flags: { allowAll: true }, settings: { sandbox: { enabled: false } }, ...more });

describe("a .env file", () => {
  test.each([
    [".env", ENV],
    ["services/api/.env.production", ENV],
    ["deploy/Prod.ENV", `\uFEFF${ENV.replaceAll("\n", "\r\n")}`],
  ])("shows its names and harmless values: %s", async (path, text) => {
    const { call } = await project({ [path]: text });
    expect((await call("read_file", { path })).text).toBe(SHOWN);
  });

  test.each([
    ["grep", { pattern: "." }],
    ["bash", { command: "cat a/b/.env" }],
    ["bash", { command: "grep -rn = ." }],
    ["bash", { command: 'set -a; . a/b/.env; echo "$JWT_SECRET" "$MAILER"; node -p process.env' }],
    ["edit_file", { path: "a/b/.env", old_text: "TOKEN_TTL=3600", new_text: "TOKEN_TTL=60" }],
  ])("gives no secret to %s %j", async (name, input) => {
    const { text, diff = "", isError } = await (await project({ "a/b/.env": ENV })).call(name, input);
    expect([Boolean(isError), text + diff]).toEqual([false, expect.stringContaining("[REDACTED")]);
    expect(text + diff).not.toMatch(HIDDEN);
  });

  test("still gives programs its values", async () => {
    const { bash, read } = await project();
    await bash('. ./.env; printf %s "$JWT_SECRET" > got');
    expect(read("got")).toBe("correct horse battery staple");
  });

  test("is known at once when a command makes it", async () => {
    const { text } = await (await project({})).bash(
      "echo APP_KEY=$(node -p 'crypto.randomUUID()') | tee .env",
    );
    expect(text).toBe("APP_KEY=[REDACTED:secret]");
  });

  test("keeps a former value out of a diff", async () => {
    const { safety } = await project();
    expect(safety.guard.redact("-JWT_SECRET=former\n-PORT=80")).toBe(
      "-JWT_SECRET=[REDACTED:secret]\n-PORT=80",
    );
  });

  test("can be changed beside and around a secret", async () => {
    const { call, read } = await project();
    const edit = (old_text, new_text) => call("edit_file", { path: ".env", old_text, new_text });
    await edit("MAILER=[REDACTED:secret]", "MAILER=[REDACTED:secret]\nDEBUG=1");
    const url = "DATABASE_URL=postgres://shop:[REDACTED:password]@";
    await edit(`${url}db.internal:5432/shop`, `${url}localhost:5432/shop`);
    await edit("REDIS_PASS=[REDACTED:secret]", "REDIS_PASS=");
    const expected = ENV.replace("Nt\n", "Nt\nDEBUG=1\n").replace("db.internal", "localhost");
    expect(read(".env")).toBe(expected.replace("front-tail#end", ""));
  });

  test("can be written back as it was shown, but takes no new marker", async () => {
    const { call, read } = await project();
    await call("read_file", { path: ".env" });
    await call("write_file", { path: ".env", content: `${SHOWN}\nDEBUG=1\n` });
    expect(read(".env")).toBe(`${ENV}DEBUG=1\n`);
    const content = `${SHOWN}\nNEW_SMTP_PASSWORD=[REDACTED:secret]\n`;
    expect((await call("write_file", { path: ".env", content })).approval).toBe("blocked");
  });

  test("loses any generated secret, however the line is written", () => {
    const value = fc.stringMatching(/^[a-z]{2}[0-9][A-Za-z0-9!@%^&*+=/_.-]{6,30}$/);
    const form = fc.constantFrom(
      "DB_PASS=%",
      "DB_PASS = %",
      'export DB_PASS="%"',
      "DB_PASS='%' # note",
      "DB_PASS: %",
    );
    fc.assert(
      fc.property(value, form, (secret, line) => {
        const text = `A=1\r\n${line.replace("%", () => secret)}\r\nB=2`;
        const values = secretsInFile(".env", text).map((found) => found.value);
        expect(redact(text, { values })).toBe(`A=1\r\n${line.replace("%", "[REDACTED:secret]")}\r\nB=2`);
      }),
      { seed: 1 },
    );
  });
});

test.each([
  [".npmrc", "registry=https://r.test\n//r.test/:_authToken=w1nter-Lake"],
  ["config/secrets.yml", "production:\n  secret_key_base: w1nter-Lake"],
  ["credentials.json", '{"client_id": "1", "client_secret": "w1nter-Lake"}'],
  ["prod.tfvars", 'region = "eu"\ndb_password = "w1nter-Lake"'],
  [".env", "DB=Server=db;User Id=sa;Password=w1nter-Lake;"],
])("its kin hide their secrets too: %s", async (path, text) => {
  const { call } = await project({ [path]: text });
  expect((await call("read_file", { path })).text).toBe(text.replace("w1nter-Lake", "[REDACTED:secret]"));
});

test("the environment's secrets reach programs, and not the model", async () => {
  const env = {
    DB_PASS: "sunny",
    SECRET_KEY_BASE: "q8Zr4Lm2Xc9Vb7Nt",
    MYSQL_PWD: "old-Pass-77",
    BROKER: "amqp://shop:w1nter-Lake@broker",
  };
  const { text } = await (await project({}, { env })).bash("env");
  expect(text).not.toMatch(HIDDEN);
  for (const name of Object.keys(env)) expect(text).toMatch(new RegExp(`^${name}=.*REDACTED`, "m"));
});

test("examples, placeholders and ordinary code stay as they are", async () => {
  const text = [
    `GH=ghp_${"x".repeat(36)}`,
    "JWT_SECRET=some-long-example-value",
    "postgres://user:password@localhost/db postgres://app:${DB_PASS}@db redis://:%s@host https://u:<token>@host",
    "http://localhost:5173/@vite/client ssh://git@host:22/a@b",
    "const sunny = connect('postgres', 'bookshop');",
  ].join("\n");
  const env = "SMTP_PASSWORD=sunny\nDB_PASSWORD=postgres\nPG_USER=bookshop\nPG_PASSWORD=bookshop\n";
  const { call } = await project({ ".env.example": text, ".env": env });
  expect((await call("read_file", { path: ".env.example" })).text).toBe(text);
});

test.each(["w1nter-Lake", "w1nter@Lake", "w1nter%40Lake", "w1nter/Lake="])(
  "a URL loses its password %s",
  (password) => {
    expect(redact(`at "mysql://shop:${password}@db:3306/shop", by a@b.test`)).toBe(
      'at "mysql://shop:[REDACTED:password]@db:3306/shop", by a@b.test',
    );
  },
);
