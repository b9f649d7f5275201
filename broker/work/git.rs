//! Running git so that it changes nothing, and runs nothing that a repository's configuration names for display.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// More output than this is cut off.
pub const MAX_OUTPUT: usize = 4 << 20;

const SETTINGS: [&str; 5] = [
    "core.fsmonitor=false",
    "core.quotePath=false",
    "diff.autoRefreshIndex=false",
    "log.showSignature=false",
    "color.ui=never",
];

pub fn run(checkout: &Path, args: &[&str]) -> Result<String> {
    run_up_to(MAX_OUTPUT, checkout, args)
}

pub fn run_up_to(bytes: usize, checkout: &Path, args: &[&str]) -> Result<String> {
    let mut git = Command::new("git");
    git.arg("--no-optional-locks")
        .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
        .args(args)
        .current_dir(checkout);
    // A partial clone would otherwise go to the network for what it lacks.
    git.env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = git.spawn().context("cannot run git; is it on the broker's PATH?")?;
    let mut output = Vec::new();
    // Dropping the pipe ends a git that has more to say.
    child.stdout.take().context("git has no output")?.take(bytes as u64).read_to_end(&mut output)?;
    let status = child.wait()?;
    ensure!(status.success() || output.len() == bytes, "`git {}` failed in {}", args[0], checkout.display());
    Ok(String::from_utf8_lossy_owned(output))
}

/// The one line that a query prints, or `None` where git has no answer to it.
pub fn ask(checkout: &Path, args: &[&str]) -> Option<String> {
    run(checkout, args).ok().map(|answer| answer.trim().to_owned()).filter(|answer| !answer.is_empty())
}
