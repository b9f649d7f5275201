-- Times are milliseconds since 1970. Paths are absolute, with symlinks resolved.

CREATE TABLE meta (
    key   TEXT PRIMARY KEY,
    value NOT NULL
) WITHOUT ROWID;
INSERT INTO meta VALUES ('machine', lower(hex(randomblob(6)))), ('indexed', 0);

CREATE TABLE agents (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    name          TEXT NOT NULL,
    -- The name without its case. NULL once the agent has left the lists and the name is free.
    address       TEXT UNIQUE,
    -- What an empty rename restores, before any suffix.
    generated     TEXT NOT NULL,
    -- Where the name came from: folder, title or given.
    naming        TEXT NOT NULL,
    host          TEXT,
    folder        TEXT,
    project       TEXT,
    checkout      TEXT,
    -- The folder of a created agent.
    home          TEXT UNIQUE,
    description   TEXT,
    -- Joined by name, with no process to watch.
    script        INTEGER NOT NULL DEFAULT 0,
    registered    INTEGER NOT NULL DEFAULT 1,
    offline_since INTEGER,
    -- Whose links are open: 0 for the agent's own, else those of the sessions that have only inherited its name.
    tenure        INTEGER NOT NULL DEFAULT 0,
    -- Another worktree of its project, in which its session works for now.
    visiting      TEXT
);
CREATE INDEX agents_in_folder ON agents (folder) WHERE address IS NOT NULL;
INSERT INTO agents (id, name, address, generated, naming, script) VALUES (1, 'operator', 'operator', 'operator', 'given', 1);

-- One conversation of a host, for as long as one process holds it.
CREATE TABLE sessions (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    agent       INTEGER NOT NULL REFERENCES agents,
    host        TEXT NOT NULL,
    -- The host's session id, unknown while only the process has been seen.
    key         TEXT,
    pid         INTEGER,
    started     INTEGER,
    -- The process holds other sessions too.
    shared      INTEGER NOT NULL,
    -- A file that the host keeps locked while the session lives.
    lock        TEXT,
    root        TEXT,
    transcript  TEXT,
    headless    INTEGER NOT NULL,
    -- The agent from inside which it was started.
    parent      INTEGER REFERENCES agents ON DELETE SET NULL,
    launch_name TEXT,
    title       TEXT,
    -- How it came by its agent: new, inherited or own.
    origin      TEXT NOT NULL,
    tenure      INTEGER NOT NULL,
    hooked      INTEGER NOT NULL,
    began_at    INTEGER NOT NULL,
    ended_at    INTEGER
);
CREATE UNIQUE INDEX sessions_live ON sessions (agent) WHERE ended_at IS NULL;
CREATE INDEX sessions_of_agent ON sessions (agent);
CREATE INDEX sessions_by_key ON sessions (key);
CREATE INDEX sessions_by_pid ON sessions (pid, started);
CREATE INDEX sessions_of_parent ON sessions (parent) WHERE parent IS NOT NULL;

-- The configuration folders in which hosts have been seen to keep sessions.
CREATE TABLE roots (
    host TEXT NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (host, path)
) WITHOUT ROWID;

CREATE TABLE messages (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The thread's first message; NULL in that message itself.
    thread     INTEGER,
    sender     INTEGER NOT NULL REFERENCES agents,
    intent     TEXT NOT NULL,
    priority   TEXT NOT NULL,
    reply_to   INTEGER,
    sent_at    INTEGER NOT NULL,
    request_id TEXT,
    -- A JSON array.
    refs       TEXT NOT NULL,
    text       TEXT NOT NULL
);
CREATE INDEX messages_in_thread ON messages (thread) WHERE thread IS NOT NULL;
CREATE INDEX messages_from ON messages (sender);
CREATE UNIQUE INDEX messages_once ON messages (request_id) WHERE request_id IS NOT NULL;

