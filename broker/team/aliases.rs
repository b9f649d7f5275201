//! Each machine numbers messages, threads and chains by itself. Between machines they go by where they began.

use anyhow::Result;
use synapse_client::wire::{ChainId, Id};

use super::Team;
use super::protocol::Alias;
use crate::state::State;

pub fn of<const KIND: char>(s: &State, team: &Team, local: Id<KIND>) -> Result<Alias> {
    Ok(foreign(s, local)?.unwrap_or(Alias { machine: team.machine, id: local.0 }))
}

/// `None` for what began here.
pub fn foreign<const KIND: char>(s: &State, local: Id<KIND>) -> Result<Option<Alias>> {
    let found = "SELECT machine, id FROM aliases INDEXED BY aliases_local WHERE kind = ? AND local = ?";
    Ok(s.first(found, (KIND.to_string(), local.0))?.map(|(machine, id)| Alias { machine, id }))
}

/// Another machine can name any number as this one's, so the caller checks what it is given.
pub fn local<const KIND: char>(s: &State, team: &Team, alias: &Alias) -> Result<Option<Id<KIND>>> {
    if alias.machine == team.machine {
        return Ok(Some(Id(alias.id)));
    }
    let found = "SELECT local FROM aliases WHERE kind = ? AND machine = ? AND id = ?";
    Ok(s.find(found, (KIND.to_string(), alias.machine, alias.id))?.map(Id))
}

/// The first number that an alias is given is the one that it keeps.
pub fn remember<const KIND: char>(s: &State, alias: &Alias, local: Id<KIND>) -> Result<()> {
    let insert = "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?)";
    s.execute(insert, (KIND.to_string(), alias.machine, alias.id, local.0)).map(drop)
}

/// `c12@machine`, for a chain that began on another.
pub fn chain_origin(s: &State, chain: ChainId) -> Result<Option<String>> {
    let Some(alias) = foreign(s, chain)? else { return Ok(None) };
    let machine = s.find::<String>("SELECT name FROM machines WHERE id = ?", [alias.machine])?;
    Ok(machine.map(|machine| format!("c{}@{machine}", alias.id)))
}
