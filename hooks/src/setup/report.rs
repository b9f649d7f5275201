//! What setup and uninstall tell the user.

use std::path::Path;

use super::Fault;

#[derive(Debug)]
pub struct Report {
    /// What changed, and what is left to the user. Ends with a newline.
    pub text: String,
    /// Something could not be done, so the command exits non-zero.
    pub failed: bool,
}

/// A report in the making.
#[derive(Default)]
pub struct Log {
    lines: Vec<String>,
    left: Vec<String>,
    dry: bool,
    failed: bool,
}

impl Log {
    pub fn new(dry: bool) -> Self {
        Self { dry, ..Self::default() }
    }

    pub fn line(&mut self, line: String) {
        self.lines.push(line);
    }

    pub fn heading(&mut self, title: &str) {
        self.line(format!("\n{title}"));
    }

    pub fn change(&mut self, verb: &str, path: &Path, what: &str) {
        let verb = if self.dry { format!("would {verb}") } else { format!("{}ed", verb.trim_end_matches('e')) };
        self.line(format!("  {verb} {} ({what})", path.display()));
    }

    pub fn fault(&mut self, fault: &Fault) {
        self.failed = true;
        self.line(format!("  problem: {}\n      fix: {}", fault.problem, fault.fix));
    }

    /// Adds a step that only the user can take.
    pub fn leave(&mut self, step: String) {
        self.left.push(format!("  - {step}"));
    }

    pub fn failed(&self) -> bool {
        self.failed
    }

    pub fn finish(mut self) -> Report {
        if !self.left.is_empty() {
            self.heading("Left to you");
            self.lines.append(&mut self.left);
        }
        if self.dry {
            self.line("\nThis was a dry run: nothing was written.".to_owned());
        }
        Report { text: format!("{}\n", self.lines.join("\n").trim_start()), failed: self.failed }
    }
}
