//! What the broker asks of a host's record of a conversation, however the host stores it.

use std::io;
use std::path::Path;

use jiff::Timestamp;

use super::{Cursor, Format, Meter, Origin, Page, Recent, history, turns};

/// No call costs more for a longer conversation, and every entry comes masked.
pub trait Reader: Sync {
    /// The newest entries after `cursor`, until they hold at least `want` characters.
    fn since(&self, path: &Path, cursor: &Cursor, want: usize) -> io::Result<Recent>;

    /// The entries before `before`, or the last ones: about `want` characters, but at least one entry.
    fn page(&self, path: &Path, before: Option<u64>, want: usize) -> io::Result<Page>;

    /// False if there clearly is a conversation and no entry is found in it.
    fn understood(&self, path: &Path) -> io::Result<bool>;

    /// Counts what is spent from now on.
    fn meter(&self, path: &Path) -> Meter;

    /// The tokens that `meter` has not counted yet. An error leaves it as it was.
    fn spent(&self, path: &Path, meter: &mut Meter) -> io::Result<u64>;

    /// When the last turn ended, if it has. The rest is for hosts whose hooks leave such things open.
    fn turn_ended(&self, _path: &Path) -> io::Result<Option<Timestamp>> {
        Ok(None)
    }

    /// Whether the turn that `began` is no longer part of the conversation. `interrupted` if a hook said so.
    fn took_back(&self, _path: &Path, _began: Timestamp, _interrupted: bool) -> io::Result<bool> {
        Ok(false)
    }

    /// The `from` at which [`Self::origins`] tells of the prompt that is being submitted.
    fn start_of_prompt(&self, _path: &Path) -> io::Result<u64> {
        Ok(0)
    }

    fn origins(&self, _path: &Path, _from: u64) -> io::Result<Vec<Origin>> {
        Ok(Vec::new())
    }
}

impl<F: Format> Reader for F {
    fn since(&self, path: &Path, cursor: &Cursor, want: usize) -> io::Result<Recent> {
        history::since(self, path, cursor, want)
    }

    fn page(&self, path: &Path, before: Option<u64>, want: usize) -> io::Result<Page> {
        history::page(self, path, before, want)
    }

    fn understood(&self, path: &Path) -> io::Result<bool> {
        history::understood(self, path)
    }

    fn meter(&self, path: &Path) -> Meter {
        Meter::at_end(path, Timestamp::now())
    }

    fn spent(&self, path: &Path, meter: &mut Meter) -> io::Result<u64> {
        meter.read(self, path)
    }

    fn turn_ended(&self, path: &Path) -> io::Result<Option<Timestamp>> {
        turns::turn_ended(self, path)
    }

    fn took_back(&self, path: &Path, began: Timestamp, interrupted: bool) -> io::Result<bool> {
        turns::took_back(self, path, began, interrupted)
    }

    fn start_of_prompt(&self, path: &Path) -> io::Result<u64> {
        turns::start_of_prompt(self, path)
    }

    fn origins(&self, path: &Path, from: u64) -> io::Result<Vec<Origin>> {
        turns::origins(self, path, from)
    }
}
