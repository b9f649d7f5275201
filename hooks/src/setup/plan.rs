//! One host's files, edited in memory.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use synapse_client::Env;

use super::ledger::Ledger;
use super::{Fault, Program, disk};

/// Every file that Synapse owns whole contains this. A file without it is somebody else's.
pub const MARK: &str = "Written by `synapse setup`";

/// A config format that is edited in place.
pub trait Document: Sized {
    /// `original` is the file's value without Synapse, if setup has that on record.
    fn parse(text: &str, original: Option<Value>) -> Result<Self>;

    fn value(&self) -> Value;

    /// The text that was parsed, byte for byte, but for the edits.
    fn render(&self) -> String;
}

pub(super) struct Draft {
    pub path: PathBuf,
    /// `path` with its symlinks resolved.
    pub target: PathBuf,
    pub before: Option<String>,
    pub after: Option<String>,
    parts: Vec<&'static str>,
    owned: bool,
    /// One edit failed, so the file gets none.
    refused: bool,
}

impl Draft {
    pub fn what(&self) -> String {
        self.parts.join(", ")
    }

    fn set(&mut self, text: Option<String>, what: &'static str) {
        if text != self.after {
            self.after = text;
            self.parts.push(what);
            self.parts.dedup();
        }
    }
}

pub(super) struct Outcome {
    /// In the order in which they are safe to write.
    pub changes: Vec<Draft>,
    /// The real paths of the files that were looked at and need no change.
    pub settled: Vec<PathBuf>,
    pub faults: Vec<Fault>,
    pub notes: Vec<String>,
}

