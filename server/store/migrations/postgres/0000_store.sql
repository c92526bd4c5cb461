CREATE TABLE "install_usage" (
	"day" bigint NOT NULL,
	"install" text NOT NULL,
	"turns" bigint NOT NULL,
	"requests" bigint NOT NULL,
	"input_tokens" bigint NOT NULL,
	"output_tokens" bigint NOT NULL,
	"cost_usd" double precision NOT NULL,
	CONSTRAINT "install_usage_day_install_pk" PRIMARY KEY("day","install")
);
--> statement-breakpoint
CREATE TABLE "installs" (
	"id" text PRIMARY KEY NOT NULL,
	"created_at" bigint NOT NULL,
	"renewed_at" bigint NOT NULL,
	"revoked_at" bigint,
	"turn_limit" bigint
);
--> statement-breakpoint
CREATE TABLE "service_usage" (
	"period" bigint NOT NULL,
	"model" text NOT NULL,
	"outcome" text NOT NULL,
	"latency_ms" bigint NOT NULL,
	"turns" bigint NOT NULL,
	"requests" bigint NOT NULL,
	"input_tokens" bigint NOT NULL,
	"output_tokens" bigint NOT NULL,
	"cost_usd" double precision NOT NULL,
	CONSTRAINT "service_usage_period_model_outcome_latency_ms_pk" PRIMARY KEY("period","model","outcome","latency_ms")
);
--> statement-breakpoint
CREATE INDEX "installs_renewed_at" ON "installs" USING btree ("renewed_at");