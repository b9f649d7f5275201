-- A place is a repository's folder and a path from the top of one of its checkouts, so that the same
-- file in two worktrees has one place. Outside git, the repository and the checkout are '/'.

CREATE TABLE claims (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    agent      INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    repository TEXT NOT NULL,
    checkout   TEXT NOT NULL,
    -- The part of the path before any wildcard, and the glob below that, if there is one.
    base       TEXT NOT NULL,
    glob       TEXT NOT NULL,
    -- Text that every path which the glob matches contains.
    needle     TEXT NOT NULL,
    reason     TEXT,
    expires_at INTEGER NOT NULL,
    -- Its session has ended. It binds nobody, and is kept only so that a handoff can pass it on.
    lapsed     INTEGER NOT NULL DEFAULT 0,
    UNIQUE (agent, checkout, base, glob)
);
CREATE INDEX claims_at ON claims (repository, base, needle);

-- The latest edit of each file by each agent.
CREATE TABLE edits (
    repository TEXT NOT NULL,
    path       TEXT NOT NULL,
    checkout   TEXT NOT NULL,
    agent      INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    -- When it first touched the file in the turn that is still running; NULL once that has ended.
    open_since INTEGER,
    -- NULL until a tool call that edits it has finished.
    done_at    INTEGER,
    PRIMARY KEY (repository, path, checkout, agent)
) WITHOUT ROWID;
CREATE INDEX edits_open ON edits (agent) WHERE open_since IS NOT NULL;
CREATE INDEX edits_open_at ON edits (repository, path) WHERE open_since IS NOT NULL;
CREATE INDEX edits_of_agent ON edits (agent, done_at);

CREATE TABLE collisions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    at      INTEGER NOT NULL,
    -- The one about to edit, and the one that was there first.
    agent   INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    other   INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    path    TEXT NOT NULL,
    -- The other's claim, or when its edit was opened. One of them is 0.
    claim   INTEGER NOT NULL,
    edit    INTEGER NOT NULL,
    -- stopped, overridden or noted.
    outcome TEXT NOT NULL,
    UNIQUE (agent, other, path, claim, edit)
);
CREATE INDEX collisions_by_time ON collisions (at);
CREATE INDEX collisions_with ON collisions (other);

CREATE TABLE commits (
    repository TEXT NOT NULL,
    hash       TEXT NOT NULL,
    -- Its hash before any rebase, by which every call that saw it knows it.
    made_as    TEXT NOT NULL,
    at         INTEGER NOT NULL,
    agent      INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    branch     TEXT,
    subject    TEXT NOT NULL,
    files      INTEGER NOT NULL,
    PRIMARY KEY (repository, hash),
    UNIQUE (repository, made_as)
);
CREATE INDEX commits_by_time ON commits (at);
CREATE INDEX commits_of_agent ON commits (agent);

-- Synapse wrote it in the sender's name, to report a commit.
ALTER TABLE messages ADD COLUMN of_commit INTEGER NOT NULL DEFAULT 0;

-- The recipient took over the sender's question in a handoff, so replies go to it.
ALTER TABLE deliveries ADD COLUMN inherited INTEGER NOT NULL DEFAULT 0;
-- The name of the agent whose message this was, if a handoff passed it on.
ALTER TABLE deliveries ADD COLUMN passed_by TEXT;

-- More commits may follow, which are to make the same wake.
ALTER TABLE due ADD COLUMN not_before INTEGER NOT NULL DEFAULT 0;
