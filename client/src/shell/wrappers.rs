//! Programs that start other programs: shells, wrappers such as `sudo`, and runners such as `npx`.

use super::{Args, UNKNOWN, after_subcommand, listed};

pub struct Launch {
    /// How many leading words are the wrapper's own.
    pub own: usize,
    pub inner: Vec<Inner>,
    pub folder: Option<String>,
}

pub enum Inner {
    /// A program and its arguments, perhaps after assignments.
    Words(Vec<String>),
    /// Shell text, with its `$0`, `$1` and so on.
    Script { text: String, parameters: Vec<String> },
    /// Shell text on standard input.
    Input,
}

/// Those that take a value.
pub const SSH_OPTIONS: &str = "B b c D E e F I i J L l m O o p Q R S W w";
pub const CONTAINER_OPTIONS: &str = "e env env-file u user w workdir v volume p publish name network entrypoint index l label \
    mount platform m memory cpus h hostname add-host pull gpus";
const NODE: &str = "p package c call w workspace F filter C dir cwd prefix registry";
const UV: &str = "with with-requirements with-editable from spec p python project directory package extra group \
    env-file index";

/// Programs, the subcommand that runs something, the options that take a value, and how many operands come before
/// the command. The first row that fits is used.
const WRAPPERS: &[(&str, &str, &str, usize)] = &[
    ("command builtin nohup setsid busybox chronic unbuffer caffeinate noglob cross-env", "", "", 0),
    ("env", "", "u unset C chdir S split-string P a argv0", 0),
    ("sudo doas", "", "u user g group h host p prompt C D chdir R chroot T U r role t type", 0),
    ("su runuser script", "", "c command u user g group s shell", 1),
    ("exec", "", "a", 0),
    ("time", "", "f format o output", 0),
    ("nice ionice", "", "n adjustment c class", 0),
    ("stdbuf", "", "i input o output e error", 0),
    ("strace ltrace", "", "e o p s u", 0),
    ("timeout gtimeout", "", "s signal k kill-after", 1),
    ("flock", "", "w wait timeout E conflict-exit-code c command", 1),
    ("taskset chrt chroot", "", "", 1),
    ("watch", "", "n interval", 0),
    ("parallel", "", "j jobs", 0),
    ("tmux", "new|new-session|new-window|neww|split-window", "s n t c e x y", 0),
    ("ssh", "", SSH_OPTIONS, 1),
    ("npx pnpx bunx corepack", "", NODE, 0),
    ("npm pnpm yarn bun", "exec|dlx|x", NODE, 0),
    ("yarn", "workspace", NODE, 1),
    ("yarn", "workspaces foreach|run", "from include exclude j jobs", 0),
    ("lerna", "exec", "scope ignore concurrency", 0),
    ("pnpm yarn bun", "run", NODE, 0),
    ("pnpm yarn bun", "", NODE, 0),
    ("uvx", "", UV, 0),
    ("uv", "tool run", UV, 0),
    ("uv poetry pipenv pipx pdm hatch rye pixi", "run", UV, 0),
    ("conda mamba micromamba", "run", "n name p prefix", 0),
    ("bundle composer rbenv pyenv asdf", "exec", "", 0),
    ("direnv aws-vault", "exec", "", 1),
    ("mise", "exec|x", "", 0),
    ("go", "run", "C tags ldflags mod", 0),
    ("rustup", "run", "", 1),
    ("doppler op infisical dotenvx railway heroku", "run", "a app c config p project e env env-file f", 0),
    ("dotenv", "", "e f v", 0),
    ("python", "", "W X c", 0),
    ("node tsx ts-node ruby php", "", "r require import loader env-file I d e eval p print", 0),
    ("docker podman nerdctl", "compose exec|run", CONTAINER_OPTIONS, 1),
    ("docker podman nerdctl docker-compose podman-compose", "exec|run", CONTAINER_OPTIONS, 1),
    ("kubectl oc", "exec", "n namespace c container context", 1),
];

