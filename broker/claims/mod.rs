//! Claims: an agent's notice that it is working on some paths. Nothing is locked; see [`collisions`].

pub mod collisions;
pub mod edits;
mod place;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use rusqlite::Row;
use synapse_client::text::{self, count};
use synapse_client::wire::{self, Claimed, Claims, Done, Intent, Kind, Letter, Release, What};

use self::place::{Area, Place};
use crate::agents::{AgentId, Asker};
use crate::refusal::refuse;
use crate::state::{DAY, MINUTE, Ms, State, parse_span, timestamp};
use crate::{links, mail, secrets};

const DEFAULT_TERM: Ms = 120 * MINUTE;
const LONGEST_TERM: Ms = 7 * DAY;
const MAX_PATHS: usize = 1_000;
const MAX_CLAIMS: u32 = 5_000;
const REASON_CHARS: usize = 200;
/// How many paths a warning or a note spells out.
const NAMED: usize = 10;

struct Claim {
    id: i64,
    agent: AgentId,
    area: Area,
    reason: Option<String>,
    expires_at: Ms,
}

/// Selects the [`Claim`]s that have not expired at `?1`.
macro_rules! select {
    ($conditions:literal) => {
        concat!("SELECT id, agent, repository, checkout, base, glob, reason, expires_at FROM claims WHERE expires_at > ?1 AND ", $conditions)
    };
}

impl TryFrom<&Row<'_>> for Claim {
    type Error = rusqlite::Error;

    fn try_from(row: &Row) -> rusqlite::Result<Self> {
        let (id, agent, repository, checkout, path, glob, reason, expires_at) = row.try_into()?;
        Ok(Self { id, agent, area: Area { base: Place { repository, checkout, path }, glob }, reason, expires_at })
    }
}

impl Claim {
    fn view(self, s: &State) -> Result<Claimed> {
        Ok(Claimed {
            agent: s.name(self.agent)?,
            path: self.area.absolute(),
            reason: self.reason,
            expires_at: timestamp(self.expires_at),
        })
    }
}

pub fn claim(s: &mut State, asker: &Asker, call: wire::Claim) -> Result<Claims> {
    let agent = s.agent(asker.id()?)?;
    if call.paths.is_empty() {
        let claims = s
            .all::<Claim>(select!("NOT lapsed ORDER BY agent, id"), [s.now])?
            .into_iter()
            .map(|claim| claim.view(s))
            .collect::<Result<_>>()?;
        return Ok(Claims { claims, made: false, contested: collisions::contested(s)?, notes: Vec::new() });
    }
    if !agent.registered {
        refuse!("nobody could reach you about a claim; take a name first with `synapse rename NAME`");
    }
    let (areas, expires_at) = (areas(s, asker, &call.paths)?, s.now + term(call.expires.as_deref())?);
    let reason = call
        .reason
        .as_deref()
        .map(|reason| text::line(&secrets::mask(reason), REASON_CHARS))
        .filter(|reason| !reason.is_empty());
    let mut claims = Claims { claims: Vec::new(), made: true, contested: Vec::new(), notes: Vec::new() };
    let mut new = Vec::new();
    for area in areas {
        let Place { repository, checkout, path } = &area.base;
        // Claiming again only prolongs a claim, and warns nobody again.
        let renew = "UPDATE claims SET reason = coalesce(?5, reason), expires_at = ?6
                     WHERE agent = ?1 AND checkout = ?2 AND base = ?3 AND glob = ?4 AND NOT lapsed AND expires_at > ?7";
        claims.claims.push(Claimed {
            agent: agent.name.clone(),
            path: area.absolute(),
            reason: reason.clone(),
            expires_at: timestamp(expires_at),
        });
        if s.execute(renew, (agent.id, checkout, path, &area.glob, &reason, expires_at, s.now))? == 0 {
            let insert = "INSERT OR REPLACE INTO claims (agent, repository, checkout, base, glob, needle, reason, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
            s.execute(insert, (agent.id, repository, checkout, path, &area.glob, area.needle(), &reason, expires_at))?;
            new.push(area);
        }
    }
    if s.value::<u32>("SELECT count(*) FROM claims WHERE agent = ?", [agent.id])? > MAX_CLAIMS {
        refuse!("an agent can hold {MAX_CLAIMS} claims; claim a folder or a glob instead, or `synapse release` some");
    }
    for area in &new {
        let overlaps = |other: &Claim| {
            other.agent != agent.id
                && (area.glob.is_empty()
                    || other.area.glob == area.glob
                    || area.covers(&other.area.base.path) && other.area.glob.is_empty())
        };
        for other in
            covering(s, &area.base)?.into_iter().filter(overlaps).take(NAMED.saturating_sub(claims.notes.len()))
        {
            claims.notes.push(format!(
                "{} has claimed there already: > {}",
                s.name(other.agent)?,
                other.area.absolute()
            ));
        }
    }
    claims.notes.extend(warn(s, asker, &new, reason.as_deref())?);
    changed(s, agent.id).map(|()| claims)
}

