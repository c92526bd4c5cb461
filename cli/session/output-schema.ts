// `--output-schema`: what the model is told of the schema, and the check of its answer.
import { Ajv } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import type { AnswerFormat } from "../../shared/agent/format.ts";
import { messageOf, UsageError } from "../../shared/errors.ts";
import { isJsonObject, tryParseJson } from "../../shared/json.ts";
import { oneLine } from "../../shared/terminal-text.ts";
import { readExactJson } from "../config/json-file.ts";

const MOST_FAULTS = 5;
/** Models wrap JSON in a code block, often with a sentence around it. */
const FENCED = /^```(?:json)?[ \t]*\r?\n(.*?)^```/ims;

/** A schema that cannot be used is a `UsageError`, before any request is made. */
export function readOutputSchema(path: string): AnswerFormat {
  const written = readExactJson(path);
  if (written === undefined) throw new UsageError(`There is no file ${path}.`);
  if (!isJsonObject(written) || Object.keys(written).length === 0)
    throw new UsageError(`${path} must hold a JSON Schema, such as {"type": "object"}.`);
  const { $schema: draft, $async, ...schema } = written;
  const Validator = /draft-0[67]/.test(String(draft))
    ? Ajv
    : /2019-09/.test(String(draft))
      ? Ajv2019
      : Ajv2020;
  const ajv = new Validator({ strict: false, allErrors: true, logger: false });
  addFormats.default(ajv);

  let fits: ReturnType<typeof ajv.compile>;
  try {
    fits = ajv.compile(schema);
  } catch (error) {
    throw new UsageError(`${path} is not a JSON Schema that can be used: ${oneLine(messageOf(error), 300)}`);
  }
  return {
    request: `Your final answer must be one JSON value that fits this JSON Schema, and nothing else:\n${JSON.stringify(schema)}`,
    check(answer) {
      const text = (tryParseJson(answer) === undefined ? FENCED.exec(answer)?.[1] : answer)?.trim() ?? "";
      const value = tryParseJson(text);
      if (value === undefined) return { fault: "it is not JSON" };
      // The text as it was written, since parsing would round a long number.
      if (fits(value)) return { result: text };
      const faults = (fits.errors ?? []).slice(0, MOST_FAULTS).map(({ instancePath, message, params }) => {
        const detail = params.additionalProperty ?? params.allowedValues;
        return `${instancePath || "the value"} ${message}${detail ? ` (${JSON.stringify(detail)})` : ""}`;
      });
      return { fault: oneLine(faults.join("; "), 600) };
    },
  };
}
