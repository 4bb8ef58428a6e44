-- What was measured of a case. It is null until it is first needed, and again once the case has changed.
ALTER TABLE cases ADD COLUMN profile TEXT;
