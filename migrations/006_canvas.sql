-- Where an agent stands on the canvas. The key is the id that clients see, which lasts through renames.
CREATE TABLE places (
    agent TEXT PRIMARY KEY,
    x     INTEGER NOT NULL,
    y     INTEGER NOT NULL
) WITHOUT ROWID;

-- A row is never changed or deleted, so that a project looks the same whenever it comes back.
CREATE TABLE frames (
    key     TEXT PRIMARY KEY,
    shading INTEGER NOT NULL
) WITHOUT ROWID;
