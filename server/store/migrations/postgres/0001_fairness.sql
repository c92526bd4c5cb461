CREATE TABLE "conditions" (
	"subject" text PRIMARY KEY NOT NULL,
	"trouble" text,
	"seen_at" bigint NOT NULL,
	"ends_at" bigint,
	"tokens_per_request" bigint,
	"tokens_per_day" bigint
);
--> statement-breakpoint
CREATE TABLE "witness_keys" (
	"key" text PRIMARY KEY NOT NULL
);
--> statement-breakpoint
ALTER TABLE "install_usage" ADD COLUMN "unpriced_tokens" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "installs" ADD COLUMN "receipts" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "installs" ADD COLUMN "head" text;--> statement-breakpoint
ALTER TABLE "installs" ADD COLUMN "previous_head" text;--> statement-breakpoint
ALTER TABLE "installs" ADD COLUMN "witnessed_at" bigint;--> statement-breakpoint
ALTER TABLE "service_usage" ADD COLUMN "unpriced_tokens" bigint DEFAULT 0 NOT NULL;

UPDATE service_usage SET unpriced_tokens = input_tokens + output_tokens WHERE cost_usd = 0;
UPDATE install_usage SET unpriced_tokens = input_tokens + output_tokens WHERE cost_usd = 0;
