/** Recorded events with every required field filled in. */

export const prompt = (text, more = {}) => ({ type: "prompt", text, substrate: "agent", ...more });

export const reply = (text, more = {}) => ({
  type: "message",
  text,
  tool_calls: [],
  route: "groq",
  model: "m",
  ...more,
});

export const toolCall = (name, input, more = {}) => ({
  type: "tool_call",
  call_id: "c1",
  name,
  arguments: input,
  approval: "allowed",
  ...more,
});

export const toolResult = (name, text, more = {}) => ({
  type: "tool_result",
  call_id: "c1",
  name,
  text,
  is_error: false,
  ...more,
});

export const turnEnd = (result, more = {}) => ({
  type: "turn_end",
  result,
  is_error: false,
  stop_reason: "done",
  cost_usd: 0,
  tokens: { input: 10, output: 2 },
  reliability: { tool_calls: 0, repaired: 0, parse_errors: 0, gave_up: false },
  fell_back_to: [],
  denied: 0,
  substrate: "agent",
  provider: "groq",
  model: "m",
  ...more,
});
