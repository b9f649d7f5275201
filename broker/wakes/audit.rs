//! The record of what each wake was for and what came of it.

use std::path::Path;

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{self, Action, Id, Log, Merged, WakeId, WakeLog};

use crate::agents::{AgentId, Asker, OPERATOR};
use crate::mail::lease::Parcel;
use crate::state::{State, timestamp};
use crate::store::{Json, Word};

const CHAINS_SHOWN: usize = 20;
/// Of each kind, for one wake.
const MAX_DEEDS: u32 = 500;
const EXCERPT_CHARS: usize = 100;

pub fn record_shown(s: &State, wake: WakeId, text: &str) -> Result<()> {
    s.execute("UPDATE wakes SET shown = coalesce(shown, '') || ? WHERE id = ?", (text, wake.0))?;
    if text.is_empty() { Ok(()) } else { record_mail(s, wake) }
}

/// Notes the messages that have just been leased to the wake's agent.
pub(super) fn record_mail(s: &State, wake: WakeId) -> Result<()> {
    let lease = "SELECT parcel, message FROM wakes JOIN leases USING (agent) WHERE id = ?";
    let Some((Json(parcel), own)) = s.first::<(Json<Parcel>, i64)>(lease, [wake.0])? else { return Ok(()) };
    for message in parcel.messages.iter().chain(&parcel.announced).filter(|message| message.0 != own) {
        s.execute("INSERT OR IGNORE INTO merged VALUES (?, ?)", (wake.0, message.0))?;
    }
    Ok(())
}

pub fn record_deed(s: &State, wake: WakeId, summary: &str, action: &Action, cwd: Option<&str>) -> Result<()> {
    let insert = "INSERT INTO deeds (wake, kind, text) SELECT ?1, ?2, ?3 WHERE (SELECT count(*) FROM deeds WHERE wake = ?1 AND kind = ?2) < ?4
                  AND (?2 = 'tool' OR NOT EXISTS (SELECT 1 FROM deeds WHERE wake = ?1 AND kind = ?2 AND text = ?3))";
    s.execute(insert, (wake.0, "tool", summary, MAX_DEEDS))?;
    for path in synapse_client::edits::changed_by(action, Path::new(cwd.unwrap_or("/")), &s.site.env.user_home) {
        s.execute(insert, (wake.0, "file", path.to_string_lossy(), MAX_DEEDS))?;
    }
    Ok(())
}

/// Whole chains, the latest that match. An agent sees only the wakes that it had a part in, and what it was itself shown.
pub fn log(s: &mut State, asker: &Asker, call: Log) -> Result<WakeLog> {
    let reader = asker.as_reader()?;
    let about = match &call.agent {
        Some(name) => Some(s.named(name)?.id),
        None => (reader != OPERATOR).then_some(reader),
    };
    let (since, until) =
        (call.since.map_or(i64::MIN, |at| at.as_millisecond()), call.until.map_or(i64::MAX, |at| at.as_millisecond()));
    let limit = CHAINS_SHOWN as i64 + 1;
    let mut chains: Vec<i64> = match (call.chain, about) {
        (Some(chain), _) => s.column("SELECT DISTINCT chain FROM wakes WHERE chain = ?1 AND at BETWEEN ?2 AND ?3 AND (?4 IS NULL OR ?4 IN (agent, source))", (chain.0, since, until, about))?,
        (None, Some(agent)) => s.column(
            "SELECT chain FROM wakes INDEXED BY wakes_of_agent WHERE agent = ?1 AND at BETWEEN ?2 AND ?3
             UNION SELECT chain FROM wakes INDEXED BY wakes_by_source WHERE source = ?1 AND at BETWEEN ?2 AND ?3 ORDER BY 1 DESC LIMIT ?4",
            (agent, since, until, limit),
        )?,
        (None, None) => s.column("SELECT DISTINCT chain FROM wakes INDEXED BY wakes_by_time WHERE at BETWEEN ? AND ? ORDER BY at DESC LIMIT ?", (since, until, limit))?,
    };
    let more = chains.len() > CHAINS_SHOWN;
    chains.truncate(CHAINS_SHOWN);

    let select = "SELECT wakes.id, at, a.name, b.name, message, coalesce(intent, 'inform'), coalesce(substr(text, 1, 400), ''), depth, parent, rule,
                         route, outcome, detail, iif(?2 IN (1, agent), shown, NULL), tokens, ?2 IN (1, agent)
                  FROM wakes JOIN agents a ON a.id = agent JOIN agents b ON b.id = source LEFT JOIN messages ON messages.id = message
                  WHERE chain = ?1 AND ?2 IN (1, agent, source)";
    let mut wakes = Vec::new();
    for chain in chains {
        for row in s.all(select, (chain, reader))? {
            let (
                id,
                at,
                agent,
                from,
                message,
                Word(intent),
                excerpt,
                depth,
                parent,
                rule,
                route,
                Word(outcome),
                detail,
                shown,
                tokens,
                own,
            ) = row;
            let deeds = |kind| {
                if own {
                    s.column("SELECT text FROM deeds WHERE wake = ? AND kind = ? ORDER BY id", (id, kind))
                } else {
                    Ok(Vec::new())
                }
            };
            wakes.push(wire::Wake {
                tools: deeds("tool")?,
                files: deeds("file")?,
                gated: deeds("gated")?,
                merged: merged(s, id, reader)?,
                id: Id(id),
                at: timestamp(at),
                message: Id(message),
                excerpt: text::line(String::as_str(&excerpt), EXCERPT_CHARS),
                chain: Id(chain),
                origin: crate::team::chain_origin(s, Id(chain))?,
                parent: Option::map(parent, Id),
                route: Option::map(route, |Word(route)| route),
                tokens: i64::unsigned_abs(tokens),
                agent,
                from,
                intent,
                depth,
                rule,
                outcome,
                detail,
                shown,
            });
        }
    }
    wakes.sort_by_key(|wake| wake.id);
    let filtered = call.agent.is_some() || call.chain.is_some() || call.since.or(call.until).is_some();
    Ok(WakeLog { wakes, more, filtered })
}

/// A sender sees only its own.
fn merged(s: &State, wake: i64, reader: AgentId) -> Result<Vec<Merged>> {
    let select =
        "SELECT merged.message, name, intent, substr(text, 1, 400) FROM merged JOIN wakes ON wakes.id = merged.wake
                  JOIN messages ON messages.id = merged.message JOIN agents ON agents.id = sender
                  WHERE merged.wake = ? AND ? IN (1, agent, sender) ORDER BY 1";
    let view = |(message, from, Word(intent), text): (_, _, _, String)| Merged {
        message: Id(message),
        from,
        intent,
        excerpt: text::line(&text, EXCERPT_CHARS),
    };
    Ok(s.all(select, (wake, reader))?.into_iter().map(view).collect())
}
