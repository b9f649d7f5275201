//! Where agents stand on the canvas. The page decides; the broker remembers, and tells other pages.

use anyhow::Result;
use synapse_client::text::count;
use synapse_client::wire::{Done, Peers, Place, PlaceAgents, Places, What};

use crate::agents::{self, Asker};
use crate::refusal::refuse;
use crate::state::State;
use crate::store::Json;

/// Further out than this, browsers lose the precision to draw.
const REACH: u32 = 1_000_000;

pub fn places(s: &State) -> Result<Places> {
    Ok(s.all("SELECT agent, x, y FROM places", ())?.into_iter().map(|(agent, x, y)| (agent, Place { x, y })).collect())
}

pub fn place(s: &mut State, asker: &Asker, PlaceAgents { mut places, by }: PlaceAgents) -> Result<Done> {
    asker.as_operator("move agents on the canvas")?;
    if places.values().any(|place| place.x.unsigned_abs().max(place.y.unsigned_abs()) > REACH) {
        refuse!("a place lies within {REACH} of the canvas's middle");
    }
    let listed: Vec<String> =
        agents::peers(s, asker, Peers { all: true })?.agents.into_iter().map(|agent| agent.id).collect();
    // An agent may leave while it is being dragged, which is no fault of the page's.
    places.retain(|agent, _| listed.contains(agent));
    s.execute("DELETE FROM places WHERE agent NOT IN (SELECT value FROM json_each(?))", [Json(&listed)])?;
    for (agent, place) in &places {
        s.execute("INSERT OR REPLACE INTO places VALUES (?, ?, ?)", (agent, place.x, place.y))?;
    }
    let done = format!("Moved {}.", count(places.len(), "agent"));
    s.announce(&[], What::Moved { places, by });
    Ok(Done { done })
}
