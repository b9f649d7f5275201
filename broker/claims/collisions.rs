//! An edit of a file that another agent has claimed, or is in the middle of, is stopped once.

use std::collections::HashSet;

use anyhow::Result;
use synapse_client::frame::{self, PREAMBLE};
use synapse_client::text::{ago, span};
use synapse_client::wire::{Collision, CollisionOutcome as Outcome, What};

use super::edits;
use super::place::{NO_REPOSITORY, Place};
use crate::agents::AgentId;
use crate::state::{DAY, MINUTE, Ms, SECOND, State, timestamp};
use crate::store::Word;
use crate::turns::Turn;
use crate::{gates, mail};

/// How many collisions of one tool call are spelled out.
const NAMED: usize = 5;
/// The longest wait for a host to report that a batch of calls is over.
const LONGEST_BATCH: Ms = 2 * MINUTE;
/// Where none reports that: a model takes longer than this to read a result and answer with an edit.
const QUICKEST_ANSWER: Ms = SECOND;

/// Stops that the model has yet to read. It can send several edits of a file at once, and the second is no retry.
#[derive(Default)]
pub struct Unread {
    until: Ms,
    paths: HashSet<String>,
    /// The inputs of the stopped calls. The same one again is a retry, whenever it comes.
    inputs: HashSet<Option<u64>>,
}

/// One file of a tool call, and one agent that was there first.
pub struct Clash {
    other: AgentId,
    path: String,
    claim: i64,
    edit: Ms,
    /// The other's worktree, if it is not the same.
    elsewhere: Option<String>,
    /// Completes "api …".
    cause: String,
    /// The other's own words: what it claimed and why, or the file's name.
    theirs: String,
    before: Option<Outcome>,
}

pub fn find(s: &State, agent: AgentId, places: &[Place]) -> Result<Vec<Clash>> {
    let mut clashes: Vec<Clash> = Vec::new();
    for place in places {
        let elsewhere = |other: &Place| {
            (other.checkout != place.checkout && other.repository != NO_REPOSITORY).then(|| other.checkout.clone())
        };
        let claimed = super::covering(s, place)?.into_iter().map(|claim| {
            let cause =
                format!("has claimed this for another {}", span(((claim.expires_at - s.now) / SECOND).unsigned_abs()));
            let theirs = [claim.area.absolute(), claim.reason.unwrap_or_default()].join("\n");
            (claim.agent, claim.id, 0, elsewhere(&claim.area.base), cause, theirs)
        });
        let edited = edits::open_at(s, place)?.into_iter().map(|edit| {
            let cause = format!(
                "edited this {}, in a turn that is still running",
                ago(timestamp(edit.since), timestamp(s.now))
            );
            (edit.agent, 0, edit.since, elsewhere(&edit.place), cause, edit.place.absolute())
        });
        let (path, first) = (place.absolute(), clashes.len());
        for (other, claim, edit, elsewhere, cause, theirs) in claimed.chain(edited).filter(|found| found.0 != agent) {
            // What an agent starts works on its behalf.
            let known = clashes[first..]
                .iter()
                .any(|clash| clash.other == other && clash.elsewhere.is_some() == elsewhere.is_some());
            if known || gates::guard(s, agent)?.root == gates::guard(s, other)?.root {
                continue;
            }
            let earlier =
                "SELECT outcome FROM collisions WHERE agent = ? AND other = ? AND path = ? AND claim = ? AND edit = ?";
            let before = s.find(earlier, (agent, other, &path, claim, edit))?.map(|Word(outcome)| outcome);
            clashes.push(Clash { other, path: path.clone(), claim, edit, elsewhere, cause, theirs, before });
        }
    }
    Ok(clashes)
}

