-- A machine's id is its public key.

-- This machine's place in its team. One row at most.
CREATE TABLE team (
    id         TEXT NOT NULL,
    url        TEXT NOT NULL,
    -- PEM certificates to trust instead of the system's.
    ca         TEXT,
    machine    TEXT NOT NULL,
    name       TEXT NOT NULL,
    founder    TEXT NOT NULL,
    -- The invitation's secret, until the founder has let this machine in.
    invitation TEXT,
    -- Why this machine is no longer in the team.
    ended      TEXT,
    -- Grows with each connection.
    epoch      INTEGER NOT NULL DEFAULT 0,
    syncs      INTEGER NOT NULL DEFAULT 0
);

-- The other machines. One that has gone keeps its row, so that its key is never let in again.
CREATE TABLE machines (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL,
    member   INTEGER NOT NULL DEFAULT 1,
    -- The number of the last frame for it, and of the last from it that has been applied.
    sent     INTEGER NOT NULL DEFAULT 0,
    received INTEGER NOT NULL DEFAULT 0,
    -- The stamp of its latest packet.
    epoch    INTEGER NOT NULL DEFAULT 0,
    counter  INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

-- On the founder's machine, until they are used.
CREATE TABLE invitations (
    secret     TEXT PRIMARY KEY,
    expires_at INTEGER NOT NULL
) WITHOUT ROWID;

-- A frame stays until its machine confirms it. What has no number stays until the server has it.
CREATE TABLE outbox (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    machine   TEXT NOT NULL,
    seq       INTEGER,
    message   INTEGER,
    -- When the server acknowledged it.
    stored_at INTEGER,
    -- JSON.
    body      TEXT NOT NULL
);
CREATE INDEX outbox_unstored ON outbox (id) WHERE stored_at IS NULL;
CREATE INDEX outbox_to ON outbox (machine, seq);
CREATE INDEX outbox_of_message ON outbox (message) WHERE message IS NOT NULL;

-- Frames that have come before their turn.
CREATE TABLE early (
    machine TEXT NOT NULL,
    seq     INTEGER NOT NULL,
    -- JSON.
    frame   TEXT NOT NULL,
    PRIMARY KEY (machine, seq)
);

-- The ids by which other machines know this one's agents. A row outlasts unsharing, so threads can go on later.
CREATE TABLE shares (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    agent     INTEGER REFERENCES agents ON DELETE SET NULL,
    wanted    INTEGER NOT NULL,
    -- The name that the team has been told, while the agent is shared.
    announced TEXT
);
CREATE INDEX shares_of_agent ON shares (agent);

-- The agents, named name@machine, that stand for another machine's.
CREATE TABLE remotes (
    agent   INTEGER PRIMARY KEY REFERENCES agents,
    machine TEXT NOT NULL,
    share   INTEGER NOT NULL,
    UNIQUE (machine, share)
);

-- This machine's numbers for the messages (m), threads (t) and chains (c) that began on another.
CREATE TABLE aliases (
    kind    TEXT NOT NULL,
    machine TEXT NOT NULL,
    id      INTEGER NOT NULL,
    local   INTEGER NOT NULL,
    PRIMARY KEY (kind, machine, id)
) WITHOUT ROWID;
CREATE INDEX aliases_local ON aliases (kind, local);

-- One direction of a link between machines. It has a row in links once both have agreed.
CREATE TABLE crossings (
    id       INTEGER PRIMARY KEY,
    local    INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    remote   INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    -- The local agent is the source.
    outward  INTEGER NOT NULL,
    here     INTEGER NOT NULL DEFAULT 0,
    there    INTEGER NOT NULL DEFAULT 0,
    -- The operator subscribes to it as soon as it opens.
    wake     INTEGER NOT NULL DEFAULT 0,
    approval INTEGER,
    UNIQUE (local, remote, outward)
);
CREATE INDEX crossings_to ON crossings (remote);

-- Context that a source's machine has sent ahead of the reader's next prompt.
CREATE TABLE pushed (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    link    INTEGER NOT NULL REFERENCES links ON DELETE CASCADE,
    -- Something before it was left out.
    gap     INTEGER NOT NULL,
    -- A JSON array.
    entries TEXT NOT NULL
);
CREATE INDEX pushed_over ON pushed (link);

-- For a message from another machine: the chain of its sender's wake, and that wake's depth.
ALTER TABLE due ADD COLUMN far_chain INTEGER;
ALTER TABLE due ADD COLUMN far_depth INTEGER;
-- Such a chain takes a number from the wakes, perhaps before there is any.
INSERT INTO sqlite_sequence SELECT 'wakes', 0 WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'wakes');

-- When a message from another machine was sent there. Its sent_at is its arrival, so that it still rises with the id.
ALTER TABLE messages ADD COLUMN written_at INTEGER;
