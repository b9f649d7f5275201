//! How likely a tool call is to commit. Git doesn't say which process did, and agents share checkouts.

use std::path::{Path, PathBuf};

use synapse_client::shell::{self, Command, listed};
use synapse_client::wire::Action;

const GIT_COMMITS: &str = "commit merge cherry-pick revert am";
const GIT_NEVER_COMMITS: &str = "status log show diff blame grep shortlog describe reflog rev-* ls-* cat-file \
    branch tag remote config add restore fetch push pull checkout switch reset stash worktree";
const NEVER_COMMITS: &str = "sleep wait cd pwd echo printf true false test [ ls cat head tail grep rg wc sort uniq \
    cut tr sed jq diff date";
/// Programs, and the subcommands with which they commit.
const RELEASE_TOOLS: &[(&str, &str)] =
    &[("npm pnpm yarn lerna", "version"), ("cargo", "release"), ("cz", "bump commit"), ("gt", "create modify")];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Odds {
    Unlikely,
    Unknown,
    Likely,
}

/// The folders in which `action` may commit. One may come more than once.
pub fn by_folder(action: &Action, cwd: &Path, home: &Path) -> Vec<(PathBuf, Odds)> {
    let here = |odds| vec![(cwd.to_owned(), odds)];
    match action {
        Action::Edit { .. } | Action::Read { .. } => Vec::new(),
        Action::Mcp { tool, .. } if tool.ends_with("commit") => here(Odds::Likely),
        Action::Mcp { .. } | Action::Other { .. } => here(Odds::Unknown),
        Action::Command { command } => {
            let walk = shell::walk(command, cwd, &[("HOME", &home.to_string_lossy())]);
            let mut folders = here(if walk.partial { Odds::Unknown } else { Odds::Unlikely });
            folders.extend(walk.commands.iter().filter_map(of_command));
            folders
        }
    }
}

fn of_command(command: &Command) -> Option<(PathBuf, Odds)> {
    let (program, args) = command.words.split_first()?;
    let (program, mut folder) = (shell::program_name(program), command.cwd.to_path_buf());
    let runs = |subcommands, args: &[String]| args.first().is_some_and(|first| listed(subcommands, first));
    let (likely, unlikely) = if program == "git" {
        let (options, args) = shell::git_options(args);
        folder = options.values("C").fold(folder, |folder, next| shell::resolve(&folder, next));
        (runs(GIT_COMMITS, args), runs(GIT_NEVER_COMMITS, args))
    } else {
        let releases =
            RELEASE_TOOLS.iter().any(|(tools, subcommands)| listed(tools, &program) && runs(subcommands, args));
        (releases, listed(NEVER_COMMITS, &program))
    };
    let odds = match (likely, unlikely) {
        (true, _) => Odds::Likely,
        (_, true) => Odds::Unlikely,
        _ => Odds::Unknown,
    };
    Some((folder, odds))
}
