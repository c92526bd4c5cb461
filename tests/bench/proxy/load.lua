-- For wrk. Keeps 64 turns of five requests going, each turn as the next install, with a receipt for each turn. Counts complete 200 replies.
-- Arguments: a file of tokens, the body, and a name for this run's turns.
local TURNS, STEPS = 64, 5
local tokens, sent, first, run, thread = {}, 0, nil, nil, nil
complete = 0

function setup(given) thread = given end

function init(args)
  for token in io.lines(args[1]) do tokens[#tokens + 1] = token end
  wrk.method, wrk.body, run = "POST", args[2], args[3]
  math.randomseed(tonumber(run))
  first = math.random(#tokens)
end

function request()
  local turn = first + math.floor(sent / (TURNS * STEPS)) * TURNS + sent % TURNS
  local opens = sent % (TURNS * STEPS) < TURNS
  sent = sent + 1
  wrk.headers["X-Polycode-Head"] = opens and string.format("%064d", turn) or nil
  wrk.headers["Authorization"] = "Bearer " .. tokens[turn % #tokens + 1]
  wrk.headers["X-Polycode-Turn"] = string.format("%08d-%012d", run, turn)
  return wrk.format()
end

function response(status, _, body)
  if status == 200 and body:find("data: [DONE]", 1, true) then complete = complete + 1 end
end

function done(summary)
  io.write(string.format('\n{"complete":%d,"all":%d,"seconds":%f}\n',
    thread:get("complete"), summary.requests, summary.duration / 1e6))
end
