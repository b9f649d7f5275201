-- The reader gets the source's context.
CREATE TABLE links (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    source     INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    reader     INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    created_at INTEGER NOT NULL,
    -- When it last delivered context. With more links than room, those that have waited longest go first.
    pulled_at  INTEGER NOT NULL DEFAULT 0,
    -- The tenure of each end for which it was made. During any other it is set aside.
    source_tenure INTEGER NOT NULL DEFAULT 0,
    reader_tenure INTEGER NOT NULL DEFAULT 0,
    -- The subscription, as JSON arrays: the kinds that wake the reader, and globs for their refs.
    kinds      TEXT NOT NULL DEFAULT '[]',
    paths      TEXT NOT NULL DEFAULT '[]',
    UNIQUE (reader, source)
);
CREATE INDEX links_from ON links (source);

CREATE VIEW open_links AS
SELECT links.*, s.name AS source_name, r.name AS reader_name
FROM links JOIN agents s ON s.id = source JOIN agents r ON r.id = reader
WHERE source_tenure = s.tenure AND reader_tenure = r.tenure AND s.registered AND r.registered;

-- How far a link's reader has got in one of its source's conversations.
CREATE TABLE cursors (
    link         INTEGER NOT NULL REFERENCES links ON DELETE CASCADE,
    conversation TEXT NOT NULL,
    -- JSON.
    cursor       TEXT NOT NULL,
    PRIMARY KEY (link, conversation)
) WITHOUT ROWID;