fn areas(s: &State, asker: &Asker, paths: &[String]) -> Result<Vec<Area>> {
    if paths.len() > MAX_PATHS {
        refuse!("give at most {MAX_PATHS} paths; a folder or a glob covers many");
    }
    paths.iter().map(|path| Area::parse(&asker.absolute(s, path)?)).collect()
}

fn term(text: Option<&str>) -> Result<Ms> {
    let Some(text) = text else { return Ok(DEFAULT_TERM) };
    match parse_span(text).filter(|term| (1..=LONGEST_TERM).contains(term)) {
        Some(term) => Ok(term),
        None => refuse!("{:?} is not a span of up to 7 days, such as 30m or 2h", text::line(text, 40)),
    }
}

/// Sends a warning to each agent that is in the middle of these files, or is subscribed to warnings about them.
fn warn(s: &mut State, asker: &Asker, areas: &[Area], reason: Option<&str>) -> Result<Vec<String>> {
    let sender = asker.id()?;
    let mut concerned: BTreeMap<AgentId, Vec<String>> = BTreeMap::new();
    for area in areas {
        for edit in edits::open_at(s, &area.base)?
            .into_iter()
            .filter(|edit| edit.agent != sender && area.covers(&edit.place.path))
        {
            concerned.entry(edit.agent).or_default().push(edit.place.absolute());
        }
    }
    let mut notes: Vec<String> = Vec::new();
    for (agent, files) in &concerned {
        notes.push(format!("{} is in the middle of {}.", s.name(*agent)?, list(files)));
    }
    let paths: Vec<String> = areas.iter().map(Area::absolute).collect();
    for (reader, matching) in links::subscribers(s, sender, Kind::Warn, &paths)? {
        concerned.entry(reader).or_default().splice(..0, matching);
    }
    for (agent, mut refs) in concerned {
        refs.truncate(NAMED);
        let text = format!(
            "I have claimed {}{}. Tell me before you edit there.",
            list(&paths),
            reason.map(|reason| format!(" ({reason})")).unwrap_or_default()
        );
        notes.push(
            match mail::report(
                s,
                sender,
                agent,
                Letter { text, intent: Intent::Warn, refs, ..Letter::default() },
                mail::Occasion::Claim,
            )? {
                Ok(sent) => format!("Warned in {}: {}.", sent.message, sent.receipts[0].outlook),
                Err(why) => format!("Not warned: {why}."),
            },
        );
    }
    Ok(notes)
}

fn list(paths: &[String]) -> String {
    let more = paths
        .len()
        .checked_sub(NAMED)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"))
        .unwrap_or_default();
    format!("{}{more}", paths[..paths.len().min(NAMED)].join(", "))
}

