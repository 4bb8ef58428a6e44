CREATE TABLE journal (
    seq     INTEGER PRIMARY KEY,
    time    TEXT NOT NULL,
    subject TEXT NOT NULL,
    event   TEXT NOT NULL,
    hash    TEXT NOT NULL
) STRICT;

-- One row stands for a burst of alike signals. `unclaimed` counts those that are in no incident yet.
CREATE TABLE signals (
    id          INTEGER PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    first_ms    INTEGER NOT NULL,
    last_ms     INTEGER NOT NULL,
    count       INTEGER NOT NULL,
    unclaimed   INTEGER NOT NULL,
    body        TEXT NOT NULL
) STRICT;
CREATE INDEX signals_alike ON signals (fingerprint, first_ms);

CREATE TABLE tasks     (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE incidents (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE proposals (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE approvals (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE questions (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE notices   (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;
CREATE INDEX tasks_open         ON tasks (id) WHERE open;
CREATE INDEX incidents_open     ON incidents (id) WHERE open;
CREATE INDEX proposals_open     ON proposals (id) WHERE open;
CREATE INDEX tasks_subject      ON tasks (subject, id);
CREATE INDEX incidents_subject  ON incidents (subject, id);
CREATE INDEX proposals_subject  ON proposals (subject, id);

CREATE TABLE procedures (name TEXT PRIMARY KEY, body TEXT NOT NULL) STRICT;

CREATE TABLE cases (
    task      INTEGER PRIMARY KEY,
    procedure TEXT NOT NULL,
    summary   TEXT NOT NULL,
    body      TEXT NOT NULL
) STRICT;
CREATE INDEX cases_procedure ON cases (procedure, task);

-- The state in which each trigger file was last dealt with, so that it is dealt with once.
CREATE TABLE handled (
    procedure TEXT NOT NULL,
    path      BLOB NOT NULL,
    stamp     TEXT NOT NULL,
    PRIMARY KEY (procedure, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE facts (kind TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (kind, key)) STRICT;
