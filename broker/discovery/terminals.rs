//! Matches the terminals that the scan found with sessions.
//!
//! A terminal on a shared daemon can't be tied to its thread, so there they are matched by counting.

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::scan::Terminal;
use crate::agents::{Session, Sighting, sessions};
use crate::processes::ProcessId;
use crate::state::{Ms, State};

#[derive(Default)]
pub struct Terminals {
    /// The terminal that each shared session most likely belongs to.
    paired: HashMap<i64, ProcessId>,
    /// Shared sessions whose terminal has gone.
    deserted: HashSet<i64>,
    /// Those of the last scan that had no session yet.
    spare: Vec<Terminal>,
}

impl Terminals {
    /// As far as can be told.
    pub fn deserted(&self, session: &Session) -> bool {
        self.deserted.contains(&session.id)
    }
}

pub fn apply(s: &mut State, terminals: Option<Vec<Terminal>>) -> Result<()> {
    let Some(terminals) = terminals else {
        s.terminals = Terminals::default();
        return Ok(());
    };
    let live = sessions::live(s)?;
    let own: HashSet<ProcessId> =
        live.iter().filter(|session| !session.shared).filter_map(|session| session.process).collect();
    let loose: Vec<&Terminal> = terminals.iter().filter(|terminal| !own.contains(&terminal.process)).collect();
    let mut shared = Vec::new();
    for session in live.iter().filter(|session| session.shared) {
        let agent = s.agent(session.agent)?;
        let has_terminal = |folder: &Option<String>| {
            loose.iter().any(|terminal| terminal.host.id() == session.host.id() && terminal.folder == *folder)
        };
        // A terminal can begin a thread in a new worktree, and itself stay in the main checkout.
        let moved = !has_terminal(&agent.folder) && has_terminal(&agent.project);
        shared.push((session, if moved { agent.project } else { agent.folder }));
    }
    shared.sort_by_key(|(session, _)| session.id);
    let typed_at = |session: &Session| s.activity.get(&session.agent).map_or(0, |activity| activity.typed_at);
    let in_front_since = |session: &Session| session.began_at.max(typed_at(session));
    s.terminals = pair(std::mem::take(&mut s.terminals), &shared, &loose, in_front_since);

    for terminal in s.terminals.spare.clone().into_iter().filter(|terminal| terminal.settled) {
        // What a session starts is known by its hooks and records, which say whose it is.
        let nested = s
            .site
            .processes
            .ancestors(terminal.process.pid)
            .any(|above| live.iter().any(|session| session.process == Some(above.id)));
        if !nested && terminal.process.is_alive() {
            sessions::bind(
                s,
                Sighting {
                    process: Some(terminal.process),
                    folder: terminal.folder.clone(),
                    ..Sighting::of(terminal.host)
                },
            )?;
        }
    }
    Ok(())
}

/// Both lists are oldest first.
fn pair(
    before: Terminals,
    shared: &[(&Session, Option<String>)],
    loose: &[&Terminal],
    in_front_since: impl Fn(&Session) -> Ms,
) -> Terminals {
    let mut paired = before.paired;
    paired.retain(|id, _| shared.iter().any(|(session, _)| session.id == *id));
    let is_open = |process: &ProcessId| loose.iter().any(|terminal| terminal.process == *process);
    // A thread may work in another folder than its terminal's, so a second pass ignores folders.
    for same_folder in [true, false] {
        for (session, folder) in shared {
            let fits = |terminal: &&&Terminal| {
                terminal.host.id() == session.host.id()
                    && (!same_folder || terminal.folder == *folder)
                    && !paired.values().any(|taken| *taken == terminal.process)
            };
            // One that has lost its terminal can be resumed in another, which a newer thread would claim first.
            let wanted = paired.get(&session.id).is_none_or(|process| !is_open(process));
            let newer_waits =
                paired.contains_key(&session.id) && shared.iter().any(|(other, _)| !paired.contains_key(&other.id));
            let settled = |terminal: &&&Terminal| terminal.settled || !paired.contains_key(&session.id);
            if let Some(terminal) = loose
                .iter()
                .filter(settled)
                .find(fits)
                .filter(|_| wanted && !newer_waits && (same_folder || !paired.contains_key(&session.id)))
            {
                paired.insert(session.id, terminal.process);
            }
        }
    }
    // A terminal can begin a thread and close between two scans.
    for closed in before.spare.iter().filter(|terminal| !is_open(&terminal.process)) {
        let orphan = shared.iter().find(|(session, folder)| {
            session.host.id() == closed.host.id() && *folder == closed.folder && !paired.contains_key(&session.id)
        });
        paired.extend(orphan.map(|(session, _)| (session.id, closed.process)));
    }
    // A new thread with no new terminal was begun in an old one. If only one is there, it shows the last to be used.
    let mut deserted = HashSet::new();
    for (session, folder) in shared {
        let mut here =
            loose.iter().filter(|terminal| terminal.host.id() == session.host.id() && terminal.folder == *folder);
        let (first, second) = (here.next(), here.next());
        let moved_on = || {
            shared.iter().any(|(other, there)| {
                let share_a_terminal =
                    there == folder && !(paired.contains_key(&other.id) && paired.contains_key(&session.id));
                share_a_terminal && (in_front_since(other), other.id) > (in_front_since(session), session.id)
            })
        };
        // An editor's thread never had a terminal, so one is missed only where there was one.
        let had_one = || shared.iter().any(|(other, there)| there == folder && paired.contains_key(&other.id));
        let gone = match paired.get(&session.id) {
            Some(process) => !is_open(process) || second.is_none() && moved_on(),
            None => had_one() && (first.is_none() || second.is_none() && moved_on()),
        };
        deserted.extend(gone.then_some(session.id));
    }
    let taken: HashSet<ProcessId> = paired.values().copied().collect();
    let spare = loose.iter().filter(|terminal| !taken.contains(&terminal.process)).map(|&terminal| terminal.clone());
    Terminals { spare: spare.collect(), paired, deserted }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::{AgentId, Origin};
    use crate::hosts;

    #[test]
    fn a_thread_is_deserted_if_its_terminal_closed_before_they_were_seen_together() {
        let (host, folder) = (hosts::ALL[0], Some("/api".to_owned()));
        let terminal =
            Terminal { host, process: ProcessId { pid: 7, started: 1 }, folder: folder.clone(), settled: false };
        let thread = Session {
            id: 1,
            agent: AgentId(1),
            host,
            key: None,
            process: None,
            shared: true,
            lock: None,
            root: None,
            transcript: None,
            headless: false,
            parent: None,
            launch_name: None,
            title: None,
            origin: Origin::New,
            tenure: crate::links::tenure::Tenure::OWN,
            hooked: true,
            began_at: 0,
            ended: false,
        };
        let shared = [(&thread, folder)];

        let pair = |before, shared: &[_], loose: &[_]| pair(before, shared, loose, |_| 0);
        let closed = pair(pair(Terminals::default(), &[], &[&terminal]), &shared, &[]);
        assert!(closed.deserted(&thread));
        assert!(pair(closed, &shared, &[]).deserted(&thread));
        assert!(!pair(Terminals::default(), &shared, &[]).deserted(&thread), "an editor's thread has no terminal");
    }
}
