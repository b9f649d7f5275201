INSERT INTO meta VALUES ('paused', 0);

-- These three last until the person next types to the agent.
-- Gated actions wait for a person.
ALTER TABLE agents ADD COLUMN armed INTEGER NOT NULL DEFAULT 0;
-- The person stopped it, so nothing wakes it.
ALTER TABLE agents ADD COLUMN halted INTEGER NOT NULL DEFAULT 0;
-- The wake to whose chain its messages and tokens belong.
ALTER TABLE agents ADD COLUMN wake INTEGER;

-- The session's MCP server has held a doorbell stream.
ALTER TABLE sessions ADD COLUMN had_bell INTEGER NOT NULL DEFAULT 0;

-- Why a message may wake its recipient, from sending until it is delivered or refused a wake.
CREATE TABLE due (
    recipient INTEGER NOT NULL REFERENCES agents,
    message   INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    rule      TEXT NOT NULL,
    -- The sender's wake.
    parent    INTEGER,
    -- The log says that it is being held.
    held      INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (recipient, message)
) WITHOUT ROWID;

-- The asker may be woken by the answer.
ALTER TABLE questions ADD COLUMN wakes INTEGER NOT NULL DEFAULT 0;

-- Every wake and every refusal. Budgets are sums over the rows that have a route.
CREATE TABLE wakes (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    at       INTEGER NOT NULL,
    agent    INTEGER NOT NULL REFERENCES agents,
    source   INTEGER NOT NULL REFERENCES agents,
    message  INTEGER NOT NULL,
    -- The id of the chain's first wake.
    chain    INTEGER NOT NULL,
    depth    INTEGER NOT NULL,
    parent   INTEGER,
    rule     TEXT NOT NULL,
    route    TEXT,
    outcome  TEXT NOT NULL,
    detail   TEXT,
    secret   TEXT NOT NULL,
    -- When the outcome last changed, or the doorbell last rang.
    moved_at INTEGER NOT NULL,
    tokens   INTEGER NOT NULL DEFAULT 0,
    -- Tool calls since a budget was crossed.
    overdrawn INTEGER,
    -- For a channel: how long the transcript was, and the lease that the ticket confirms.
    offset   INTEGER,
    lease    TEXT,
    shown    TEXT
);
CREATE INDEX wakes_charged ON wakes (at, agent, source, tokens) WHERE route IS NOT NULL;
CREATE INDEX wakes_in_chain ON wakes (chain);
CREATE INDEX wakes_of_agent ON wakes (agent, chain);
CREATE INDEX wakes_by_source ON wakes (source, chain);
CREATE INDEX wakes_by_time ON wakes (at);
CREATE UNIQUE INDEX wakes_outstanding ON wakes (agent) WHERE outcome = 'rung';

-- The messages that came with a wake's own.
CREATE TABLE merged (
    wake    INTEGER NOT NULL REFERENCES wakes ON DELETE CASCADE,
    message INTEGER NOT NULL,
    PRIMARY KEY (wake, message)
) WITHOUT ROWID;

-- What a woken agent did: kind is tool, file, or gated for an action that a gate held.
CREATE TABLE deeds (
    id   INTEGER PRIMARY KEY,
    wake INTEGER NOT NULL REFERENCES wakes ON DELETE CASCADE,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX deeds_of_wake ON deeds (wake, kind);

-- The transcripts whose usage is charged to an agent's wake: its own, its subagents' and its nested agents'.
CREATE TABLE meters (
    agent INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    path  TEXT NOT NULL,
    host  TEXT NOT NULL,
    -- JSON.
    meter TEXT NOT NULL,
    PRIMARY KEY (agent, path)
) WITHOUT ROWID;

CREATE TABLE approvals (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    at     INTEGER NOT NULL,
    agent  INTEGER NOT NULL REFERENCES agents,
    gate   TEXT NOT NULL,
    folder TEXT NOT NULL,
    -- Open: waiting, dialog or approved. Closed: used, denied or lapsed.
    state  TEXT NOT NULL,
    -- The exact action, as JSON.
    action TEXT NOT NULL
);
CREATE INDEX approvals_open ON approvals (agent) WHERE state IN ('waiting', 'dialog', 'approved');
CREATE INDEX approvals_of_agent ON approvals (agent);
