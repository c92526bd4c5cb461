import { defineConfig } from "vitest/config";

export default defineConfig({ test: { include: ["tests/upgrade/make-sample.ts"], testTimeout: 120_000 } });
