-- An address has a row in limiter_tokens as well, with its name in place of an install.

CREATE TRIGGER limiter_admit_address AFTER INSERT ON limiter_requests
BEGIN
  INSERT INTO limiter_tokens VALUES (NEW.day, NEW.address, NEW.reserved)
    ON CONFLICT (day, install) DO UPDATE SET tokens = tokens + NEW.reserved;
END;

CREATE TRIGGER limiter_settle_address BEFORE UPDATE OF spent ON limiter_requests
BEGIN
  UPDATE limiter_tokens SET tokens = tokens + NEW.spent - NEW.reserved WHERE day = NEW.day AND install = NEW.address;
END;
