-- The SQL ledger. Its statements are in server/limiter/sql-ledger.ts.

-- One row for each charge of a turn. `requests` counts those that are answered or in flight.
CREATE TABLE limiter_turns (
  install TEXT NOT NULL,
  turn TEXT NOT NULL,
  charged_at INTEGER NOT NULL,
  id TEXT NOT NULL,
  address TEXT NOT NULL,
  requests INTEGER NOT NULL,
  PRIMARY KEY (install, turn, charged_at, id)
) WITHOUT ROWID;
CREATE INDEX limiter_turns_by_install ON limiter_turns (install, charged_at);
CREATE INDEX limiter_turns_by_address ON limiter_turns (address, charged_at);

-- How many rows of limiter_turns each install and each address has.
CREATE TABLE limiter_turn_counts (subject TEXT PRIMARY KEY, turns INTEGER NOT NULL) WITHOUT ROWID;

-- The whole service's row has an empty install.
CREATE TABLE limiter_tokens (
  day INTEGER NOT NULL,
  install TEXT NOT NULL,
  tokens INTEGER NOT NULL,
  PRIMARY KEY (day, install)
) WITHOUT ROWID;

-- Open requests. Inserting one admits it, and setting `spent` settles it.
CREATE TABLE limiter_requests (
  install TEXT NOT NULL,
  id TEXT NOT NULL,
  turn TEXT NOT NULL,
  charge TEXT NOT NULL,
  address TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  day INTEGER NOT NULL,
  reserved INTEGER NOT NULL,
  turns INTEGER NOT NULL,
  spent INTEGER,
  failed INTEGER,
  PRIMARY KEY (install, id)
) WITHOUT ROWID;

CREATE TABLE limiter_registrations (address TEXT NOT NULL, at INTEGER NOT NULL);
CREATE INDEX limiter_registrations_by_address ON limiter_registrations (address, at);

CREATE TRIGGER limiter_admit AFTER INSERT ON limiter_requests
BEGIN
  INSERT INTO limiter_tokens VALUES (NEW.day, NEW.install, NEW.reserved)
    ON CONFLICT (day, install) DO UPDATE SET tokens = tokens + NEW.reserved;
  INSERT INTO limiter_tokens VALUES (NEW.day, '', NEW.reserved)
    ON CONFLICT (day, install) DO UPDATE SET tokens = tokens + NEW.reserved;
END;

CREATE TRIGGER limiter_open_turn AFTER INSERT ON limiter_requests WHEN NEW.charge = NEW.id
BEGIN
  INSERT INTO limiter_turns VALUES (NEW.install, NEW.turn, NEW.started_at, NEW.id, NEW.address, 1);
  INSERT INTO limiter_turn_counts VALUES (NEW.install, 1) ON CONFLICT (subject) DO UPDATE SET turns = turns + 1;
  INSERT INTO limiter_turn_counts VALUES (NEW.address, 1) ON CONFLICT (subject) DO UPDATE SET turns = turns + 1;
END;

CREATE TRIGGER limiter_join_turn AFTER INSERT ON limiter_requests WHEN NEW.charge <> NEW.id
BEGIN
  UPDATE limiter_turns SET requests = requests + 1
    WHERE install = NEW.install AND turn = NEW.turn AND id = NEW.charge;
END;

CREATE TRIGGER limiter_settle AFTER UPDATE OF spent ON limiter_requests
BEGIN
  UPDATE limiter_tokens SET tokens = tokens + NEW.spent - NEW.reserved WHERE day = NEW.day AND install = NEW.install;
  UPDATE limiter_tokens SET tokens = tokens + NEW.spent - NEW.reserved WHERE day = NEW.day AND install = '';
  UPDATE limiter_turns SET requests = requests - 1
    WHERE NEW.failed AND install = NEW.install AND turn = NEW.turn AND id = NEW.charge;
  DELETE FROM limiter_requests WHERE install = NEW.install AND id = NEW.id;
END;

CREATE TRIGGER limiter_refund AFTER UPDATE OF requests ON limiter_turns WHEN NEW.requests = 0
BEGIN
  DELETE FROM limiter_turns WHERE install = NEW.install AND turn = NEW.turn AND id = NEW.id;
END;

CREATE TRIGGER limiter_forget_turn AFTER DELETE ON limiter_turns
BEGIN
  UPDATE limiter_turn_counts SET turns = turns - 1 WHERE subject IN (OLD.install, OLD.address);
END;
