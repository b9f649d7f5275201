//! The process scan: which hosts have a terminal open, and where.

use std::collections::HashMap;

use crate::hosts::{self, HostRef, Role};
use crate::processes::{self, ProcessId, Processes};

/// A new process is looked at for this many rounds, since it may not have become its program yet.
const YOUNG: u32 = 4;
/// After that, once in so many, since a shell can become a host at any time.
const REVISIT: u32 = 12;
/// A host's own record says more than the scan can, so it gets this many rounds to appear first.
const HEAD_START: u32 = 2;

#[derive(Clone)]
pub struct Terminal {
    pub host: HostRef,
    pub process: ProcessId,
    pub folder: Option<String>,
    /// It has been there long enough to count as a session even if nothing else says so.
    pub settled: bool,
}

#[derive(Default)]
pub struct Scanner {
    round: u32,
    first_seen: HashMap<u32, u32>,
    /// Each with its parent's pid.
    found: HashMap<u32, (Terminal, u32)>,
}

impl Scanner {
    pub fn terminals(&mut self, processes: &Processes) -> Vec<Terminal> {
        let round = self.round;
        self.round += 1;
        self.first_seen = processes::pids()
            .into_iter()
            .map(|pid| (pid, self.first_seen.get(&pid).copied().unwrap_or(round)))
            .collect();
        self.found.retain(|_, (terminal, _)| terminal.process.is_alive());
        for (&pid, &first_seen) in &self.first_seen {
            // What was running before the broker is as old as can be told.
            let age = if first_seen == 0 && round > 0 { u32::MAX } else { round - first_seen };
            if age >= YOUNG && !pid.wrapping_add(round).is_multiple_of(REVISIT) {
                continue;
            }
            match terminal(processes, pid, first_seen == 0 || age >= HEAD_START) {
                Some(found) => self.found.insert(pid, found),
                None => self.found.remove(&pid),
            };
        }
        // A launcher and the program that it starts are one session.
        let launches = |launcher: &Terminal| {
            self.found
                .values()
                .any(|(child, parent)| *parent == launcher.process.pid && child.host.id() == launcher.host.id())
        };
        let mut terminals: Vec<Terminal> =
            self.found.values().map(|(terminal, _)| terminal).filter(|terminal| !launches(terminal)).cloned().collect();
        terminals.sort_by_key(|terminal| (terminal.process.started, terminal.process.pid));
        terminals
    }
}

fn terminal(processes: &Processes, pid: u32, settled: bool) -> Option<(Terminal, u32)> {
    let process = processes.get(pid)?;
    let (host, _) = hosts::classify(&process).filter(|(_, role)| *role == Role::Terminal)?;
    Some((Terminal { host, process: process.id, folder: super::folder_of(host, &process), settled }, process.parent))
}