pub struct Plan<'a> {
    pub env: &'a Env,
    pub program: &'a Program,
    ledger: &'a Ledger,
    /// Files start from the ledger's originals rather than the disk.
    replay: bool,
    drafts: Vec<Draft>,
    faults: Vec<Fault>,
    notes: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(env: &'a Env, program: &'a Program, ledger: &'a Ledger) -> Self {
        Self { env, program, ledger, replay: false, drafts: Vec::new(), faults: Vec::new(), notes: Vec::new() }
    }

    /// The file's text as drafted so far. Why a file can't be read is reported by the edit that needs it.
    pub fn text(&mut self, path: &Path) -> Option<String> {
        self.draft(path).ok()?.after.clone()
    }

    /// The file's value as drafted so far: null if it is missing or can't be parsed.
    pub fn read<D: Document>(&mut self, path: &Path) -> Value {
        self.text(path).map_or(Value::Null, |text| value_of::<D>(&text))
    }

    /// Edits a config, creating it if needed. On an error the file keeps none of its edits and is reported.
    pub fn edit<D: Document, T>(
        &mut self,
        path: &Path,
        what: &'static str,
        change: impl FnOnce(&mut D) -> Result<T>,
    ) -> Option<T> {
        let ledger = self.ledger;
        let edited = self.draft(path).and_then(|draft| {
            if draft.refused {
                return Ok(None);
            }
            let original = ledger.originals.get(&draft.target);
            let original = original.map(|text| value_of::<D>(text.as_deref().unwrap_or_default()));
            let attempt = D::parse(draft.after.as_deref().unwrap_or_default(), original)
                .and_then(|mut document| Ok((change(&mut document)?, document.render())));
            let (result, text) = attempt.inspect_err(|_| draft.refused = true)?;
            if draft.after.is_some() || !text.is_empty() {
                draft.set(Some(text), what);
            }
            Ok(Some(result))
        });
        edited.unwrap_or_else(|error| self.refuse(path, &error))
    }

    /// Like [`Self::edit`], for taking entries out: a file that holds none is left alone, even a broken one.
    pub fn strip<D: Document, T: Default>(
        &mut self,
        path: &Path,
        what: &'static str,
        change: impl FnOnce(&mut D) -> Result<T>,
    ) -> Option<T> {
        let involved = match self.draft(path) {
            Ok(draft) => [&draft.before, &draft.after].into_iter().flatten().any(|text| text.contains("synapse")),
            Err(_) => disk::resolve(path).is_ok_and(|target| self.ledger.originals.contains_key(&target)),
        };
        if involved { self.edit(path, what, change) } else { Some(T::default()) }
    }

    /// Drafts a file that is Synapse's alone, unless another product has it. `text` must contain [`MARK`].
    pub fn own(&mut self, path: &Path, what: &'static str, text: &str) -> Option<()> {
        debug_assert!(text.contains(MARK));
        match self.draft(path) {
            Ok(draft) if draft.after.as_ref().is_none_or(|old| old.contains(MARK)) => {
                draft.owned = true;
                draft.set(Some(text.to_owned()), what);
                Some(())
            }
            Ok(_) => {
                self.fault(Fault::clash(path, what));
                None
            }
            Err(error) => self.refuse(path, &error),
        }
    }

    /// Drafts the deletion of a file from [`Self::own`]. One that can't be read is not known to be Synapse's.
    pub fn disown(&mut self, path: &Path, what: &'static str) {
        if let Ok(draft) = self.draft(path)
            && draft.after.as_ref().is_some_and(|text| text.contains(MARK))
        {
            draft.set(None, what);
        }
    }

    /// Reports something that could not be done.
    pub fn fault(&mut self, fault: Fault) {
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }

    /// Tells the user about a side effect.
    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    fn refuse<T>(&mut self, path: &Path, error: &anyhow::Error) -> Option<T> {
        let problem = format!("{} is left untouched: {error:#}", path.display());
        self.fault(Fault::new(problem, "repair the file, then run the command again"));
        None
    }

    fn draft(&mut self, path: &Path) -> Result<&mut Draft> {
        let target = disk::resolve(path)?;
        if let Some(index) = self.drafts.iter().position(|draft| draft.target == target) {
            return Ok(&mut self.drafts[index]);
        }
        let before = match self.ledger.originals.get(&target) {
            Some(original) if self.replay => original.clone(),
            _ => disk::read(&target)?,
        };
        let (path, after) = (path.to_owned(), before.clone());
        Ok(self.drafts.push_mut(Draft { path, target, before, after, parts: Vec::new(), owned: false, refused: false }))
    }

    pub(super) fn outcome(self) -> Outcome {
        let usable = self.drafts.into_iter().filter(|draft| !draft.refused);
        let (mut changes, settled): (Vec<_>, Vec<_>) = usable.partition(|draft| draft.before != draft.after);
        // A config may refer to an owned file, which is therefore the first to come and the last to go.
        changes.sort_by_key(|draft| (draft.after.is_none(), !draft.owned));
        let settled = settled.into_iter().map(|draft| draft.target).collect();
        Outcome { changes, settled, faults: self.faults, notes: self.notes }
    }

    /// Drafts the host's files without Synapse.
    ///
    /// Adding and removing an entry can move whitespace. So the same is done to each original: where that ends in
    /// the same text, nobody else has changed the file, and the original's own bytes go back.
    pub(super) fn removal(mut self, installer: &dyn super::Installer) -> Outcome {
        let mut replay = Self { replay: true, ..Self::new(self.env, self.program, self.ledger) };
        installer.install(&mut replay);
        installer.remove(&mut replay);
        installer.remove(&mut self);
        for draft in self.drafts.iter_mut().filter(|draft| draft.before != draft.after) {
            let Some(original) = self.ledger.originals.get(&draft.target) else { continue };
            let hollow = draft.after.as_deref().is_some_and(|text| matches!(text.trim(), "" | "{}"));
            if replay.text(&draft.path) == draft.after || (hollow && original.is_none()) {
                draft.after.clone_from(original);
            }
        }
        self.outcome()
    }
}

fn value_of<D: Document>(text: &str) -> Value {
    D::parse(text, None).map_or(Value::Null, |document| document.value())
}