CREATE TABLE deliveries (
    message   INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    recipient INTEGER NOT NULL REFERENCES agents,
    priority  TEXT NOT NULL,
    -- queued, delivered or answered.
    state     TEXT NOT NULL DEFAULT 'queued',
    -- The recipient's question to which this is the first answer.
    answers   INTEGER,
    -- A lease on it was never confirmed.
    repeat    INTEGER NOT NULL DEFAULT 0,
    -- Too long for a hook, which has said how to read it.
    announced INTEGER NOT NULL DEFAULT 0,
    -- The recipient replied to it while it was still queued.
    answered_unseen INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (message, recipient)
) WITHOUT ROWID;
CREATE INDEX queue ON deliveries (recipient, priority, message) WHERE state = 'queued';
CREATE INDEX deliveries_to ON deliveries (recipient, message);

-- Who has a part in which thread. The operator has a row for every thread.
CREATE TABLE members (
    thread INTEGER NOT NULL,
    agent  INTEGER NOT NULL REFERENCES agents,
    -- The latest message in it that this agent may see.
    last   INTEGER NOT NULL,
    PRIMARY KEY (thread, agent)
) WITHOUT ROWID;
CREATE INDEX members_latest ON members (agent, last);

-- An ask or request that one recipient has not answered.
CREATE TABLE questions (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    message INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    thread  INTEGER NOT NULL,
    asker   INTEGER NOT NULL REFERENCES agents,
    askee   INTEGER NOT NULL REFERENCES agents,
    seen    INTEGER NOT NULL DEFAULT 0,
    -- 1 once the askee has been reminded.
    askee_told INTEGER NOT NULL DEFAULT 0,
    -- What the asker has heard: 1 that it is still open, 2 that the askee went idle, 3 that it went offline.
    asker_told INTEGER NOT NULL DEFAULT 0,
    UNIQUE (message, askee)
);
CREATE INDEX questions_owed ON questions (askee, askee_told, seen);
CREATE INDEX questions_to ON questions (askee, asker_told, seen);
CREATE INDEX questions_from ON questions (asker, asker_told);
CREATE INDEX questions_in_thread ON questions (thread);

-- Synapse's own remarks to an agent, deleted on delivery.
CREATE TABLE notices (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    agent    INTEGER NOT NULL REFERENCES agents ON DELETE CASCADE,
    text     TEXT NOT NULL,
    question INTEGER REFERENCES questions ON DELETE CASCADE,
    UNIQUE (agent, text)
);
CREATE INDEX notices_about ON notices (question) WHERE question IS NOT NULL;

-- What a reader has been handed and has not confirmed. One an agent, so that mail keeps its order.
CREATE TABLE leases (
    agent      INTEGER PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    secret     TEXT NOT NULL,
    pid        INTEGER,
    started    INTEGER,
    granted_at INTEGER NOT NULL,
    -- JSON.
    parcel     TEXT NOT NULL
);

-- A live session's latest turn, if it was handed something or outlasted a broker. Its ordinary end deletes it.
CREATE TABLE stints (
    agent       INTEGER PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    transcript  TEXT,
    began_at    INTEGER NOT NULL,
    running     INTEGER NOT NULL DEFAULT 1,
    -- A hook said that the person stopped it.
    interrupted INTEGER NOT NULL DEFAULT 0
);

-- What was delivered in that turn, a lease at a time.
CREATE TABLE handed (
    id    INTEGER PRIMARY KEY,
    agent INTEGER NOT NULL REFERENCES stints ON DELETE CASCADE ON UPDATE CASCADE,
    -- JSON.
    what  TEXT NOT NULL
);
CREATE INDEX handed_to ON handed (agent);

-- Filled behind the messages, up to meta's 'indexed'. Its rowid is the message's id.
CREATE VIRTUAL TABLE search USING fts5 (
    words, parties, content = '', contentless_delete = 1, tokenize = 'unicode61 remove_diacritics 2'
);

CREATE TABLE events (
    seq      INTEGER PRIMARY KEY,
    at       INTEGER NOT NULL,
    -- A JSON array of the agents that may see it, beside the operator.
    audience TEXT NOT NULL,
    what     TEXT NOT NULL
);
