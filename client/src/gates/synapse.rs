//! The gate around Synapse's own links, subscriptions, policy, tokens, approvals and team.

use std::path::{Path, PathBuf};

use crate::shell::{Args, Command, is_known, listed, program_name, resolve};

/// `hook` and `mcp` would let an agent speak as its host, and say that the person has typed.
const VERBS: &str =
    "link unlink subscribe unsubscribe token approve deny pause resume setup uninstall ui team hook mcp";
const TOOLS: &str = "synapse_link synapse_unlink synapse_subscribe synapse_unsubscribe";
/// The first is also the start of the names of SQLite's side files.
const SECRETS: [&str; 5] = ["synapse.db", "token", "operator-token", "team-key", "team-credential"];

/// Programs whose arguments are text, or files that they don't open.
const OPEN_NOTHING: &str = "synapse echo printf cd pushd ls stat du test [ which realpath readlink dirname basename \
    export local declare readonly";
const ONLY_READ: &str = "cat head tail less more wc file diff cmp jq grep egrep fgrep rg nl tac cut bat od strings";

pub fn holds_tool(server: &str, tool: &str) -> bool {
    server == "synapse" && listed(TOOLS, tool)
}

/// The verb and what follows it, if this runs `synapse` for more than its help.
pub fn operands<'a>(program: &str, args: &'a [String]) -> Vec<&'a str> {
    if program != "synapse" {
        return Vec::new();
    }
    let args = Args::parse(args, "");
    if args.options.iter().any(|(name, _)| *name == "help") || args.options == [("h", "")] {
        Vec::new()
    } else {
        args.operands
    }
}

pub fn holds_command(program: &str, args: &[String]) -> bool {
    match operands(program, args)[..] {
        ["broker", verb, ..] => listed("stop run", verb) || !is_known(verb),
        ["team", "status", ..] => false,
        [verb, ..] => listed(VERBS, verb) || !is_known(verb),
        [] => false,
    }
}

/// Synapse's home. All of it is guarded against change, and its secrets against reading too.
pub struct Files<'a> {
    home: PathBuf,
    user_home: &'a Path,
}

impl<'a> Files<'a> {
    pub fn new(home: &Path, user_home: &'a Path) -> Self {
        Self { home: resolve(Path::new(""), home), user_home }
    }

    pub fn holds(&self, cwd: &Path, path: &Path, writes: bool) -> bool {
        let path = match (path.strip_prefix("~").or(path.strip_prefix("$HOME")), path.strip_prefix("$SYNAPSE_HOME")) {
            (Ok(rest), _) => resolve(self.user_home, rest),
            (_, Ok(rest)) => resolve(&self.home, rest),
            _ => resolve(cwd, path),
        };
        let mut parts = path.iter().map(|part| part.to_string_lossy());
        if !self.home.iter().all(|name| parts.next().is_some_and(|part| may_name(&part, &name.to_string_lossy()))) {
            return false;
        }
        // Whatever reads the folder itself, as a recursive search does, reads the secrets in it.
        writes
            || parts.next().is_none_or(|part| {
                !is_known(&part) || part.starts_with(SECRETS[0]) || SECRETS.iter().any(|name| may_name(&part, name))
            })
    }

    /// Also finds a path in `--file=PATH`, `of=PATH`, `@PATH`, `file:PATH` and `-oPATH`.
    pub fn holds_word(&self, cwd: &Path, word: &str, writes: bool) -> bool {
        let attached = word.strip_prefix('-').and_then(|option| option.get(1..));
        let values = ['=', '@', ':'].map(|mark| word.split_once(mark).map(|(_, value)| value));
        let whole = Some(word).filter(|word| !word.starts_with('-'));
        [whole, attached].into_iter().chain(values).flatten().any(|path| {
            // A sentence may begin with a path. None of Synapse's files has a space in its name.
            let is_prose = path.rsplit('/').next().is_some_and(|name| name.contains(' ') && !self.home.ends_with(name));
            !path.is_empty() && !is_prose && self.holds(cwd, Path::new(path), writes)
        })
    }

    pub fn holds_command(&self, command: &Command) -> bool {
        if command.redirects.iter().any(|redirect| self.holds(&command.cwd, &redirect.path, redirect.writes)) {
            return true;
        }
        let Some(program) = command.words.first().map(|word| program_name(word)) else { return false };
        let args = command.own_arguments();
        // From within the home, a script could write to one of its files by a bare name.
        let only_prints = listed("sed gsed awk gawk", &program)
            && !Args::parse(args, "").has("i* I")
            && !self.holds(&command.cwd, Path::new(""), true);
        let writes = !listed(ONLY_READ, &program) && !only_prints;
        let held = |word: &str| self.holds_word(&command.cwd, word, writes);
        match program.as_str() {
            program if listed(OPEN_NOTHING, program) => false,
            "grep" | "egrep" | "fgrep" | "rg" => {
                let args = Args::parse(args, "e regexp f file A B C m g glob t type");
                let pattern = usize::from(!args.has("e regexp f file files"));
                args.values("f file").chain(args.operands.iter().copied().skip(pattern)).any(held)
            }
            "git" | "gh" => {
                let text = "m message title body grep S G";
                let args = Args::parse(args, text);
                let values = args.options.iter().filter(|(name, _)| !listed(text, name)).map(|(_, value)| value);
                values.chain(&args.operands).copied().any(held)
            }
            _ => args.iter().any(|arg| held(arg)),
        }
    }
}

/// Whether `part` of a path, which may be a glob or hold braces, could stand for `name`. Only the text before the
/// first special character and after the last is compared.
fn may_name(part: &str, name: &str) -> bool {
    const SPECIAL: [char; 6] = ['*', '?', '[', ']', '{', '}'];
    match part.split_once(SPECIAL).zip(part.rsplit_once(SPECIAL)) {
        Some(((start, _), (_, end))) => {
            let stays_hidden = name.starts_with('.') && start.is_empty() && !part.contains(name);
            name.starts_with(start) && name.ends_with(end) && !stays_hidden
        }
        None => part.eq_ignore_ascii_case(name),
    }
}
