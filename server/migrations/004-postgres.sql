-- 004-sqlite.sql says what this is for.

CREATE TABLE readers (
    user_name TEXT PRIMARY KEY,
    secret TEXT NOT NULL UNIQUE,
    opted_out BIGINT NOT NULL,
    last_sent BIGINT NOT NULL
);
