//! Puts plans on disk: the backup first, then the ledger, then the file.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use synapse_client::{Env, Home};

use super::ledger::Ledger;
use super::plan::{Draft, Outcome};
use super::report::Log;
use super::{Fault, Installer, Plan, Program, Report, disk, program};

pub struct Run<'a> {
    pub report: Log,
    env: &'a Env,
    home: Home,
    program: Program,
    ledger: Ledger,
    backups: PathBuf,
    dry: bool,
    /// Keeps two runs from overwriting each other's ledger.
    _lock: Option<File>,
}

impl<'a> Run<'a> {
    pub fn start(env: &'a Env, dry: bool) -> Result<Self> {
        let home = Home::of(env);
        let lock = (!dry && home.root().exists()).then(|| File::open(home.root())).transpose();
        let lock = lock.and_then(|folder| folder.map(|folder| folder.lock().map(|()| folder)).transpose());
        let _lock = lock.with_context(|| format!("cannot lock {}", home.root().display()))?;
        let ledger = Ledger::load(&home)?;
        let program = Program::new(&home, &ledger)?;
        let backups =
            home.root().join(jiff::Timestamp::now().strftime("backups/synapse-%Y%m%dT%H%M%S%.6fZ").to_string());
        Ok(Self { report: Log::new(dry), env, home, program, ledger, backups, dry, _lock })
    }

    pub fn install_program(&mut self) -> Result<()> {
        self.report.heading("Synapse");
        if program::outdated(&self.home, &self.env.exe) {
            if !self.dry {
                self.home.install_binary(&self.env.exe)?;
            }
            let version = format!("version {}", synapse_client::version());
            self.report.change("install", &self.home.binary(), &version);
        } else {
            self.report.line(format!("  {} is up to date", self.program.path));
        }
        Ok(())
    }

    pub fn install(&mut self, installer: &dyn Installer) {
        let mut plan = self.plan();
        installer.install(&mut plan);
        let obstacles = installer.check(&mut plan).faults;
        let outcome = plan.outcome();
        // An earlier setup's entries are no part of a file's original.
        let stripped = self.plan().removal(installer).changes;
        for change in &outcome.changes {
            let earlier = stripped.iter().find(|draft| draft.target == change.target);
            let original = earlier.map_or(&change.before, |draft| &draft.after);
            self.ledger.originals.insert(change.target.clone(), original.clone());
            let missing = change.target.ancestors().skip(1).take_while(|folder| !folder.exists());
            self.ledger.folders.extend(missing.map(Path::to_owned));
            self.ledger.programs.insert(self.program.path.clone());
        }
        if !self.apply(installer, &outcome, "already set up").is_empty() {
            self.report.leave(format!("Restart the {} sessions that are open.", installer.title()));
        }
        for Fault { problem, fix } in obstacles {
            self.report.leave(format!("{problem}: {fix}."));
        }
    }

    pub fn remove(&mut self, installer: &dyn Installer) {
        let outcome = self.plan().removal(installer);
        for target in self.apply(installer, &outcome, "nothing to remove").iter().chain(&outcome.settled) {
            self.ledger.originals.remove(target);
        }
    }

    /// Deletes the folders that setup created, and tells whether every file is free of Synapse.
    pub fn close_ledger(&mut self) -> Result<bool> {
        let wired = |path: &Path| disk::read(path).map_or(true, |text| text.is_some_and(|t| t.contains("synapse")));
        self.ledger.originals.retain(|path, _| wired(path));
        // Children sort after their parents. A folder that has gained other files fails to go, as it should.
        for folder in self.ledger.folders.iter().rev() {
            fs::remove_dir(folder).ok();
        }
        self.ledger.folders.retain(|folder| folder.exists());
        self.ledger.save(&self.home)?;
        if self.report.failed() {
            return Ok(false);
        }
        for path in self.ledger.originals.keys() {
            let path = path.display();
            self.report.leave(format!("{path} is still set up: run `synapse uninstall` with the variables setup had."));
        }
        Ok(self.ledger.originals.is_empty())
    }

    pub fn finish(mut self) -> Report {
        if self.backups.exists() {
            self.report.line(format!("\nThe files as they were are in {}", self.backups.display()));
        }
        self.report.finish()
    }

    pub fn finish_with(mut self, line: String) -> Report {
        self.report.line(format!("\n{line}"));
        self.finish()
    }

    fn plan(&self) -> Plan<'_> {
        Plan::new(self.env, &self.program, &self.ledger)
    }

    /// Returns the files written. The first failure ends it, because a later file may rely on an earlier one.
    fn apply(&mut self, installer: &dyn Installer, outcome: &Outcome, idle: &str) -> Vec<PathBuf> {
        self.report.heading(installer.title());
        let mut written = Vec::new();
        for change in &outcome.changes {
            if let Err(error) = self.write(change) {
                let problem = format!("stopped at {}: {error:#}", change.path.display());
                self.report.fault(&Fault::new(problem, "check that you may write there, then run the command again"));
                break;
            }
            let verb = match (&change.before, &change.after) {
                (None, _) => "create",
                (_, None) => "delete",
                _ => "update",
            };
            self.report.change(verb, &change.path, &change.what());
            written.push(change.target.clone());
        }
        if outcome.changes.is_empty() && outcome.faults.is_empty() {
            self.report.line(format!("  {idle}"));
        }
        outcome.faults.iter().for_each(|fault| self.report.fault(fault));
        outcome.notes.iter().for_each(|note| self.report.leave(note.clone()));
        written
    }

    fn write(&self, change: &Draft) -> Result<()> {
        if self.dry {
            return Ok(());
        }
        if let Some(before) = &change.before {
            self.home.write(&self.backups.join(change.target.strip_prefix("/")?), before.as_bytes())?;
        }
        self.ledger.save(&self.home)?;
        Ok(disk::replace(&change.target, change.before.as_deref(), change.after.as_deref())?)
    }
}
