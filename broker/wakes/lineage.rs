//! The chain to which a wake would belong, which may have come from another machine.

use anyhow::Result;
use synapse_client::wire::{ChainId, Id, WakeId};

use super::Wake;
use crate::state::State;

/// Past any limit that is worth setting, and far from overflowing.
const MAX_DEPTH: u32 = 1 << 30;

#[derive(Default, Clone, Copy)]
pub struct Lineage {
    /// The wake to whose chain the sender's turn belongs, or the deepest of that chain on this machine.
    pub parent: Option<WakeId>,
    /// The chain and depth of the sender's wake, where that was on another machine.
    pub(super) afar: Option<(ChainId, u32)>,
}

impl Lineage {
    pub fn of(parent: Option<WakeId>) -> Self {
        Self { parent, afar: None }
    }

    /// The other machine's word can deepen a chain, but never make it shallower than it has been here.
    pub fn from_afar(s: &State, chain: ChainId, claimed: u32) -> Result<Self> {
        let deepest = "SELECT id, depth FROM wakes WHERE chain = ? AND route IS NOT NULL ORDER BY depth DESC LIMIT 1";
        let (parent, known) = s.first::<(i64, u32)>(deepest, [chain.0])?.unzip();
        Ok(Self { parent: parent.map(Id), afar: Some((chain, claimed.min(MAX_DEPTH).max(known.unwrap_or(0)))) })
    }
}

pub fn place_in_chain(s: &State, wake: WakeId) -> Result<(ChainId, u32)> {
    Wake::load(s, wake).map(|wake| (wake.chain, wake.depth))
}

/// A chain has the number of its first wake. One that began elsewhere takes a number that no wake will have.
pub fn reserve_chain(s: &State) -> Result<ChainId> {
    s.value("UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'wakes' RETURNING seq", ()).map(Id)
}

/// Whether that number has been given out. Its wakes may be long gone from the log.
pub fn is_chain(s: &State, chain: ChainId) -> Result<bool> {
    s.exists("SELECT 1 FROM sqlite_sequence WHERE name = 'wakes' AND ? BETWEEN 1 AND seq", [chain.0])
}
