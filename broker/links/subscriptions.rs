//! Which of a link's messages may wake its reader.

use std::path::Path;

use anyhow::Result;
use globset::{Glob, GlobSet};
use synapse_client::wire::{Done, Kind, Ref, Subscribe, Unsubscribe, What};

use crate::agents::{Agent, AgentId, Asker};
use crate::refusal::{disallow, refuse};
use crate::state::State;
use crate::store::Json;
use crate::{projects, team};

const MAX_GLOBS: usize = 50;

/// Replaces what the link had.
pub fn subscribe(s: &mut State, asker: &Asker, call: Subscribe) -> Result<Done> {
    let (source, reader) = linked(s, asker, call.agent.as_deref(), &call.from, "subscribe AGENT --from A --on KINDS")?;
    if source.machine().is_some() {
        asker.as_operator("subscribe to an agent on another machine")?;
    }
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
    check_paths(&call.paths)?;
    set(s, &source, &reader, &kinds, &call.paths)?;
    let about = if call.paths.is_empty() {
        String::new()
    } else {
        format!(", with a ref that matches {}", call.paths.join(" or "))
    };
    Ok(Done { done: format!("{} is now woken by {}'s {}{about}.", reader.name, source.name, words(&kinds)) })
}

pub fn check_paths(paths: &[String]) -> Result<()> {
    if paths.len() > MAX_GLOBS {
        refuse!("a subscription takes at most {MAX_GLOBS} globs");
    }
    if let Err(error) = globs(paths) {
        refuse!("bad --paths: {error}");
    }
    Ok(())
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

pub fn set(s: &mut State, source: &Agent, reader: &Agent, kinds: &[Kind], paths: &[String]) -> Result<()> {
    s.execute(
        "UPDATE links SET kinds = ?, paths = ? WHERE source = ? AND reader = ?",
        (Json(kinds), Json(paths), source.id, reader.id),
    )?;
    team::subscribed(s, source, reader, kinds, paths)?;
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
    let filter = Filter::new(s, source, reader, &paths)?;
    Ok(refs.iter().any(|file| filter.passes(&file.path, file.worktree.as_deref())).then_some(kind))
}

/// The agents that are subscribed to `source`'s `kind` about any of `paths`, each with the paths that concern it.
pub fn subscribers(s: &State, source: AgentId, kind: Kind, paths: &[String]) -> Result<Vec<(AgentId, Vec<String>)>> {
    let links = s.all::<(AgentId, Json<Vec<Kind>>, Json<Vec<String>>)>(
        "SELECT reader, kinds, paths FROM open_links WHERE source = ?",
        [source],
    )?;
    let checkout = paths
        .first()
        .and_then(|path| projects::checkout(Path::new(path)))
        .map(|checkout| checkout.top.to_string_lossy().into_owned());
    let mut subscribers = Vec::new();
    for (reader, _, Json(patterns)) in links.into_iter().filter(|(_, Json(kinds), _)| kinds.contains(&kind)) {
        let filter = Filter::new(s, source, reader, &patterns)?;
        let concerning: Vec<String> = paths
            .iter()
            .filter(|path| patterns.is_empty() || filter.passes(path, checkout.as_deref()))
            .cloned()
            .collect();
        // A commit may change no file; a claim of nothing new is no news.
        if !concerning.is_empty() || patterns.is_empty() && kind == Kind::Commit {
            subscribers.push((reader, concerning));
        }
    }
    Ok(subscribers)
}

/// A glob is absolute, or starts from the top of the path's checkout or from either end's folder.
struct Filter<'a> {
    patterns: &'a [String],
    globs: GlobSet,
    folders: [Option<String>; 2],
}

impl<'a> Filter<'a> {
    fn new(s: &State, source: AgentId, reader: AgentId, patterns: &'a [String]) -> Result<Self> {
        Ok(Self { patterns, globs: globs(patterns)?, folders: [s.agent(reader)?.folder, s.agent(source)?.folder] })
    }

    /// A path that is a folder, or reaches into one with `**`, is about all that a pattern names in it.
    fn passes(&self, path: &str, checkout: Option<&str>) -> bool {
        let tree =
            path.split_once("/**").map(|(folder, _)| folder).or_else(|| Path::new(path).is_dir().then_some(path));
        let from = |base: &str| {
            let holds_a_pattern = |tree: &Path| {
                self.patterns.iter().any(|pattern| Path::new(pattern.trim_start_matches("./")).starts_with(tree))
            };
            Path::new(path).strip_prefix(base).is_ok_and(|rest| self.globs.is_match(rest))
                || tree.and_then(|tree| Path::new(tree).strip_prefix(base).ok()).is_some_and(holds_a_pattern)
        };
        self.folders.iter().flatten().map(String::as_str).chain(checkout).chain([""]).any(from)
    }
}

/// A pattern that names a folder covers what is in it.
fn globs(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for pattern in patterns.iter().map(|pattern| pattern.trim_start_matches("./").trim_end_matches('/')) {
        set.add(Glob::new(pattern)?).add(Glob::new(&format!("{pattern}/**"))?);
    }
    set.build()
}
