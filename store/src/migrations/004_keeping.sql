-- The highest id that has been dropped from each table, so that none is given out twice.
CREATE TABLE dropped_ids (name TEXT PRIMARY KEY, id INTEGER NOT NULL) STRICT;

-- Trigger files that were dealt with, by a hash of their name: their records are gone, and they must not run again.
CREATE TABLE unnamed_files (digest TEXT PRIMARY KEY, stamp TEXT, has_run INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- `at` is the second from which a row's age counts.
ALTER TABLE signals   ADD COLUMN at INTEGER AS (first_ms / 1000);
ALTER TABLE turns     ADD COLUMN at INTEGER AS (time_ms / 1000);
ALTER TABLE tasks     ADD COLUMN at INTEGER AS (unixepoch(coalesce(body ->> '$.steps[#-1].time', body ->> 'created_at')));
ALTER TABLE incidents ADD COLUMN at INTEGER AS (unixepoch(coalesce(body ->> 'closed_at', body ->> 'opened_at')));
ALTER TABLE proposals ADD COLUMN at INTEGER AS (unixepoch(body ->> 'made_at'));
ALTER TABLE approvals ADD COLUMN at INTEGER AS (unixepoch(body ->> 'asked_at'));
ALTER TABLE notices   ADD COLUMN at INTEGER AS (unixepoch(body ->> 'time'));
ALTER TABLE step_ends ADD COLUMN at INTEGER AS (unixepoch(body ->> 'time'));
ALTER TABLE cases     ADD COLUMN at INTEGER AS (unixepoch(summary ->> 'recorded_at'));

-- Samples have `signals_kind`, and are the ones that come by the hundred thousand.
CREATE INDEX signals_age   ON signals (at) WHERE kind != 'metric.sample';
CREATE INDEX turns_age     ON turns (at);
CREATE INDEX tasks_age     ON tasks (at) WHERE NOT open;
CREATE INDEX incidents_age ON incidents (at) WHERE NOT open;
CREATE INDEX proposals_age ON proposals (at) WHERE NOT open;
CREATE INDEX approvals_age ON approvals (at) WHERE NOT open;
CREATE INDEX notices_age   ON notices (at) WHERE NOT open;
CREATE INDEX step_ends_age ON step_ends (at);
