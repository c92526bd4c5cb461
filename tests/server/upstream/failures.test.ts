import { describe, expect, test } from "vitest";
import { proxiedGroq } from "../../support/proxy.ts";
import { eventsOf } from "../../support/proxy-client.ts";

const forbidden = (message: string) => ({ status: 403, error: { message, code: 403 } });
const FLAGGED = forbidden("Your chosen model requires moderation and your input was flagged");

async function modelStates(proxy) {
  const [{ models }] = (await proxy.admin("/admin/status")).body.upstreams;
  return models.map(({ state }) => state);
}

describe.each([true, false])("an upstream's 403, with stream: %s,", (stream) => {
  test.each([
    ["The model `openai/gpt-oss-120b` is blocked at the organization level.", 200, ["retired", "serving"]],
    ["This model is not available in your region.", 200, ["retired", "serving"]],
    ["Forbidden", 200, ["down", "serving"]],
    ["Country, region, or territory not supported", 502, ["down", "down"]],
    ["Your API key was reported as leaked. Please use another API key.", 502, ["key_refused", "key_refused"]],
    ["Key limit exceeded (total limit).", 429, ["allowance_spent", "allowance_spent"]],
    [FLAGGED.error.message, 400, ["serving", "serving"]],
  ])("strikes only what it is about: %s", async (message, status, states) => {
    const { proxy, user } = await proxiedGroq([forbidden(message), "Hello."]);
    expect((await user.chat({ stream })).status).toBe(status);
    expect(await modelStates(proxy)).toEqual(states);
  });
});

test("a prompt that is flagged after its stream began says nothing of the upstream", async () => {
  const { proxy, user } = await proxiedGroq([{ breakOff: FLAGGED }]);
  const { text } = await user.chat({ stream: true });
  expect(eventsOf(text).at(-1)).toMatchObject({ error: { code: "invalid_request" } });
  expect(await modelStates(proxy)).toEqual(["serving", "serving"]);
});
