//! Through `sysinfo`, for systems without `/proc`.

use std::collections::HashMap;
use std::path::PathBuf;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::{Process, ProcessId};

pub fn pids() -> Vec<u32> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, ProcessRefreshKind::nothing().without_tasks());
    system.processes().keys().map(|pid| pid.as_u32()).collect()
}

fn read<T>(pid: u32, what: ProcessRefreshKind, take: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, what.without_tasks());
    system.process(pid).filter(|process| process.status() != ProcessStatus::Zombie).and_then(take)
}

fn describe(process: &sysinfo::Process) -> Option<Process> {
    Some(Process {
        id: ProcessId { pid: process.pid().as_u32(), started: process.start_time().try_into().ok()? },
        parent: process.parent().map_or(0, Pid::as_u32),
        name: process.name().to_string_lossy().into_owned(),
        args: process.cmd().iter().map(|arg| arg.to_string_lossy().into_owned()).collect(),
    })
}

/// Anyone's process, without its arguments.
pub fn glance(pid: u32) -> Option<Process> {
    read(pid, ProcessRefreshKind::nothing(), describe)
}

pub fn inspect(pid: u32) -> Option<Process> {
    let ours =
        |process: &sysinfo::Process| process.user_id().is_some_and(|user| **user == rustix::process::getuid().as_raw());
    let what = ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always).with_user(UpdateKind::Always);
    read(pid, what, |process| describe(process).filter(|_| ours(process)))
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    read(pid, ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always), |process| process.cwd().map(Into::into))
}

pub fn exe(pid: u32) -> Option<PathBuf> {
    read(pid, ProcessRefreshKind::nothing().with_exe(UpdateKind::Always), |process| process.exe().map(Into::into))
}

/// Start times here are dates, which don't begin again.
pub fn boot() -> String {
    String::new()
}

pub fn lock_holders() -> Option<HashMap<u64, u32>> {
    None
}
