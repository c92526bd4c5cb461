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

-- The row of the whole service has an empty install.
CREATE TABLE limiter_tokens (
  day INTEGER NOT NULL,
  install TEXT NOT NULL,
  tokens INTEGER NOT NULL,
  PRIMARY KEY (day, install)
) WITHOUT ROWID;

-- Open requests.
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