/// Why the edit is stopped, if this is the first try at any of these files.
pub fn stop(s: &mut State, turn: &Turn, clashes: &[Clash]) -> Result<Option<String>> {
    let (now, input) = (s.now, turn.hook.input);
    let unread = &mut s.activity_of(turn.agent).unread_stops;
    unread.take_if(|unread| unread.until < now);
    let is_first_try = |clash: &&Clash| match (clash.before, &*unread) {
        (None, _) => clash.elsewhere.is_none(),
        (Some(Outcome::Stopped), Some(unread)) => unread.paths.contains(&clash.path) && !unread.inputs.contains(&input),
        _ => false,
    };
    let first_tries: Vec<&Clash> = clashes.iter().filter(is_first_try).collect();
    let Some(first) = first_tries.first() else { return Ok(None) };
    let until = now + if turn.session.host.reports_batches() { LONGEST_BATCH } else { QUICKEST_ANSWER };
    let unread = unread.get_or_insert_with(|| Unread { until, ..Unread::default() });
    unread.paths.extend(first_tries.iter().map(|clash| clash.path.clone()));
    unread.inputs.insert(input);
    for clash in first_tries.iter().filter(|clash| clash.before.is_none()) {
        record(s, turn.agent, clash, Outcome::Stopped)?;
    }
    let other = s.name(first.other)?;
    Ok(Some(format!(
        "Synapse stopped this edit, once; nothing was changed.\n{}Agree with {other} first: synapse_send {{to: \"{other}\", intent: \"ask\"}}. \
         If you try again it goes through, and {other} is told",
        describe(s, &first_tries)?
    )))
}

/// The edit goes ahead. Tells those whom it overrides, and returns a note about other worktrees.
pub fn proceed(s: &mut State, agent: AgentId, clashes: &[Clash]) -> Result<Option<String>> {
    for (index, clash) in clashes.iter().filter(|clash| clash.before == Some(Outcome::Stopped)).enumerate() {
        record(s, agent, clash, Outcome::Overridden)?;
        if index < NAMED {
            let yours = if clash.claim > 0 { "you have claimed" } else { "you edited in this turn" };
            let news = format!(
                "{} is editing a file that {yours}. Read it again before you change it: > {}",
                s.name(agent)?,
                frame::inline(&clash.path, 300)
            );
            mail::notify(s, clash.other, &news)?;
        }
    }
    let new: Vec<&Clash> = clashes.iter().filter(|clash| clash.elsewhere.is_some() && clash.before.is_none()).collect();
    new.iter().try_for_each(|clash| record(s, agent, clash, Outcome::Noted))?;
    let note = || {
        Ok(frame::notice("This file is being worked on in another worktree too, so expect to merge.")
            + &describe(s, &new)?)
    };
    (!new.is_empty()).then(note).transpose()
}

fn describe(s: &State, clashes: &[&Clash]) -> Result<String> {
    let mut text = PREAMBLE.to_owned();
    for clash in clashes.iter().take(NAMED) {
        text += &frame::notice(&format!("{} {}:", s.name(clash.other)?, clash.cause));
        text += &frame::quote(&clash.theirs[..clash.theirs.floor_char_boundary(800)]);
    }
    text.extend(
        (clashes.len() > NAMED).then(|| frame::notice(&format!("The same goes for {} more.", clashes.len() - NAMED))),
    );
    Ok(text)
}

fn record(s: &mut State, agent: AgentId, clash: &Clash, outcome: Outcome) -> Result<()> {
    let upsert =
        "INSERT INTO collisions (at, agent, other, path, claim, edit, outcome) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                  ON CONFLICT DO UPDATE SET at = ?1, outcome = ?7";
    s.execute(upsert, (s.now, agent, clash.other, &clash.path, clash.claim, clash.edit, outcome.word()))?;
    s.record(
        &[agent, clash.other],
        What::Collision { agent: s.name(agent)?, other: s.name(clash.other)?, path: clash.path.clone(), outcome },
    )
}

/// The latest since `from`, newest first, each with the agent that ran into it and whether its cause still stands.
pub fn since(s: &State, from: Ms) -> Result<Vec<(AgentId, Collision, bool)>> {
    let select = "SELECT agent, at, a.name, b.name, path, claim > 0, outcome,
                         EXISTS (SELECT 1 FROM claims WHERE id = claim AND agent = other AND NOT lapsed AND expires_at > ?2)
                         OR EXISTS (SELECT 1 FROM edits INDEXED BY edits_open WHERE agent = other AND open_since = edit)
                  FROM collisions JOIN agents a ON a.id = agent JOIN agents b ON b.id = other WHERE at >= ?1 ORDER BY at DESC LIMIT 200";
    let view = |(id, at, agent, other, path, claimed, Word(outcome), stands)| {
        (id, Collision { at: timestamp(at), agent, other, path, claimed, outcome }, stands)
    };
    Ok(s.all(select, (from, s.now))?.into_iter().map(view).collect())
}

pub fn contested(s: &State) -> Result<Vec<Collision>> {
    Ok(since(s, s.now - 7 * DAY)?
        .into_iter()
        .filter_map(|(_, collision, stands)| stands.then_some(collision))
        .collect())
}
