-- What was measured of a case. It is null until it is first needed, and again once the case has changed.
ALTER TABLE cases ADD COLUMN profile TEXT;

-- It also holds how each run ended, so that the latest runs of every procedure can be listed without reading them.
DROP INDEX tasks_subject;
CREATE INDEX tasks_runs ON tasks (
    subject, id, json_extract(body, '$.state', '$.created_at', '$.work.run.files', '$.work.run.suspicion.is_approved')
);
