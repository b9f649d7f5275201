//! Finds sessions that no hook has reported, and notices those that have ended without one.
//!
//! A round has two halves: the [`Surveyor`] looks at the machine on a thread of its own, and
//! [`apply`] brings the store in line with what it saw.

mod scan;
mod terminals;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use synapse_client::wire::State as Doing;

pub use self::terminals::Terminals;
use crate::agents::{AgentId, Session, Sighting, sessions};
use crate::hosts::{self, Finder, Host, HostRef};
use crate::processes::{self, Process};
use crate::state::{Ms, SECOND, Site, State};
use crate::turns;

/// A host's records lag behind its hooks, so they are believed only once the hooks have been silent this long.
const HOOKS_SILENT: Ms = 2 * SECOND;

/// What to look at.
pub struct Brief {
    sessions: Vec<Session>,
    /// Those whose hooks said that they are busy, and then nothing.
    silent: BTreeSet<AgentId>,
    roots: Vec<(String, String)>,
    scan: bool,
}

pub struct Survey {
    ended: Vec<Session>,
    sightings: Vec<Sighting>,
    /// Agents whose transcripts say that their turn ended, and when.
    rested: Vec<(AgentId, Ms)>,
    terminals: Option<Vec<scan::Terminal>>,
}

pub fn brief(s: &State) -> Result<Brief> {
    let silent = s
        .activity
        .iter()
        .filter(|(_, activity)| activity.state != Doing::Idle && s.since(activity.since) > HOOKS_SILENT);
    Ok(Brief {
        sessions: sessions::live(s)?,
        silent: silent.map(|(agent, _)| *agent).collect(),
        roots: s.all("SELECT host, path FROM roots", ())?,
        scan: s.config.discovery.scan,
    })
}

pub struct Surveyor {
    site: Arc<Site>,
    finders: Vec<(HostRef, Box<dyn Finder>)>,
    scanner: scan::Scanner,
}

impl Surveyor {
    pub fn new(site: Arc<Site>) -> Self {
        Self {
            site,
            finders: hosts::ALL.iter().map(|host| (*host, host.finder())).collect(),
            scanner: scan::Scanner::default(),
        }
    }

    pub fn survey(&mut self, brief: Brief) -> Survey {
        let processes = &self.site.processes;
        let terminals = brief.scan.then(|| self.scanner.terminals(processes));
        let mut sightings = Vec::new();
        for (host, finder) in &mut self.finders {
            let (variable, default) = host.facts().root;
            let reported = brief.roots.iter().filter(|(id, _)| id == host.id()).map(|(_, root)| PathBuf::from(root));
            let roots: BTreeSet<PathBuf> = reported.chain([self.site.env.folder(variable, default)]).collect();
            sightings.extend(roots.iter().flat_map(|root| finder.find(root, processes)));
        }
        let (running, ended): (Vec<_>, Vec<_>) = brief.sessions.into_iter().partition(Session::still_runs);
        let says_itself =
            |session: &Session| sightings.iter().any(|seen| seen.state.is_some() && seen.process == session.process);
        // A turn that fails can end without any hook. A transcript that can't be read just says nothing.
        let rested = running
            .iter()
            .filter(|session| brief.silent.contains(&session.agent) && !says_itself(session))
            .filter_map(|session| {
                let at = session.host.facts().transcript.turn_ended(Path::new(session.transcript.as_ref()?)).ok()??;
                Some((session.agent, at.as_millisecond()))
            });
        Survey { ended, rested: rested.collect(), sightings, terminals }
    }
}

pub fn apply(s: &mut State, survey: Survey) -> Result<()> {
    for session in &survey.ended {
        sessions::end(s, session)?;
    }
    for seen in survey.sightings {
        let (state, hooks_run) = (seen.state, seen.hooks_run);
        let Some(session) = sessions::bind(s, seen)? else { continue };
        s.activity_of(session.agent).hooks_run = hooks_run;
        if let Some((state, at)) = state {
            correct(s, session.agent, state, at)?;
        }
    }
    for (agent, at) in survey.rested {
        correct(s, agent, Doing::Idle, at)?;
    }
    terminals::apply(s, survey.terminals)
}

/// Takes the host's own word for what an agent has been doing since `at`, if no hook has spoken since.
fn correct(s: &mut State, agent: AgentId, state: Doing, at: Ms) -> Result<()> {
    let Some(activity) = s.activity.get(&agent).filter(|activity| activity.state != state && at >= activity.since)
    else {
        return Ok(());
    };
    match (activity.state, state) {
        (_, Doing::Idle) if activity.doing.is_some() && s.since(activity.since) <= HOOKS_SILENT => Ok(()),
        (_, Doing::Idle) => turns::ended_badly(s, agent),
        _ => s.set_doing(agent, state, activity.doing.clone()),
    }?;
    // The report is as old as the host says, so that its next one is believed too.
    s.activity_of(agent).since = at;
    Ok(())
}

/// The folder in which a host's process works.
pub fn folder_of(host: &dyn Host, process: &Process) -> Option<String> {
    let cwd = processes::folder(process.id.pid)?;
    let chosen = host.chosen_folder(process).map(|chosen| cwd.join(chosen)).filter(|chosen| chosen.is_dir());
    Some(processes::real(chosen.unwrap_or(cwd)).to_string_lossy().into_owned())
}
