//! Straight from `/proc`, which gives start times in ticks since boot and the holders of locks.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use procfs::process::Stat;
use procfs::{FromRead, LockType};

use super::{Process, ProcessId};

pub fn pids() -> Vec<u32> {
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .collect()
}

/// Anyone's process, without its arguments.
pub fn glance(pid: u32) -> Option<Process> {
    let stat = Stat::from_file(format!("/proc/{pid}/stat")).ok().filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
    let id = ProcessId { pid, started: stat.starttime.try_into().ok()? };
    Some(Process { id, parent: stat.ppid.try_into().ok()?, name: stat.comm, args: Vec::new() })
}

pub fn inspect(pid: u32) -> Option<Process> {
    fs::metadata(format!("/proc/{pid}")).ok().filter(|folder| folder.uid() == rustix::process::geteuid().as_raw())?;
    let line = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
    let args =
        String::from_utf8_lossy(&line).trim_end_matches('\0').split_terminator('\0').map(str::to_owned).collect();
    Some(Process { args, ..glance(pid)? })
}

pub fn folder(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn exe(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/exe")).ok()
}

/// Changes when start times begin again.
pub fn boot() -> String {
    procfs::sys::kernel::random::boot_id().unwrap_or_default()
}

/// The pid that holds each locked inode. Unlike trying a lock, this can't get in its owner's way.
pub fn lock_holders() -> Option<HashMap<u64, u32>> {
    let locks = procfs::locks().ok()?.into_iter().filter(|lock| lock.lock_type == LockType::FLock);
    Some(locks.filter_map(|lock| Some((lock.inode, lock.pid?.try_into().ok()?))).collect())
}
