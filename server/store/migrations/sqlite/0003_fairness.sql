CREATE TABLE `conditions` (
	`subject` text PRIMARY KEY NOT NULL,
	`trouble` text,
	`seen_at` integer NOT NULL,
	`ends_at` integer,
	`tokens_per_request` integer,
	`tokens_per_day` integer
);
--> statement-breakpoint
CREATE TABLE `witness_keys` (
	`key` text PRIMARY KEY NOT NULL
);
--> statement-breakpoint
ALTER TABLE `install_usage` ADD `unpriced_tokens` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `installs` ADD `receipts` integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE `installs` ADD `head` text;--> statement-breakpoint
ALTER TABLE `installs` ADD `previous_head` text;--> statement-breakpoint
ALTER TABLE `installs` ADD `witnessed_at` integer;--> statement-breakpoint
ALTER TABLE `service_usage` ADD `unpriced_tokens` integer DEFAULT 0 NOT NULL;

UPDATE service_usage SET unpriced_tokens = input_tokens + output_tokens WHERE cost_usd = 0;
UPDATE install_usage SET unpriced_tokens = input_tokens + output_tokens WHERE cost_usd = 0;

DROP TRIGGER IF EXISTS limiter_admit;
DROP TRIGGER IF EXISTS limiter_open_turn;
DROP TRIGGER IF EXISTS limiter_join_turn;
DROP TRIGGER IF EXISTS limiter_settle;
DROP TRIGGER IF EXISTS limiter_refund;
DROP TRIGGER IF EXISTS limiter_forget_turn;
DROP TRIGGER IF EXISTS limiter_admit_address;
DROP TRIGGER IF EXISTS limiter_settle_address;

-- One row for each charge of a turn.
ALTER TABLE limiter_turns RENAME TO limiter_turns_before;
CREATE TABLE limiter_turns (
  install TEXT NOT NULL,
  turn TEXT NOT NULL,
  id TEXT NOT NULL,
  charged_at INTEGER NOT NULL,
  address TEXT NOT NULL,
  steps INTEGER NOT NULL,
  topics TEXT NOT NULL,
  served_by TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (install, turn, id)
) WITHOUT ROWID;
INSERT INTO limiter_turns SELECT install, turn, id, charged_at, address, requests, '', '' FROM limiter_turns_before;
DROP TABLE limiter_turns_before;
CREATE INDEX limiter_turns_by_install ON limiter_turns (install, charged_at);
CREATE INDEX limiter_turns_by_address ON limiter_turns (address, charged_at);

-- A subject is an install, an address or an upstream, or is empty for the whole service.
ALTER TABLE limiter_tokens RENAME COLUMN install TO subject;
ALTER TABLE limiter_tokens ADD paced INTEGER NOT NULL DEFAULT 0;

DROP TABLE limiter_requests;
CREATE TABLE limiter_requests (
  install TEXT NOT NULL,
  id TEXT NOT NULL,
  charge TEXT NOT NULL,
  started_at INTEGER NOT NULL,
  turns INTEGER NOT NULL,
  PRIMARY KEY (install, id)
) WITHOUT ROWID;
