-- The workspace manager in whose terminal the session runs, as its own hooks and commands report it.
ALTER TABLE sessions ADD COLUMN label TEXT;
