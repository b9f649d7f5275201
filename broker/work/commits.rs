//! Whose tool call made a commit, and who hears of it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{Kind, Letter, Tool, What};

use super::odds::{self, Odds};
use super::reflog::{Commit, Reflog, Stretch};
use crate::agents::{Agent, AgentId};
use crate::claims::edits;
use crate::projects::{self, Checkout};
use crate::state::{Effect, Ms, State};
use crate::store::Store;
use crate::turns::Turn;
use crate::{links, mail, processes};

/// A call that is refused never reports its end, so the oldest watches are dropped.
const MAX_WATCHES: usize = 32;
const MAX_FOLDERS: usize = 8;
const FILES_NAMED: usize = 30;
const REFS: usize = 5;

/// A tool call in progress, in each folder in which it may commit.
#[derive(Debug)]
pub struct Watch {
    call: Option<String>,
    folders: Vec<Watched>,
}

#[derive(Debug, Clone)]
struct Watched {
    folder: PathBuf,
    odds: Odds,
    before: Option<Reflog>,
    began_at: Ms,
}

/// A commit that its finder has left to a likelier call, which may never report its end.
pub struct Conceded {
    finder: AgentId,
    checkout: Checkout,
    commit: Commit,
}

/// A call during which HEAD moved.
struct Suspect {
    agent: AgentId,
    odds: Odds,
    stretch: Stretch,
}

pub fn watch(s: &mut State, turn: &Turn, tool: &Tool) {
    let Some(cwd) = turn.hook.cwd.as_deref().map(Path::new) else { return };
    let mut folders: Vec<Watched> = Vec::new();
    for (folder, odds) in odds::by_folder(&tool.action, cwd, &s.site.env.user_home) {
        if let Some(known) = folders.iter_mut().find(|known| known.folder == folder) {
            known.odds = known.odds.max(odds);
        } else if folders.len() < MAX_FOLDERS {
            folders.push(Watched { before: Reflog::of(&folder), folder, odds, began_at: s.now });
        }
    }
    if folders.is_empty() {
        return;
    }
    // Of several folders in one checkout, the likeliest stands for the call.
    folders.sort_by_key(|watched| std::cmp::Reverse(watched.odds));
    let watch = Watch { call: turn.hook.session.call.clone(), folders };
    let watches = &mut s.activity_of(turn.agent).watches;
    watches.retain(|earlier| earlier.call != watch.call);
    watches.truncate(MAX_WATCHES);
    watches.insert(0, watch);
}

/// After the call. Any commit is looked into off this thread, so the hook doesn't wait for git.
pub fn look(s: &mut State, turn: &Turn) {
    let (agent, watches) = (turn.agent, &mut s.activity_of(turn.agent).watches);
    let Some(watch) = watches.extract_if(.., |watch| watch.call == turn.hook.session.call).next() else { return };
    let mut moved: Vec<Reflog> = Vec::new();
    for own in watch.folders {
        let Some(now) = Reflog::of(&own.folder).filter(|now| Some(now) != own.before.as_ref() && !moved.contains(now))
        else {
            continue;
        };
        moved.push(now.clone());
        let checkout = processes::real(&now.checkout);
        let here = |watched: &&Watched| {
            watched.before.as_ref().is_some_and(|then| processes::real(&then.checkout) == checkout)
        };
        let mut rivals = Vec::new();
        for (other, activity) in s.activity.iter().filter(|(other, _)| **other != agent) {
            let watched = activity.watches.iter().filter_map(|watch| watch.folders.iter().find(here));
            rivals.extend(watched.map(|watched| (*other, watched.clone())));
        }
        s.effects.push(Effect::Background(Box::new(move |store| credit(store, &now, (agent, own), rivals))));
    }
}

