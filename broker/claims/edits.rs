//! Which files each agent edits.

use std::path::Path;

use anyhow::Result;
use synapse_client::wire::Action;

use super::place::Place;
use crate::agents::AgentId;
use crate::projects::Checkout;
use crate::state::{Ms, State};
use crate::store::Json;
use crate::turns::Turn;

/// One tool call that names more is a sweep of the tree, and its first files stand for it.
const MAX_FILES: usize = 500;

/// An edit in a turn that is still running.
pub struct Open {
    pub agent: AgentId,
    pub place: Place,
    pub since: Ms,
}

pub fn places(s: &State, turn: &Turn, action: &Action) -> Vec<Place> {
    let paths = synapse_client::edits::changed_by(
        action,
        Path::new(turn.hook.cwd.as_deref().unwrap_or("/")),
        &s.site.env.user_home,
    );
    paths.iter().flat_map(|path| Place::all_of(path)).take(MAX_FILES).collect()
}

/// Before the tool runs, since a command may go on for minutes after its edit; and again once it is `done`.
pub fn record(s: &State, agent: AgentId, places: &[Place], done: bool) -> Result<()> {
    let upsert = "INSERT INTO edits VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                  ON CONFLICT DO UPDATE SET open_since = coalesce(open_since, ?5), done_at = coalesce(?6, done_at)";
    places.iter().try_for_each(|place| {
        s.execute(upsert, (&place.repository, &place.path, &place.checkout, agent, s.now, done.then_some(s.now)))
            .map(drop)
    })
}

/// When `agent` last edited one of `files`, which are from the top of the checkout.
pub fn latest(s: &State, agent: AgentId, checkout: &Checkout, files: &[String]) -> Result<Option<Ms>> {
    let latest = "SELECT max(coalesce(done_at, open_since)) FROM json_each(?) CROSS JOIN edits
                  WHERE repository = ? AND edits.path = value AND checkout = ? AND agent = ?";
    let files = Json(&files[..files.len().min(MAX_FILES)]);
    s.value(latest, (files, checkout.repository.to_string_lossy(), checkout.top.to_string_lossy(), agent))
}

/// The agent's turn is over.
pub fn close(s: &State, agent: AgentId) -> Result<()> {
    s.execute(
        "UPDATE edits INDEXED BY edits_open SET open_since = NULL WHERE agent = ? AND open_since IS NOT NULL",
        [agent],
    )
    .map(drop)
}

/// Those of `place` and of anything in it, in any worktree, by agents that can be reached.
pub fn open_at(s: &State, place: &Place) -> Result<Vec<Open>> {
    let open = "WITH open AS NOT MATERIALIZED (SELECT agent, edits.checkout, path, open_since FROM edits INDEXED BY edits_open_at JOIN agents ON id = agent
                  WHERE open_since IS NOT NULL AND repository = ?1 AND registered AND agents.offline_since IS NULL)
                SELECT * FROM open WHERE path = ?2 UNION ALL SELECT * FROM open WHERE path > ?3 AND path < ?4 LIMIT 500";
    let (from, to) = place.below();
    let rows = s.all(open, (&place.repository, &place.path, from, to))?;
    Ok(rows
        .into_iter()
        .map(|(agent, checkout, path, since)| Open {
            agent,
            place: Place { repository: place.repository.clone(), checkout, path },
            since,
        })
        .collect())
}
