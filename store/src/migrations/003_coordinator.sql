CREATE INDEX journal_subject ON journal (subject);

-- How each attempt at a step ended.
CREATE TABLE step_ends (id INTEGER PRIMARY KEY, specialist TEXT NOT NULL, failed INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
CREATE INDEX step_ends_alike ON step_ends (failed, specialist, id);

-- What was said and answered. It is only ever read on request.
CREATE TABLE turns (id INTEGER PRIMARY KEY, time_ms INTEGER NOT NULL, words TEXT NOT NULL, body TEXT NOT NULL) STRICT;

CREATE TABLE preference_versions (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

CREATE INDEX approvals_open ON approvals (id) WHERE open;
CREATE INDEX questions_open ON questions (id) WHERE open;
CREATE INDEX notices_open   ON notices (id) WHERE open;
