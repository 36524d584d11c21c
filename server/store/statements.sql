-- The statements that both databases take. Those named list_* are completed in C.

-- name: commit
COMMIT

-- name: read_version
SELECT max(version) FROM schema_versions

-- name: add_version
INSERT INTO schema_versions VALUES ($1)

-- name: add_token
INSERT INTO tokens (hash, role, name, created) VALUES ($1, $2, $3, $4)

-- name: find_token
SELECT id, role, name, created, revoked FROM tokens WHERE hash = $1 AND revoked IS NULL

-- name: read_tokens
SELECT id, role, name, created, revoked FROM tokens ORDER BY id

-- name: has_token
SELECT id FROM tokens WHERE id = $1

-- name: revoke_token
UPDATE tokens SET revoked = $2 WHERE id = $1 AND revoked IS NULL

-- name: add_session
INSERT INTO sessions VALUES ($1, $2, $3)

-- name: find_session
SELECT id, role, name, created, revoked FROM sessions JOIN tokens ON tokens.id = token
WHERE sessions.hash = $1 AND expires > $2 AND revoked IS NULL

-- name: remove_sessions
DELETE FROM sessions WHERE hash = $1 OR expires <= $2

-- name: add_reader
INSERT INTO readers VALUES ($1, $2, 0, 0) ON CONFLICT DO NOTHING

-- name: read_reader
SELECT secret, opted_out, last_sent FROM readers WHERE user_name = $1

-- name: find_reader
SELECT opted_out FROM readers WHERE secret = $1

-- name: note_digest
UPDATE readers SET last_sent = $2 WHERE user_name = $1

-- name: choose_by_name
UPDATE readers SET opted_out = $2 WHERE user_name = $1

-- name: choose_by_secret
UPDATE readers SET opted_out = $2 WHERE secret = $1

-- name: read_wasteful_users
SELECT user_name || '', sum(cpu_hours), sum(wasted_cpu_hours) FROM jobs
WHERE end_time >= $1 AND ($2 = '' OR cluster = $2) GROUP BY user_name || ''
HAVING sum(wasted_cpu_hours) > 0 AND sum(wasted_cpu_hours) >= $3 ORDER BY 1

-- name: find_attempts
SELECT id, start_time, end_time, attempt, uid, origin, revision, reason, findings
FROM jobs WHERE job_id = $1 AND cluster = $2 AND start_time <= $4 AND start_time >= (
    SELECT coalesce(min(start_time), $3) FROM (
        SELECT start_time FROM jobs WHERE job_id = $1 AND cluster = $2 AND start_time < $3
        ORDER BY start_time DESC LIMIT 16) AS earlier)
ORDER BY start_time

-- name: find_shift
SELECT start_time - $3 FROM jobs
WHERE job_id = $1 AND cluster = $2 AND start_time BETWEEN $3 - 93600 AND $3 + 93600
    AND (start_time - $3) % 900 = 0 AND end_time - start_time = $4 - $3 AND state = $5
ORDER BY abs(start_time - $3) LIMIT 1

-- name: find_job
SELECT id, start_time, end_time, attempt, uid, origin, revision, reason, findings
FROM jobs WHERE id = $1 AND job_id = $2 AND cluster = $3

-- name: find_old_jobs
SELECT id, start_time, end_time, attempt, uid, origin, revision, reason, findings
FROM jobs WHERE end_time < $1 ORDER BY end_time LIMIT $2

-- name: find_next_jobs
SELECT id, start_time, end_time, attempt, uid, origin, revision, reason, findings
FROM jobs WHERE id > $1 ORDER BY id LIMIT $2

-- name: find_jobs_to_recount
SELECT id, start_time, end_time, attempt, uid, origin, revision, reason, findings
FROM jobs WHERE id <= (SELECT max(last_job) FROM recounts) ORDER BY id DESC LIMIT $1

-- name: peek_recount
SELECT last_job FROM recounts

-- name: advance_recount
UPDATE recounts SET last_job = $1

-- name: end_recount
DELETE FROM recounts

-- name: read_contents
SELECT envelope, summary FROM contents WHERE job = $1

-- name: add_finding
INSERT INTO job_findings VALUES ($1, $2, $3)

-- name: remove_finding
DELETE FROM job_findings WHERE finding = $1 AND job_end = $2 AND job = $3

-- name: list_jobs
SELECT jobs.id, end_time, cluster, job_id, array_id, attempt, user_name, name, account,
    partition_name, state, start_time, end_time, nodes, cpus, revision, reason, app, cpu_hours,
    cpu_efficiency, parallel_efficiency, idle_cpu_hours, mpi_wait_cpu_hours, wasted_cpu_hours,
    energy_j, findings, coalesce(elapsed_s, end_time - start_time), wasted_share

-- name: list_cursors
SELECT jobs.id, end_time

-- name: find_name
SELECT day FROM names WHERE topic = $1 AND name = $2 LIMIT 1

-- name: count_new_names
SELECT count(*) FROM names WHERE topic = $1 AND user_name = $2 AND day > $3

-- name: add_name
INSERT INTO names VALUES ($1, $2, $3, $4)

-- name: find_unused_apps
SELECT name FROM names
WHERE topic = $1 AND NOT EXISTS (SELECT 1 FROM jobs WHERE app = names.name)

-- name: remove_name
DELETE FROM names WHERE topic = $1 AND name = $2

-- name: peek_ledger
SELECT id FROM ledger ORDER BY id LIMIT 1

-- name: add_scope
INSERT INTO scopes VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING

-- name: remove_empty_scope
DELETE FROM scopes WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM cells WHERE scope = $1)

-- name: read_cell
SELECT totals, details, rankings, history FROM cells WHERE scope = $1 AND span = $2 AND day = $3

-- name: add_cell
INSERT INTO cells VALUES ($1, $2, $3, $4, $5, $6, $7)

-- name: change_cell
UPDATE cells SET totals = $4, details = $5, rankings = $6, history = $7
WHERE scope = $1 AND span = $2 AND day = $3

-- name: remove_cell
DELETE FROM cells WHERE scope = $1 AND span = $2 AND day = $3

-- name: list_cells
SELECT day,