/// A commit that another running call is likelier to have made is left for the end of that call.
fn credit(store: &Store, now: &Reflog, own: (AgentId, Watched), rivals: Vec<(AgentId, Watched)>) -> Result<()> {
    let Some(checkout) = projects::checkout(&processes::real(&now.checkout)) else { return Ok(()) };
    let suspect = |(agent, watched): (AgentId, Watched)| {
        anyhow::Ok(Suspect {
            agent,
            odds: watched.odds,
            stretch: now.since(watched.before.as_ref(), watched.began_at)?,
        })
    };
    let (own, rivals) = (suspect(own)?, rivals.into_iter().map(suspect).collect::<Result<Vec<_>>>()?);
    let commits = now.gained(own.stretch)?;
    store.run_blocking(move |s| {
        // It may have been merged into another since.
        let Ok(author) = s.agent(own.agent) else { return Ok(()) };
        for commit in commits {
            let rank = |suspect: &Suspect| {
                anyhow::Ok((suspect.odds, edits::latest(s, suspect.agent, &checkout, &commit.files)?))
            };
            let others = rivals.iter().filter(|rival| rival.stretch.holds(&commit));
            let others = others.map(|rival| Ok((rank(rival)?, rival.agent))).collect::<Result<Vec<_>>>()?;
            let own_rank = rank(&own)?;
            match others.into_iter().max().filter(|(rank, _)| *rank > own_rank) {
                None => record(s, &author, &checkout, commit)?,
                Some((_, rival)) => {
                    let activity = s.activity_of(rival);
                    activity.conceded.push(Conceded { finder: author.id, checkout: checkout.clone(), commit });
                    if activity.watches.is_empty() {
                        stop_watching(s, rival);
                    }
                }
            }
        }
        Ok(())
    })
}

/// When the agent has no call running any more. What it has not claimed by then is its finder's.
pub fn stop_watching(s: &mut State, agent: AgentId) {
    let Some(activity) = s.activity.get_mut(&agent) else { return };
    activity.watches.clear();
    let conceded = std::mem::take(&mut activity.conceded);
    if conceded.is_empty() {
        return;
    }
    let settle = |s: &mut State| {
        conceded.into_iter().try_for_each(|Conceded { finder, checkout, commit }| {
            s.agent(finder).map_or(Ok(()), |finder| record(s, &finder, &checkout, commit))
        })
    };
    // Behind the agent's own last call, which may still be looked into.
    s.effects.push(Effect::Background(Box::new(move |store| store.run_blocking(settle))));
}

fn record(s: &mut State, author: &Agent, checkout: &Checkout, commit: Commit) -> Result<()> {
    let Commit { hash, made_as, branch, subject, files, .. } = commit;
    let (agent, repository) = (author.id, checkout.repository.to_string_lossy());
    let insert = "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    if s.execute(insert, (&repository, &hash, made_as, s.now, agent, &branch, &subject, i64::try_from(files.len())?))?
        == 0
    {
        return Ok(());
    }
    let mut text = format!(
        "Committed {hash} on {} in {}: {subject}\n{}:",
        branch.as_deref().unwrap_or("a detached HEAD"),
        checkout.top.display(),
        text::count(files.len(), "file")
    );
    text.extend(files.iter().take(FILES_NAMED).map(|file| format!("\n  {file}")));
    text.extend((files.len() > FILES_NAMED).then(|| format!("\n  and {} more", files.len() - FILES_NAMED)));
    let paths: Vec<String> = files.iter().map(|file| checkout.top.join(file).to_string_lossy().into_owned()).collect();
    s.record(&[agent], What::Commit { agent: s.name(agent)?, hash, branch, subject })?;
    // A project may hold submodules, or be a plain folder of repositories.
    let at_home = author.project.as_ref().is_some_and(|project| checkout.repository.starts_with(project))
        || author
            .folder
            .as_ref()
            .is_some_and(|folder| checkout.top.starts_with(folder) || Path::new(folder).starts_with(&checkout.top));
    for (reader, mut refs) in links::subscribers(s, agent, Kind::Commit, &paths)? {
        if !at_home && s.agent(reader)?.project.as_deref() != Some(&repository) {
            continue;
        }
        refs.truncate(REFS);
        if let Err(why) = mail::report(
            s,
            agent,
            reader,
            Letter { text: text.clone(), refs, ..Letter::default() },
            mail::Occasion::Commit,
        )? {
            mail::notify(s, agent, &format!("A subscriber did not hear of your commit: {why}."))?;
        }
    }
    Ok(())
}
