import { execFileSync } from "node:child_process";
import { pinnedTool } from "../../../infra/pinned-tools.mjs";

const FOLDER = ".cache/language-servers/python";

pinnedTool("language-servers");
execFileSync("python3", ["-m", "venv", FOLDER], { stdio: "inherit" });
execFileSync(`${FOLDER}/bin/pip`, ["install", "-q", "ty==1.5.0", "ruff==0.17.8"], { stdio: "inherit" });
