//! Which files a tool call changes: by an edit tool, or by the plain edits that a shell line spells out.

mod patches;

use std::path::{Path, PathBuf};

use crate::shell::{self, Args, Command};
use crate::wire::Action;
pub use patches::in_envelope;
use patches::{Reader, in_diff};

/// Absolute, in order, each once. A word that the line doesn't give in full is left out; a glob stays one.
/// The disk is asked only what the line leaves open: whether a name is a folder or a branch, and what a patch holds.
pub fn changed_by(action: &Action, cwd: &Path, user_home: &Path) -> Vec<PathBuf> {
    let mut reader = Reader::default();
    let mut paths: Vec<PathBuf> = match action {
        Action::Edit { paths } => paths.iter().map(|path| shell::resolve(cwd, path)).collect(),
        Action::Command { command } => shell::walk(command, cwd, &[("HOME", &user_home.to_string_lossy())])
            .commands
            .iter()
            .flat_map(|command| written_by(command, &mut reader))
            .collect(),
        Action::Read { .. } | Action::Mcp { .. } | Action::Other { .. } => return Vec::new(),
    };
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| {
        !path.starts_with("/dev") && shell::is_known(&path.to_string_lossy()) && seen.insert(path.clone())
    });
    paths
}

fn written_by(command: &Command, reader: &mut Reader) -> Vec<PathBuf> {
    let program = command.words.first().map(|word| shell::program_name(word)).unwrap_or_default();
    let words = command.own_arguments();
    let named = match program.as_str() {
        "git" => by_git(command, reader),
        "patch" => by_patch(command, reader),
        "apply_patch" | "applypatch" => words.iter().chain(&command.input).flat_map(|text| in_envelope(text)).collect(),
        _ => operands_written(&program, words, &command.cwd),
    };
    let named = named.into_iter().filter(|path| !path.as_os_str().is_empty());
    let redirected = command.redirects.iter().filter(|redirect| redirect.writes).map(|redirect| redirect.path.clone());
    named.map(|path| shell::resolve(&command.cwd, path)).chain(redirected).collect()
}

fn all(operands: &[&str]) -> Vec<PathBuf> {
    operands.iter().map(PathBuf::from).collect()
}

fn by_git(command: &Command, reader: &mut Reader) -> Vec<PathBuf> {
    let (options, rest) = shell::git_options(command.own_arguments());
    let Some((verb, words)) = rest.split_first() else { return Vec::new() };
    let mut folder = shell::resolve(&command.cwd, options.values("C").collect::<PathBuf>());
    let args =
        Args::parse(words, if verb == "apply" { "p C directory exclude include" } else { "s source b B orphan" });
    let paths = match verb.as_str() {
        "mv" | "rm" if !args.has("cached n dry-run") => operands_written(verb, words, &folder),
        "restore" if !args.has("S staged") || args.has("W worktree") => all(&args.operands),
        "checkout" => match words.iter().position(|word| word == "--") {
            Some(dashes) => words[dashes + 1..].iter().map(PathBuf::from).collect(),
            // Only the disk tells a path from a branch.
            None => {
                let heads =
                    folder.ancestors().map(|folder| folder.join(".git/refs/heads")).find(|heads| heads.exists());
                let is_branch =
                    |name: &PathBuf| name.is_relative() && heads.iter().any(|heads| heads.join(name).is_file());
                all(&args.operands).into_iter().filter(|path| folder.join(path).exists() && !is_branch(path)).collect()
            }
        },
        "apply" if !args.has("check stat numstat summary cached") || args.has("apply") => {
            let diff = diff_text(command, args.operands.iter().map(|file| folder.join(file)), reader);
            // Git's own diffs name files from the top of the checkout.
            let top = folder.ancestors().find(|folder| folder.join(".git").exists());
            folder = top.filter(|_| diff.contains("diff --git ")).unwrap_or(&folder).to_owned();
            folder.extend(args.values("directory").last());
            in_diff(&diff, strip(&args).or(Some(1)))
        }
        _ => Vec::new(),
    };
    within(&folder, &paths)
}

fn by_patch(command: &Command, reader: &mut Reader) -> Vec<PathBuf> {
    let args = Args::parse(command.own_arguments(), "p strip i input o output d directory r reject-file F fuzz B z");
    let folder = shell::resolve(&command.cwd, args.values("d directory").last().unwrap_or_default());
    let paths = match args.values("o output").chain(args.operands.iter().copied()).next() {
        _ if args.has("dry-run C check") => Vec::new(),
        Some(file) => all(&[file]),
        None => {
            in_diff(&diff_text(command, args.values("i input").map(|file| folder.join(file)), reader), strip(&args))
        }
    };
    within(&folder, &paths)
}

fn within(folder: &Path, paths: &[PathBuf]) -> Vec<PathBuf> {
    let fits = |path: &&PathBuf| !path.as_os_str().is_empty() && folder.as_os_str().len() <= shell::MAX_FOLDER_BYTES;
    paths.iter().filter(fits).map(|path| folder.join(path)).collect()
}

/// What is in `files` and on the command's standard input.
fn diff_text(command: &Command, files: impl Iterator<Item = PathBuf>, reader: &mut Reader) -> String {
    let redirected = command.redirects.iter().filter(|redirect| !redirect.writes).map(|redirect| redirect.path.clone());
    files.chain(redirected).filter_map(|file| reader.read(&file)).chain(command.input.clone()).collect()
}

fn strip(args: &Args) -> Option<usize> {
    args.values("p strip").last()?.parse().ok()
}

fn operands_written(program: &str, words: &[String], cwd: &Path) -> Vec<PathBuf> {
    match program {
        "rm" | "unlink" | "tee" | "touch" | "truncate" | "sponge" => {
            all(&Args::parse(words, if program == "touch" { "d date t r reference" } else { "s size" }).operands)
        }
        "mv" | "cp" => {
            let args = Args::parse(words, "t target-directory S suffix");
            let (target, sources, into_folder) =
                match (args.values("t target-directory").next(), args.operands.split_last()) {
                    (Some(folder), _) => (folder, args.operands.as_slice(), true),
                    (None, Some((last, sources))) => {
                        let is_folder =
                            sources.len() > 1 || last.ends_with('/') || *last == "." || cwd.join(last).is_dir();
                        (*last, sources, is_folder && !args.has("T no-target-directory"))
                    }
                    (None, None) => return Vec::new(),
                };
            // `cp -r a/. b` copies what is in `a`.
            let arrivals = sources.iter().map(|source| match Path::new(source).file_name() {
                Some(name) if into_folder && !source.ends_with("/.") => Path::new(target).join(name),
                _ => target.into(),
            });
            sources.iter().filter(|_| program == "mv").map(PathBuf::from).chain(arrivals).collect()
        }
        "sed" | "gsed" | "perl" => {
            // `-i.bak` has its suffix attached, and BSD's `-i ''` has it as an empty word.
            let words: Vec<String> = words
                .iter()
                .filter(|word| !word.is_empty())
                .map(|word| if word.starts_with("-i") { "-i".into() } else { word.clone() })
                .collect();
            let args = Args::parse(&words, "e f expression file M I");
            let script_is_an_operand = !args.has("e f expression file");
            if args.has("i in-place") {
                all(args.operands.get(usize::from(script_is_an_operand)..).unwrap_or_default())
            } else {
                Vec::new()
            }
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
