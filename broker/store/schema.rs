//! Opening, migrating and syncing the database file.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use rusqlite_migration::{M, Migrations};
use synapse_client::{Home, home};

use crate::state::State;

/// Append only: a released migration never changes.
const MIGRATIONS: &[M] = &[
    M::up(include_str!("../../migrations/001_mail.sql")),
    M::up(include_str!("../../migrations/002_links.sql")),
    M::up(include_str!("../../migrations/003_wakes.sql")),
    M::up(include_str!("../../migrations/004_labels.sql")),
    M::up(include_str!("../../migrations/005_work.sql")),
    M::up(include_str!("../../migrations/006_canvas.sql")),
    M::up(include_str!("../../migrations/007_team.sql")),
];

/// How long the store is left alone before it syncs what is only written.
const QUIET: Duration = Duration::from_millis(200);
/// Checkpoints are left out while writes keep coming, since SQLite then makes its own.
const UNSYNCED_FOR: Duration = Duration::from_secs(1);

pub fn open(home: &Home) -> Result<Connection> {
    let path = home.database();
    let opened = || {
        // SQLite would take it for a new one, and discard the log.
        let size = |path: &Path| path.metadata().ok().map(|file| file.len());
        if size(&path) == Some(0) && size(&path.with_extension("db-wal")) > Some(0) {
            bail!("it is empty, but its log, synapse.db-wal, is not. Restore it, or move both away to start anew");
        }
        // SQLite gives its side files the mode of the database.
        home::private_file(&path)?;
        let db = Connection::open(&path)?;
        let version: i64 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let latest = MIGRATIONS.len() as i64;
        if version > latest {
            bail!("a newer Synapse wrote it (format {version}; this one knows {latest}). Upgrade Synapse");
        }
        if (1..latest).contains(&version) {
            let backup = path.with_extension(format!("db.format-{version}"));
            home::remove(&backup)?;
            db.execute("VACUUM INTO ?", [backup.to_string_lossy()]).context("cannot back it up before migrating it")?;
        }
        // Nothing in a new file is worth a sync of its own; the first acknowledged write covers it.
        db.pragma_update(None, "synchronous", if version == 0 { "NORMAL" } else { "FULL" })?;
        db.pragma_update(None, "journal_mode", "WAL")?;
        prepare(db)
    };
    opened().with_context(|| format!("cannot use {}, which is left as it is", path.display()))
}

/// Empties the log into the database, which can then be copied or replaced as one file.
pub fn settle(home: &Home) -> Result<()> {
    let db = Connection::open_with_flags(home.database(), OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    db.busy_timeout(QUIET)?;
    Ok(db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
}

#[cfg(test)]
pub fn open_in_memory() -> Result<Connection> {
    prepare(Connection::open_in_memory()?)
}

fn prepare(mut db: Connection) -> Result<Connection> {
    db.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608")?;
    // Otherwise a bound value that a partial index might depend on makes SQLite compile the statement anew.
    db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    db.set_prepared_statement_cache_capacity(256);
    Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
    db.pragma_update(None, "foreign_keys", true)?;
    Ok(db)
}

/// How far what has been committed is from being on disk.
#[derive(Default)]
pub struct Disk {
    syncs_commits: Option<bool>,
    changes: u64,
    written_at: Option<Instant>,
}

impl Disk {
    pub fn begin(&mut self, s: &State, synced: bool) -> Result<()> {
        if self.syncs_commits != Some(synced) {
            s.db.pragma_update(None, "synchronous", if synced { "FULL" } else { "NORMAL" })?;
            self.syncs_commits = Some(synced);
        }
        s.execute("BEGIN", ()).map(drop)
    }

    pub fn commit(&mut self, s: &State) -> Result<()> {
        let committed = s.execute("COMMIT", ()).map(drop).map_err(|error| {
            let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
            let full =
                matches!(code, Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) | Some(ErrorCode::Unknown));
            error.context(format!("the database could not be written{}", if full { "; is the disk full?" } else { "" }))
        });
        if !s.db.is_autocommit() {
            s.execute("ROLLBACK", ())?;
        }
        if std::mem::replace(&mut self.changes, s.db.total_changes()) != self.changes {
            self.written_at = Some(Instant::now());
        }
        committed
    }

    pub fn patience(&self) -> Duration {
        if self.written_at.is_some() { QUIET } else { Duration::from_secs(3_600) }
    }

    /// The first write after a checkpoint syncs the log's header. One that changes nothing does so here, while nobody waits.
    pub fn checkpoint(&mut self, db: &Connection) {
        let rewrite_version = || db.pragma_update(None, "user_version", MIGRATIONS.len() as i64);
        if self.written_at.take_if(|at| at.elapsed() >= UNSYNCED_FOR).is_some()
            && let Err(error) = db.execute_batch("PRAGMA wal_checkpoint(PASSIVE)").and_then(|()| rewrite_version())
        {
            tracing::warn!("checkpoint: {error}");
        }
    }
}
