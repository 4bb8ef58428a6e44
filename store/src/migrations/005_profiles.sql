-- What was measured of a case. It is null until it is first needed, and again once the case has changed.
ALTER TABLE cases ADD COLUMN profile TEXT;

-- It also holds how each run ended, so that the latest runs of every procedure can be listed without reading them.
DROP INDEX tasks_subject;
CREATE INDEX tasks_runs ON tasks (
    subject, id, json_extract(body, '$.state', '$.created_at', '$.work.run.files', '$.work.run.suspicion.is_approved')
);

-- The step by which a task was held up names its state apart from the reason.
UPDATE tasks SET body = json_set(
    body,
    '$.steps[#-1].entered', body -> 'state',
    '$.steps[#-1].text', substr(body ->> '$.steps[#-1].text', instr(body ->> '$.steps[#-1].text', ': ') + 2)
)
WHERE substr(body ->> '$.steps[#-1].text', 1, instr(body ->> '$.steps[#-1].text', ': ') - 1) IN ('waiting', 'paused', 'cancelled');