/// What the command `words`, whose program is called `program`, would start.
pub fn launch(program: &str, words: &[String], input: Option<&str>) -> Option<Launch> {
    let args = words.get(1..)?;
    let (rest, inner) = match program {
        "source" | "." if args.first().is_some_and(|file| holds_settings(file)) => return None,
        "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "source" | "." => shell(args)?,
        "eval" => (args, vec![script(Args::leading(args, "").1.join(" "))]),
        "trap" => (args, vec![script(Args::leading(args, "").1.first()?)]),
        "xargs" => xargs(args, input)?,
        "find" | "fd" => find(args)?,
        "git" => (&[][..], git(args)?),
        _ => return tabled(program, words),
    };
    Some(Launch { own: words.len() - rest.len(), inner, folder: None })
}

/// The words from which on a command is no longer the wrapper's, and what it starts.
type Started<'a> = Option<(&'a [String], Vec<Inner>)>;

fn script(text: impl Into<String>) -> Inner {
    Inner::Script { text: text.into(), parameters: Vec::new() }
}

/// A script that is given `args` as they are.
fn script_with(text: &str, args: &[String]) -> Inner {
    script(args.iter().fold(text.to_owned(), |text, arg| text + " '" + &arg.replace('\'', r"'\''") + "'"))
}

fn tabled(program: &str, words: &[String]) -> Option<Launch> {
    let mut rows = WRAPPERS.iter().filter(|(programs, ..)| listed(programs, program));
    let (args, valued, operands) = rows.find_map(|&(_, subcommand, valued, operands)| {
        let args = after_subcommand(&words[1..], subcommand.split_whitespace(), |step, word| listed(step, word))?;
        Some((args, valued, operands))
    })?;
    let (mut options, mut rest) = Args::leading(args, valued);
    if matches!(program, "env" | "su") && rest.first().is_some_and(|word| word == "-") {
        rest = &rest[1..];
    }
    if operands > 0 {
        let (more, command) = Args::leading(rest.get(operands..).unwrap_or_default(), valued);
        options.options.extend(more.options);
        rest = command;
    }
    if let ("mise" | "dotenv", Some(dashes)) = (program, rest.iter().position(|word| word == "--")) {
        rest = &rest[dashes + 1..];
    }
    let script_options = match program {
        "env" => "S split-string",
        "su" | "runuser" | "script" | "flock" | "npx" | "npm" => "c command call",
        _ => "",
    };
    let inner = match (program, options.values(script_options).next()) {
        (_, Some(text)) => script_with(text, rest),
        ("command", _) if options.has("v V") => return None,
        ("python" | "node" | "tsx" | "ruby" | "php", _) if options.has("c check e eval p print l test") => return None,
        ("sudo" | "su" | "ssh", _) if rest.is_empty() => Inner::Input,
        _ if rest.is_empty() => return None,
        ("yarn", _) if words[..words.len() - args.len()].iter().any(|word| word == "workspaces") => {
            Inner::Words([&words[..1], rest].concat())
        }
        ("watch", _) if options.has("x exec") => Inner::Words(rest.to_vec()),
        ("watch" | "ssh" | "parallel", _) => script(rest.join(" ")),
        ("tmux" | "heroku", _) if rest.len() == 1 => script(&rest[0]),
        _ => Inner::Words(rest.to_vec()),
    };
    let folder = options.values(if program == "env" { "C chdir" } else { "chdir directory cwd" }).last();
    Some(Launch { own: words.len() - rest.len(), inner: vec![inner], folder: folder.map(str::to_owned) })
}

/// Whether a sourced file is named like `deploy-env.sh`, which defines things and is no program.
fn holds_settings(file: &str) -> bool {
    let mut words = file.rsplit(['/', '-', '_', '.']).skip_while(|word| listed("sh bash zsh", word));
    words.next().is_some_and(|last| listed("env vars config lib common functions helpers", last))
}

