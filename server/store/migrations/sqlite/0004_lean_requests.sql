ALTER TABLE limiter_requests DROP COLUMN turns;
