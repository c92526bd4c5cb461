import { defineConfig } from "vitest/config";

/** Suites that need more than Node. Each lives in `tests/suites/<name>` and has its own npm script. */
const SUITES = [
  "sandbox",
  "checkpoints",
  "terminal",
  "deployments",
  "browser",
  "agents",
  "editors",
  "language-servers",
  "install",
  "model",
];

export default defineConfig({
  test: {
    testTimeout: 60_000,
    hookTimeout: 120_000,
    projects: [
      {
        extends: true,
        test: { name: "default", include: ["tests/**/*.test.ts"], exclude: ["tests/suites", "**/fixtures"] },
      },
      ...SUITES.map((name) => ({
        extends: true,
        test: { name, include: [`tests/suites/${name}/**/*.test.ts`] },
      })),
      {
        extends: true,
        test: {
          name: "binary",
          include: ["tests/e2e/**/*.test.ts", "tests/suites/{terminal,binary}/**/*.test.ts"],
          // These are about the npm package: its library, and its cache of V8's code.
          exclude: ["tests/e2e/{api,start-up}.test.ts"],
          globalSetup: "tests/support/binary-setup.ts",
        },
      },
    ],
  },
});
