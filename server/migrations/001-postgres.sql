-- 001-sqlite.sql says what the tables are for.

CREATE TABLE schema_versions (version BIGINT PRIMARY KEY);

CREATE TABLE tokens (
    id BIGSERIAL PRIMARY KEY,
    hash TEXT COLLATE "C" NOT NULL UNIQUE,
    role TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    created BIGINT NOT NULL,
    revoked BIGINT
);

CREATE TABLE sessions (
    hash TEXT COLLATE "C" PRIMARY KEY,
    token BIGINT NOT NULL,
    expires BIGINT NOT NULL
);

CREATE TABLE jobs (
    id BIGSERIAL PRIMARY KEY,
    search_text TEXT COLLATE "C" NOT NULL,
    cluster TEXT COLLATE "C" NOT NULL,
    job_id TEXT COLLATE "C" NOT NULL,
    start_time BIGINT NOT NULL,
    end_time BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    array_job TEXT COLLATE "C",
    array_id TEXT COLLATE "C",
    uid BIGINT NOT NULL,
    user_name TEXT COLLATE "C" NOT NULL,
    name TEXT COLLATE "C",
    account TEXT COLLATE "C",
    partition_name TEXT COLLATE "C",
    state TEXT COLLATE "C",
    nodes BIGINT,
    cpus BIGINT,
    origin BIGINT NOT NULL,
    revision BIGINT NOT NULL,
    reason TEXT COLLATE "C",
    app TEXT COLLATE "C",
    cpu_hours DOUBLE PRECISION,
    cpu_efficiency DOUBLE PRECISION,
    parallel_efficiency DOUBLE PRECISION,
    idle_cpu_hours DOUBLE PRECISION,
    mpi_wait_cpu_hours DOUBLE PRECISION,
    wasted_cpu_hours DOUBLE PRECISION,
    energy_j DOUBLE PRECISION,
    findings TEXT COLLATE "C" NOT NULL
);
CREATE UNIQUE INDEX jobs_by_key ON jobs (job_id, cluster, start_time);
CREATE INDEX jobs_by_end ON jobs (end_time, id);
CREATE INDEX jobs_by_cluster ON jobs (cluster, end_time, id);
CREATE INDEX jobs_by_user ON jobs (user_name, end_time, id);
CREATE INDEX jobs_by_account ON jobs (account, end_time, id) WHERE account IS NOT NULL;
CREATE INDEX jobs_by_partition ON jobs (partition_name, end_time, id)
    WHERE partition_name IS NOT NULL;
CREATE INDEX jobs_by_state ON jobs (state, end_time, id) WHERE state IS NOT NULL;
CREATE INDEX jobs_by_app ON jobs (app, end_time, id) WHERE app IS NOT NULL;
CREATE INDEX jobs_by_array ON jobs (array_job, end_time, id) WHERE array_job IS NOT NULL;

CREATE TABLE contents (
    job BIGINT PRIMARY KEY,
    envelope TEXT COLLATE "C" NOT NULL,
    tally BYTEA NOT NULL,
    summary BYTEA
);

CREATE TABLE job_findings (
    finding TEXT COLLATE "C" NOT NULL,
    job_end BIGINT NOT NULL,
    job BIGINT NOT NULL,
    PRIMARY KEY (finding, job_end, job)
);

CREATE TABLE names (
    topic BIGINT NOT NULL,
    name TEXT COLLATE "C" NOT NULL,
    user_name TEXT COLLATE "C" NOT NULL,
    day BIGINT NOT NULL
);
CREATE INDEX names_by_name ON names (topic, name);
CREATE INDEX names_by_user ON names (user_name, topic, day);

CREATE TABLE ledger (
    id BIGSERIAL PRIMARY KEY,
    sign BIGINT NOT NULL,
    day BIGINT NOT NULL,
    tally BYTEA NOT NULL
);

CREATE TABLE scopes (
    id BIGINT PRIMARY KEY,
    labels BIGINT NOT NULL,
    cluster TEXT COLLATE "C",
    user_name TEXT COLLATE "C",
    account TEXT COLLATE "C",
    partition_name TEXT COLLATE "C",
    app TEXT COLLATE "C"
);
CREATE INDEX scopes_by_user ON scopes (labels, user_name);
CREATE INDEX scopes_by_account ON scopes (labels, account);
CREATE INDEX scopes_by_app ON scopes (labels, app);

CREATE TABLE cells (
    scope BIGINT NOT NULL,
    span BIGINT NOT NULL,
    day BIGINT NOT NULL,
    totals BYTEA NOT NULL,
    details BYTEA NOT NULL,
    rankings BYTEA NOT NULL,
    history BYTEA NOT NULL,
    PRIMARY KEY (scope, span, day)
) WITH (fillfactor = 70, toast_tuple_target = 8160);

-- These are compressed already, or rewritten too often for it to pay.
ALTER TABLE contents ALTER summary SET STORAGE EXTERNAL, ALTER tally SET STORAGE EXTERNAL,
    ALTER envelope SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
ALTER TABLE ledger ALTER tally SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
ALTER TABLE cells ALTER details SET STORAGE EXTERNAL, ALTER rankings SET STORAGE EXTERNAL,
    ALTER history SET STORAGE EXTERNAL;