fn shell(args: &[String]) -> Started<'_> {
    const VALUED: &str = "o O rcfile init-file";
    let (mut options, mut rest) = Args::leading(args, VALUED);
    while let Some(unset) = rest.first().filter(|word| word.starts_with('+')) {
        let (more, after) = Args::leading(rest.get(if unset.ends_with(['o', 'O']) { 2 } else { 1 }..)?, VALUED);
        options.options.extend(more.options);
        rest = after;
    }
    let inner = match rest {
        _ if options.has("n") => return None,
        [text, parameters @ ..] if options.has("c") => {
            Inner::Script { text: text.clone(), parameters: parameters.to_vec() }
        }
        [file, ..] if !options.has("s") && !listed("- /dev/stdin", file) => {
            return Some((&rest[1..], vec![Inner::Words(rest.to_vec())]));
        }
        _ => Inner::Input,
    };
    Some((rest, vec![inner]))
}

fn xargs<'a>(args: &'a [String], input: Option<&str>) -> Started<'a> {
    let valued = "a arg-file d delimiter E I J L n max-args P max-procs s max-chars";
    let (options, rest) = Args::leading(args, valued);
    let unknown = UNKNOWN.to_string();
    // The input may be put into every word, so only a small product is followed.
    let input = input.filter(|text| text.len() * rest.len() <= 4096).unwrap_or(&unknown).trim();
    let placeholder = options.values("I J i replace").last().map(|text| if text.is_empty() { "{}" } else { text });
    let words = match placeholder {
        _ if rest.is_empty() => return None,
        Some(placeholder) => rest.iter().map(|word| word.replacen(placeholder, input, 4)).collect(),
        None => rest.iter().cloned().chain(input.split_whitespace().map(str::to_owned)).collect(),
    };
    Some((rest, vec![Inner::Words(words)]))
}

fn find(args: &[String]) -> Started<'_> {
    let starts = |word: &String| listed("-exec -execdir -ok -okdir -x --exec -X --exec-batch", word);
    let rest = &args[args.iter().position(starts)?..];
    let commands = rest.split(|word| word == ";" || word == "+").filter_map(|clause| {
        let command = &clause[clause.iter().position(starts)? + 1..];
        Some(Inner::Words(command.iter().map(|word| word.replace("{}", &UNKNOWN.to_string())).collect()))
    });
    Some((rest, commands.collect()))
}

/// Git's own options, and the words from its subcommand on.
pub fn git_options(args: &[String]) -> (Args<'_>, &[String]) {
    Args::leading(args, "C c git-dir work-tree namespace config-env super-prefix attr-source")
}

fn git(args: &[String]) -> Option<Vec<Inner>> {
    let (options, rest) = git_options(args);
    let (subcommand, tail) = rest.split_first()?;
    let aliases = options.values("c").filter_map(|setting| setting.split_once('=')).filter(|(key, _)| {
        key.split_once('.').is_some_and(|(section, name)| {
            section.eq_ignore_ascii_case("alias") && name.eq_ignore_ascii_case(subcommand)
        })
    });
    if let Some((_, alias)) = aliases.last() {
        if let Some(text) = alias.strip_prefix('!') {
            return Some(vec![script_with(text, tail)]);
        }
        let leading = &args[..args.len() - rest.len()];
        return Some(vec![Inner::Words([&["git".to_owned()][..], leading, &shlex::split(alias)?, tail].concat())]);
    }
    let after = |step| after_subcommand(tail, [step], |step, word| *step == word);
    match subcommand.as_str() {
        "submodule" => Some(vec![script(Args::leading(after("foreach")?, "").1.join(" "))]),
        "bisect" => Some(vec![Inner::Words(after("run")?.to_vec())]),
        "rebase" => Some(Args::parse(tail, "x exec").values("x exec").map(script).collect()),
        _ => None,
    }
}
