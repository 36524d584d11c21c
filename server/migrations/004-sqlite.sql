-- The users whom the digest has written to, or who have opted out; see store/readers.h.
CREATE TABLE readers (
    user_name TEXT PRIMARY KEY,
    secret TEXT NOT NULL UNIQUE, -- in each letter's link, so it is not hashed
    opted_out INTEGER NOT NULL,
    last_sent INTEGER NOT NULL -- 0 for never
);
