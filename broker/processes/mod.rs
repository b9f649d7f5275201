//! The user's own processes: name, arguments, folder, parent and start time. Never their environment.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use self::linux as system;
#[cfg(not(target_os = "linux"))]
use self::portable as system;
pub use self::system::{boot, exe, folder, lock_holders, pids};

/// No real chain of parents is this long.
const MAX_ANCESTORS: usize = 64;

/// A pid alone can come round again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct ProcessId {
    pub pid: u32,
    /// In the system's own unit, which setting the clock doesn't move.
    pub started: i64,
}

impl ProcessId {
    pub fn from_columns(pid: Option<u32>, started: Option<i64>) -> Option<Self> {
        Some(Self { pid: pid?, started: started? })
    }

    pub fn of(pid: u32) -> Option<Self> {
        system::glance(pid).map(|process| process.id)
    }

    pub fn is_alive(self) -> bool {
        Self::of(self.pid) == Some(self)
    }
}

#[derive(Debug, Clone)]
pub struct Process {
    pub id: ProcessId,
    pub parent: u32,
    pub name: String,
    pub args: Vec<String>,
}

impl Process {
    /// The arguments of `program`, if this is it: as a native program, or as a script under an interpreter.
    pub fn running(&self, program: &str) -> Option<&[String]> {
        let names = |arg: &String| {
            Path::new(arg).file_name().is_some_and(|name| name == program || *name == *format!("{program}.exe"))
        };
        match self.args.as_slice() {
            [first, args @ ..] if names(first) => Some(args),
            [_, script, args @ ..] if self.name == program && names(script) => Some(args),
            _ => None,
        }
    }
}

pub struct Processes {
    /// Only its descendants count, so that a test or a demo sees nothing of the machine's real agents.
    root: Option<u32>,
}

impl Processes {
    pub fn below(root: Option<u32>) -> Self {
        Self { root }
    }

    /// `None` for a process that has ended, is another user's or is not below the root.
    pub fn get(&self, pid: u32) -> Option<Process> {
        let below_root = |root| lineage(pid, system::glance).skip(1).any(|process| process.id.pid == root);
        self.root.is_none_or(below_root).then(|| system::inspect(pid)).flatten()
    }

    /// `pid`'s parent, that one's parent and so on, up to but without the root.
    pub fn ancestors(&self, pid: u32) -> impl Iterator<Item = Process> {
        // Another user's process, such as sudo, may stand between two of ours.
        let inspect = |pid| system::inspect(pid).or_else(|| system::glance(pid));
        let parent = system::glance(pid).map_or(0, |process| process.parent);
        lineage(parent, inspect).take_while(|process| Some(process.id.pid) != self.root)
    }
}

fn lineage(pid: u32, read: impl Fn(u32) -> Option<Process>) -> impl Iterator<Item = Process> {
    let mut next = pid;
    std::iter::from_fn(move || read(next).inspect(|process| next = process.parent)).take(MAX_ANCESTORS)
}

/// Whether some process holds `path` locked.
pub fn is_locked(path: impl AsRef<Path>) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// `path` with symlinks resolved in the part that exists, and `..` in the rest.
pub fn real(path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    let existing = path.ancestors().find_map(|part| Some((part.canonicalize().ok()?, path.strip_prefix(part).ok()?)));
    existing.map_or_else(|| path.to_owned(), |(real, rest)| synapse_client::shell::resolve(&real, rest))
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    macro_rules! contract {
        ($test:ident, $system:ident) => {
            #[test]
            fn $test() {
                let dir = tempfile::tempdir().unwrap();
                let mut child = Command::new("sleep").arg("30").current_dir(dir.path()).spawn().unwrap();
                let started = std::time::Instant::now();
                // Its arguments appear a moment after the spawn returns.
                while $system::inspect(child.id()).unwrap().args.is_empty() && started.elapsed().as_secs() < 10 {}
                let (process, folder, exe) =
                    ($system::inspect(child.id()), $system::folder(child.id()), $system::exe(child.id()));
                let (listed, again) = ($system::pids().contains(&child.id()), $system::glance(child.id()));
                child.kill().unwrap();
                child.wait().unwrap();

                let process = process.unwrap();
                assert_eq!(
                    (process.parent, process.running("sleep")),
                    (std::process::id(), Some(&["30".to_owned()][..]))
                );
                assert_eq!((folder, again.unwrap().id), (Some(real(dir.path())), process.id));
                assert!(listed && exe.is_some());
                assert!($system::glance(child.id()).is_none());
                assert_eq!($system::boot(), $system::boot());
                assert!($system::lock_holders().is_none_or(|holders| !holders.values().any(|&pid| pid == child.id())));
            }
        };
    }

    #[cfg(target_os = "linux")]
    contract!(proc_describes_a_child, linux);
    contract!(sysinfo_describes_a_child, portable);

    #[test]
    fn a_reused_pid_is_another_process() {
        let me = ProcessId::of(std::process::id()).unwrap();
        assert!(me.is_alive());
        assert!(!ProcessId { started: me.started - 1, ..me }.is_alive());
    }
}
