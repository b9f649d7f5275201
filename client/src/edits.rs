//! Which files a tool call changes: by an edit tool, or by the plain edits that a shell line spells out.

use std::path::{Path, PathBuf};

use crate::shell::{self, Args, Command};
use crate::wire::Action;

/// Absolute, in order, each once. A word that the line doesn't give in full is left out; a glob stays one.
pub fn changed_by(action: &Action, cwd: &Path, user_home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = match action {
        Action::Edit { paths } => paths.iter().map(|path| shell::resolve(cwd, path)).collect(),
        Action::Command { command } => shell::walk(command, cwd, &[("HOME", &user_home.to_string_lossy())])
            .commands
            .iter()
            .flat_map(written_by)
            .collect(),
        Action::Read { .. } | Action::Mcp { .. } | Action::Other { .. } => return Vec::new(),
    };
    let mut seen = std::collections::HashSet::new();
    paths.retain(|path| {
        !path.starts_with("/dev") && shell::is_known(&path.to_string_lossy()) && seen.insert(path.clone())
    });
    paths
}

fn written_by(command: &Command) -> Vec<PathBuf> {
    let program = command.words.first().map(|word| shell::program_name(word)).unwrap_or_default();
    let named =
        operands_written(&program, command.own_arguments()).into_iter().filter(|path| !path.as_os_str().is_empty());
    let redirected = command.redirects.iter().filter(|redirect| redirect.writes).map(|redirect| redirect.path.clone());
    named.map(|path| shell::resolve(&command.cwd, path)).chain(redirected).collect()
}

fn operands_written(program: &str, words: &[String]) -> Vec<PathBuf> {
    let all = |operands: &[&str]| operands.iter().map(PathBuf::from).collect();
    match (program, words) {
        ("rm" | "unlink" | "tee" | "touch" | "truncate" | "sponge", _) => {
            all(&Args::parse(words, "s size d date t").operands)
        }
        ("git", [verb, rest @ ..])
            if (verb == "mv" || verb == "rm") && !Args::parse(rest, "").has("cached n dry-run") =>
        {
            operands_written(verb, rest)
        }
        ("mv" | "cp", _) => {
            let args = Args::parse(words, "t target-directory S suffix");
            let (target, sources, into_folder) =
                match (args.values("t target-directory").next(), args.operands.split_last()) {
                    (Some(folder), _) => (folder, args.operands.as_slice(), true),
                    (None, Some((last, sources))) => {
                        (*last, sources, sources.len() > 1 || last.ends_with('/') || *last == ".")
                    }
                    (None, None) => return Vec::new(),
                };
            let arrivals = sources.iter().map(|source| match Path::new(source).file_name().filter(|_| into_folder) {
                Some(name) => Path::new(target).join(name),
                None => target.into(),
            });
            sources.iter().filter(|_| program == "mv").map(PathBuf::from).chain(arrivals).collect()
        }
        ("sed" | "gsed" | "perl", _) => {
            // `-i.bak` has its suffix attached, and BSD's `-i ''` has it as an empty word.
            let words: Vec<String> = words
                .iter()
                .filter(|word| !word.is_empty())
                .map(|word| if word.starts_with("-i") { "-i".into() } else { word.clone() })
                .collect();
            let args = Args::parse(&words, "e f expression file");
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
mod tests {
    use super::*;

    #[test]
    fn plain_shell_edits_are_found() {
        for (line, expected) in [
            ("sed -i 's/a/b/' src/a.rs 'b c.rs'", "/p/src/a.rs|/p/b c.rs"),
            ("sed -i '' -e s/a/b/ a && sed -i.before s/a/b/ b && sed -Ei s/a/b/ c", "/p/a|/p/b|/p/c"),
            ("perl -pi -e 's/a/b/' a", "/p/a"),
            ("cd src && echo x >> 日本.txt 2>/dev/null", "/p/src/日本.txt"),
            ("cat a | sudo tee -a /etc/x ~/y", "/etc/x|/home/u/y"),
            ("mv a b; git mv c d/; cp e f g", "/p/a|/p/b|/p/c|/p/d/c|/p/g/e|/p/g/f"),
            ("rm -rf build -- -x; rm \"$UNSET\"", "/p/build|/p/-x"),
            ("sed -n 1p a; cat b; grep -r 'rm x' .; echo 'a > b'; git rm --cached c; ls 2>&1", ""),
        ] {
            let paths = changed_by(&Action::Command { command: line.into() }, Path::new("/p"), Path::new("/home/u"));
            assert_eq!(
                paths.iter().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join("|"),
                expected,
                "{line}"
            );
        }
    }
}
