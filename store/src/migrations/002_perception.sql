ALTER TABLE signals ADD COLUMN kind TEXT NOT NULL DEFAULT '';
UPDATE signals SET kind = body ->> 'kind';
CREATE INDEX signals_kind ON signals (kind, first_ms);

CREATE TABLE tunings (id INTEGER PRIMARY KEY, open INTEGER NOT NULL, subject TEXT NOT NULL, body TEXT NOT NULL) STRICT;

-- What comes again and again. `due_ms` is when to look whether it is overdue.
CREATE TABLE habits (key TEXT PRIMARY KEY, last_ms INTEGER NOT NULL, due_ms INTEGER, body TEXT NOT NULL) STRICT;
CREATE INDEX habits_due ON habits (due_ms) WHERE due_ms IS NOT NULL;

-- What the file sensor needs in order to find the changes that it was not running for.
CREATE TABLE file_memory (id INTEGER PRIMARY KEY, root BLOB NOT NULL, record BLOB NOT NULL) STRICT;
