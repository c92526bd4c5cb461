// Writes the package's types as one file that holds only what the API reaches, so that it needs no other package.
import { execSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { Extractor, ExtractorConfig } from "@microsoft/api-extractor";

const DECLARATIONS = resolve(".cache/types");
const TYPES = resolve("dist/index.d.cts");

rmSync(DECLARATIONS, { recursive: true, force: true });
execSync("tsc --project infra/release/tsconfig.json", { stdio: "inherit" });

const entry = resolve(DECLARATIONS, "cli/index.d.ts");
const compilerOptions = { moduleResolution: "Bundler", lib: ["ES2023", "WebWorker"], skipLibCheck: true };
const config = ExtractorConfig.prepare({
  configObject: {
    projectFolder: resolve("."),
    mainEntryPointFilePath: entry,
    compiler: { overrideTsconfig: { files: [entry], compilerOptions } },
    dtsRollup: { enabled: true, untrimmedFilePath: TYPES },
    newlineKind: "lf",
  },
  configObjectFullPath: undefined,
  packageJsonFullPath: resolve("package.json"),
});
const { succeeded } = Extractor.invoke(config, {
  messageCallback(message) {
    message.handled = message.logLevel !== "error";
  },
});
if (!succeeded) throw new Error("The package's types could not be written.");

const needed = /^import .*|^\/\/\/ <reference .*/m.exec(readFileSync(TYPES, "utf8"));
if (needed) throw new Error(`The API's types reach a package that its users do not have: ${needed[0]}`);
