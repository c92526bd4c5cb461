CREATE TABLE `install_usage` (
	`day` integer NOT NULL,
	`install` text NOT NULL,
	`turns` integer NOT NULL,
	`requests` integer NOT NULL,
	`input_tokens` integer NOT NULL,
	`output_tokens` integer NOT NULL,
	`cost_usd` real NOT NULL,
	PRIMARY KEY(`day`, `install`)
);
--> statement-breakpoint
CREATE TABLE `installs` (
	`id` text PRIMARY KEY NOT NULL,
	`created_at` integer NOT NULL,
	`renewed_at` integer NOT NULL,
	`revoked_at` integer,
	`turn_limit` integer
);
--> statement-breakpoint
CREATE INDEX `installs_renewed_at` ON `installs` (`renewed_at`);--> statement-breakpoint
CREATE TABLE `service_usage` (
	`period` integer NOT NULL,
	`model` text NOT NULL,
	`outcome` text NOT NULL,
	`latency_ms` integer NOT NULL,
	`turns` integer NOT NULL,
	`requests` integer NOT NULL,
	`input_tokens` integer NOT NULL,
	`output_tokens` integer NOT NULL,
	`cost_usd` real NOT NULL,
	PRIMARY KEY(`period`, `model`, `outcome`, `latency_ms`)
);
