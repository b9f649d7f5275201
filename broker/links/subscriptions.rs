//! Which of a link's messages may wake its reader.

use std::path::Path;

use anyhow::Result;
use globset::{Glob, GlobSet};
use synapse_client::wire::{Done, Kind, Ref, Subscribe, Unsubscribe, What};

use crate::agents::{Agent, AgentId, Asker};
use crate::refusal::{disallow, refuse};
use crate::state::State;
use crate::store::Json;

const MAX_GLOBS: usize = 50;

/// Replaces what the link had.
pub fn subscribe(s: &mut State, asker: &Asker, call: Subscribe) -> Result<Done> {
    let (source, reader) = linked(s, asker, call.agent.as_deref(), &call.from, "subscribe AGENT --from A --on KINDS")?;
    if !asker.is_operator() && !s.config.wakes.self_subscribe {
        disallow!(
            "config.toml lets only the operator subscribe. Ask the person to run `synapse subscribe {} --from {}`",
            reader.name,
            source.name
        );
    }
    let kinds: Vec<Kind> = Kind::ALL.iter().copied().filter(|kind| call.on.contains(kind)).collect();
    let words = |kinds: &[Kind]| kinds.iter().map(|kind| kind.word()).collect::<Vec<_>>().join(", ");
    if kinds.is_empty() {
        refuse!("give at least one of {}", words(Kind::ALL));
    }
    if call.paths.len() > MAX_GLOBS {
        refuse!("a subscription takes at most {MAX_GLOBS} globs");
    }
    if let Err(error) = globs(&call.paths) {
        refuse!("bad --paths: {error}");
    }
    set(s, &source, &reader, &kinds, &call.paths)?;
    let about = if call.paths.is_empty() {
        String::new()
    } else {
        format!(", with a ref that matches {}", call.paths.join(" or "))
    };
    Ok(Done { done: format!("{} is now woken by {}'s {}{about}.", reader.name, source.name, words(&kinds)) })
}

pub fn unsubscribe(s: &mut State, asker: &Asker, call: Unsubscribe) -> Result<Done> {
    let (source, reader) = linked(s, asker, call.agent.as_deref(), &call.from, "unsubscribe AGENT --from A")?;
    set(s, &source, &reader, &[], &[])?;
    Ok(Done { done: format!("{} is no longer woken by {}. The link stays.", reader.name, source.name) })
}

fn linked(s: &State, asker: &Asker, reader: Option<&str>, source: &str, usage: &str) -> Result<(Agent, Agent)> {
    let (reader, source) = (asker.subject(s, reader, usage)?, s.named(source)?);
    if !super::is_open(s, source.id, reader.id)? {
        refuse!("{0} is not linked into {1}. Link them first: synapse link {1} {0}", source.name, reader.name);
    }
    Ok((source, reader))
}

pub(super) fn set(s: &mut State, source: &Agent, reader: &Agent, kinds: &[Kind], paths: &[String]) -> Result<()> {
    s.execute(
        "UPDATE links SET kinds = ?, paths = ? WHERE source = ? AND reader = ?",
        (Json(kinds), Json(paths), source.id, reader.id),
    )?;
    s.record(
        &[source.id, reader.id],
        What::Subscribed { from: source.name.clone(), to: reader.name.clone(), on: kinds.to_vec() },
    )
}

/// The one of `kinds` for which `reader` is subscribed to `source`, given the message's `refs`.
pub fn matching(s: &State, source: AgentId, reader: AgentId, kinds: &[Kind], refs: &[Ref]) -> Result<Option<Kind>> {
    let link = s.first::<(Json<Vec<Kind>>, Json<Vec<String>>)>(
        "SELECT kinds, paths FROM open_links WHERE reader = ? AND source = ?",
        (reader, source),
    )?;
    let Some((Json(subscribed), Json(paths))) = link else { return Ok(None) };
    let Some(kind) = kinds.iter().copied().find(|kind| subscribed.contains(kind)) else { return Ok(None) };
    if paths.is_empty() {
        return Ok(Some(kind));
    }
    // A glob is absolute, or starts from the top of the ref's checkout or from either end's folder.
    let (globs, folders) = (globs(&paths)?, [s.agent(reader)?.folder, s.agent(source)?.folder]);
    let matches = |file: &Ref| {
        let path = Path::new(&file.path);
        globs.is_match(path)
            || folders
                .iter()
                .chain([&file.worktree])
                .flatten()
                .any(|base| path.strip_prefix(base).is_ok_and(|rest| globs.is_match(rest)))
    };
    Ok(refs.iter().any(matches).then_some(kind))
}

/// A pattern that names a folder covers what is in it.
fn globs(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for pattern in patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/')) {
        set.add(Glob::new(pattern)?).add(Glob::new(&format!("{pattern}/**"))?);
    }
    set.build()
}
