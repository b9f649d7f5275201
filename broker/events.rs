//! What has happened, numbered, so that a stream can resume where it broke off.

use std::sync::Arc;

use anyhow::Result;
use synapse_client::wire::{Event, What};

use crate::agents::{AgentId, OPERATOR};
use crate::state::{Effect, Ms, State, timestamp};
use crate::store::Json;

const KEPT: i64 = 100_000;
/// A job keeps the pages that it changes in memory, so that it can be undone.
const PRUNED_AT_ONCE: usize = 10_000;
const PAGE: i64 = 500;

#[derive(Clone)]
pub struct Posted(Arc<(Event, Vec<AgentId>)>);

impl Posted {
    fn new(seq: Option<i64>, at: Ms, what: What, audience: Vec<AgentId>) -> Self {
        Self(Arc::new((Event { seq, at: timestamp(at), what }, audience)))
    }

    pub fn event(&self) -> &Event {
        &self.0.0
    }

    pub fn concerns(&self, agent: AgentId) -> bool {
        self.0.1.contains(&agent)
    }

    pub fn visible_to(&self, agent: AgentId) -> bool {
        agent == OPERATOR || self.concerns(agent)
    }
}

impl State {
    pub fn record(&mut self, audience: &[AgentId], what: What) -> Result<()> {
        let seq = self.insert(
            "INSERT INTO events (at, audience, what) VALUES (?, ?, ?)",
            (self.now, Json(audience), Json(&what)),
        )?;
        self.effects.push(Effect::Publish(Posted::new(Some(seq), self.now, what, audience.to_vec())));
        Ok(())
    }

    /// Tells the open streams without storing anything.
    pub fn announce(&mut self, audience: &[AgentId], what: What) {
        self.effects.push(Effect::Publish(Posted::new(None, self.now, what, audience.to_vec())));
    }
}

/// Where a stream that asked to go on after `seq` does go on, and whether it has missed anything.
pub fn resume(s: &State, seq: Option<i64>) -> Result<(i64, bool)> {
    let range = "SELECT (SELECT min(seq) FROM events), (SELECT max(seq) FROM events)";
    let (first, last): (Option<i64>, Option<i64>) = s.one(range, ())?;
    let (before_first, last) = (first.map_or(0, |first| first - 1), last.unwrap_or(0));
    let from = seq.unwrap_or(last).clamp(before_first, last);
    Ok((from, seq.is_some_and(|seq| seq != from)))
}

pub fn page(s: &State, after: i64) -> Result<Vec<Posted>> {
    let rows = s.all("SELECT seq, at, what, audience FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (after, PAGE))?;
    Ok(rows
        .into_iter()
        .map(|(seq, at, Json(what), Json(audience))| Posted::new(Some(seq), at, what, audience))
        .collect())
}

/// Says whether there may be more to delete.
pub fn prune(s: &State) -> Result<bool> {
    let oldest =
        "DELETE FROM events WHERE seq <= min((SELECT max(seq) FROM events) - ?, (SELECT min(seq) FROM events) + ? - 1)";
    Ok(s.execute(oldest, (KEPT, PRUNED_AT_ONCE as i64))? == PRUNED_AT_ONCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_pruned_in_bounded_steps() {
        let home = tempfile::tempdir().unwrap();
        let s = State::for_test(home.path(), Default::default(), 0);
        let flood = "WITH RECURSIVE n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < ?)
                     INSERT INTO events SELECT i, 0, '[]', '{}' FROM n";
        s.execute(flood, [KEPT + 2 * PRUNED_AT_ONCE as i64 + 1]).unwrap();
        assert_eq!([(); 3].map(|()| prune(&s).unwrap()), [true, true, false]);
        assert_eq!(s.value::<i64>("SELECT count(*) FROM events", ()).unwrap(), KEPT);
    }
}