pub fn release(s: &mut State, asker: &Asker, call: Release) -> Result<Done> {
    let agent = match &call.agent {
        Some(name) => asker.subject(s, Some(name), "release --agent AGENT")?.id,
        None => asker.id()?,
    };
    let areas = areas(s, asker, &call.paths)?;
    let named = |claim: &Claim| {
        let within = |area: &Area| match area.glob.is_empty() {
            true => Path::new(&claim.area.absolute()).starts_with(area.absolute()),
            false => {
                claim.area.absolute() == area.absolute()
                    || claim.area.base.checkout == area.base.checkout
                        && claim.area.glob.is_empty()
                        && area.covers(&claim.area.base.path)
                        && claim.area.base.path.len() > area.base.path.len()
            }
        };
        areas.is_empty() || areas.iter().any(within)
    };
    let (released, kept): (Vec<Claim>, Vec<Claim>) =
        s.all(select!("agent = ?2"), (s.now, agent))?.into_iter().partition(named);
    let paths = |claims: &[Claim]| list(&claims.iter().map(|claim| claim.area.absolute()).collect::<Vec<_>>());
    if released.is_empty() && !kept.is_empty() {
        refuse!("no claim is at or under that path. There are: {}", paths(&kept));
    }
    released.iter().try_for_each(|claim| s.execute("DELETE FROM claims WHERE id = ?", [claim.id]).map(drop))?;
    changed(s, agent)?;
    let done = if released.is_empty() {
        "There was no claim to release.".into()
    } else {
        format!("Released {}: {}", count(released.len(), "claim"), paths(&released))
    };
    Ok(Done { done })
}

/// The claims in force on `place`, on a folder above it, or on anything in it, in any worktree.
fn covering(s: &State, place: &Place) -> Result<Vec<Claim>> {
    let mut claims = Vec::new();
    let outside = (place.repository != place::NO_REPOSITORY).then(|| place.outside_git());
    for place in [place].into_iter().chain(&outside) {
        if !s.exists("SELECT 1 FROM claims WHERE repository = ?", [&place.repository])? {
            continue;
        }
        for base in place.ancestors() {
            let above = select!("NOT lapsed AND repository = ?2 AND base = ?3 AND (?3 = ?4 OR instr(?4, needle))");
            claims.extend(
                s.all::<Claim>(above, (s.now, &place.repository, base, &place.path))?
                    .into_iter()
                    .filter(|claim| claim.area.covers(&place.path)),
            );
        }
        let (from, to) = place.below();
        claims.extend(s.all::<Claim>(
            select!("NOT lapsed AND repository = ?2 AND base > ?3 AND base < ?4 LIMIT 20"),
            (s.now, &place.repository, from, to),
        )?);
    }
    Ok(claims)
}

/// What `agent` has claimed, in words.
pub fn held_by(s: &State, agent: AgentId) -> Result<Option<String>> {
    let paths: Vec<String> = s
        .all::<Claim>(select!("agent = ?2 AND NOT lapsed"), (s.now, agent))?
        .iter()
        .map(|claim| claim.area.absolute())
        .collect();
    Ok((!paths.is_empty()).then(|| list(&paths)))
}

/// An agent's claims and its part in collisions end with its session.
pub fn lapse(s: &mut State, agent: AgentId) -> Result<()> {
    edits::close(s, agent)?;
    if s.execute("UPDATE claims SET lapsed = 1 WHERE agent = ? AND NOT lapsed", [agent])? > 0 {
        changed(s, agent)
    } else {
        Ok(())
    }
}

/// Passes claims on, also those that ended with a killed session. In another worktree they cover the same paths there.
/// They bind only if the heir is `live`, since nothing would end them otherwise.
pub fn transfer(s: &mut State, from: AgentId, to: AgentId, live: bool) -> Result<Option<String>> {
    let heir = s.agent(to)?;
    let mut paths = Vec::new();
    for mut claim in s.all::<Claim>(select!("agent = ?2"), (s.now, from))? {
        if let Some(checkout) =
            heir.checkout.clone().filter(|_| heir.project.as_ref() == Some(&claim.area.base.repository))
        {
            claim.area.base.checkout = checkout;
        }
        s.execute(
            "UPDATE OR REPLACE claims SET agent = ?, checkout = ?, lapsed = ? WHERE id = ?",
            (to, &claim.area.base.checkout, !live, claim.id),
        )?;
        paths.push(claim.area.absolute());
    }
    edits::close(s, from)?;
    changed(s, from)?;
    changed(s, to)?;
    Ok((!paths.is_empty()).then(|| list(&paths)))
}

pub fn expire(s: &mut State) -> Result<()> {
    let mut agents: Vec<AgentId> = s.column("DELETE FROM claims WHERE expires_at <= ? RETURNING agent", [s.now])?;
    agents.sort();
    agents.dedup();
    agents.into_iter().try_for_each(|agent| changed(s, agent))
}

fn changed(s: &mut State, agent: AgentId) -> Result<()> {
    s.record(&[agent], What::Claims { agent: s.name(agent)? })
}
