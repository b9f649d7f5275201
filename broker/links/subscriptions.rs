//! Which of a link's messages may wake its reader.

use std::path::Path;

use anyhow::Result;
use globset::{Glob, GlobSet};
use synapse_client::wire::{Done, Kind, Ref, Subscribe, Subscription, Unsubscribe, What};

use crate::agents::{Agent, AgentId, Asker, OPERATOR};
use crate::refusal::{disallow, refuse};
use crate::state::State;
use crate::store::Json;
use crate::{projects, team};

const MAX_GLOBS: usize = 50;
const WILDCARDS: [char; 6] = ['*', '?', '[', ']', '{', '}'];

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
    if kinds.is_empty() {
        refuse!("give at least one of {}", words(Kind::ALL));
    }
    let paths: Vec<String> = call.paths.iter().flat_map(|list| split(list)).map(str::to_owned).collect();
    check_paths(&paths)?;
    set(s, &source, &reader, &kinds, &paths)?;
    Ok(Done { done: describe(&source, &reader, &kinds, &paths) })
}

/// Adds to the kinds that the link has, and keeps its paths. Says what the subscription now is.
pub fn widen(s: &mut State, source: &Agent, reader: &Agent, more: &[Kind]) -> Result<String> {
    let (Json::<Vec<Kind>>(had), Json::<Vec<String>>(paths)) =
        s.one("SELECT kinds, paths FROM links WHERE reader = ? AND source = ?", (reader.id, source.id))?;
    let kinds: Vec<Kind> = Kind::ALL.iter().copied().filter(|kind| had.contains(kind) || more.contains(kind)).collect();
    set(s, source, reader, &kinds, &paths)?;
    Ok(describe(source, reader, &kinds, &paths))
}

fn describe(source: &Agent, reader: &Agent, kinds: &[Kind], paths: &[String]) -> String {
    let about =
        if paths.is_empty() { String::new() } else { format!(", with a ref that matches {}", paths.join(" or ")) };
    format!("{} is now woken by {}'s {}{about}.", reader.name, source.name, words(kinds))
}

fn words(kinds: &[Kind]) -> String {
    kinds.iter().map(|kind| kind.word()).collect::<Vec<_>>().join(", ")
}

/// At the commas that are no part of a glob: outside braces and brackets, and not escaped.
fn split(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut escaped) = (0u32, false);
    let parts = move |c: char| {
        match (std::mem::take(&mut escaped), c) {
            (false, '\\') => escaped = true,
            (false, '{' | '[') => depth += 1,
            (false, '}' | ']') => depth = depth.saturating_sub(1),
            (false, ',') => return depth == 0,
            _ => {}
        }
        false
    };
    list.split(parts).map(str::trim).filter(|glob| !glob.is_empty())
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
        let is_glob = path.contains(WILDCARDS) && !Path::new(path).exists();
        let passes = |rest: &Path| {
            self.globs.is_match(rest)
                || is_glob && self.patterns.iter().any(|pattern| overlap(&rest.to_string_lossy(), pattern))
        };
        let from = |base: &str| {
            let holds_a_pattern = |tree: &Path| {
                self.patterns.iter().any(|pattern| Path::new(pattern.trim_start_matches("./")).starts_with(tree))
            };
            Path::new(path).strip_prefix(base).is_ok_and(passes)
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

/// Whether some path could be under both globs. In doubt it could.
fn overlap(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|glob| glob.trim_start_matches("./").trim_end_matches('/').split('/').collect::<Vec<_>>());
    match a.iter().zip(&b).find(|(a, b)| **a == "**" || **b == "**" || !names_overlap(a, b)) {
        Some((&"**", _) | (_, &"**")) => names_overlap(a[a.len() - 1], b[b.len() - 1]),
        Some(_) => false,
        None => true,
    }
}

fn names_overlap(a: &str, b: &str) -> bool {
    let matches = |glob: &str, name: &str| Glob::new(glob).is_ok_and(|glob| glob.compile_matcher().is_match(name));
    match [a, b].map(|name| name.split_once(WILDCARDS).zip(name.rsplit_once(WILDCARDS))) {
        [None, None] => a == b,
        [Some(_), None] => matches(a, b),
        [None, Some(_)] => matches(b, a),
        [Some(((a_start, _), (_, a_end))), Some(((b_start, _), (_, b_end)))] => {
            (a_start.starts_with(b_start) || b_start.starts_with(a_start))
                && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
        }
    }
}

/// Those that can wake `agent`, or for the operator anyone.
pub fn subscriptions_of(s: &State, agent: AgentId) -> Result<Vec<Subscription>> {
    let select = match agent {
        OPERATOR => {
            "SELECT reader_name, source_name, kinds, paths FROM open_links WHERE ? AND kinds <> '[]' ORDER BY 1, 2"
        }
        _ => {
            "SELECT reader_name, source_name, kinds, paths FROM open_links WHERE reader = ? AND kinds <> '[]' ORDER BY 2"
        }
    };
    let rows = s.all(select, [agent])?.into_iter();
    Ok(rows.map(|(agent, from, Json(on), Json(paths))| Subscription { agent, from, on, paths }).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_split_at_the_commas_between_its_globs() {
        let globs: Vec<&str> = split(r"src/**, {a,b}/*.{c,h},[,]x,a\,b,").collect();
        assert_eq!(globs, ["src/**", "{a,b}/*.{c,h}", "[,]x", r"a\,b"]);
    }

    #[test]
    fn globs_overlap_if_a_path_could_be_under_both() {
        for (a, b, expected) in [
            ("src/*.rs", "src/a.rs", true),
            ("src/*.rs", "./src/a*", true),
            ("src/*/x.rs", "src/db/**", true),
            ("src/*", "src/db/pool.rs", true),
            ("{api,web}/x", "web/", true),
            ("src/*.rs", "src/a.md", false),
            ("src/*.rs", "src/db/**", false),
            ("src/*.rs", "**/*.md", false),
            ("src/*.rs", "docs/*.rs", false),
        ] {
            assert_eq!((overlap(a, b), overlap(b, a)), (expected, expected), "{a} and {b}");
        }
    }
}
