//! Reading a program's arguments. Lists of names are strings with spaces between, which keeps the tables short.

use super::OUTPUT;

/// Options that take no value in any tool that we match.
const SWITCHES: &str = "-q --quiet -v --verbose --silent --debug --locked --frozen --offline -y --yes --force \
    --force-with-lease -u --set-upstream --tags --all --no-verify --allow-dirty --recursive --workspaces --install \
    --all-features --provenance --no-git-checks --atomic --wait --create-namespace --server-side";

pub fn is_switch(option: &str) -> bool {
    option.contains('=') || listed(SWITCHES, option)
}

/// Whether `word` is in `list`, whose entries are parted by spaces or bars and may end in `*`.
pub fn listed(list: &str, word: &str) -> bool {
    let word = word.as_bytes();
    list.as_bytes().split(|byte| matches!(byte, b' ' | b'|')).any(|entry| match entry {
        [] => false,
        [prefix @ .., b'*'] => word.starts_with(prefix),
        _ => entry == word,
    })
}

/// The name under which tables know a program: `/usr/bin/python3.12` is `python`, and `vercel@latest` is `vercel`.
pub fn program_name(word: &str) -> String {
    let file = if word.starts_with('@') { word } else { word.rsplit('/').next().unwrap_or(word) };
    let name = file.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(file, |(name, _)| name);
    // The usual file system of macOS ignores case.
    let name = name.to_ascii_lowercase();
    let name = name.strip_suffix(".exe").unwrap_or(&name);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        versioned @ ("python" | "php" | "ruby") => versioned.to_owned(),
        _ => name.to_owned(),
    }
}

/// The arguments that follow a subcommand, if `args` begin with one whose words satisfy `steps` in turn.
///
/// It needs no list of the program's options: a word right after an option may be its value, and is passed over.
pub fn after_subcommand<S>(
    args: &[String],
    steps: impl IntoIterator<Item = S>,
    fits: impl Fn(&S, &str) -> bool,
) -> Option<&[String]> {
    let mut rest = args.iter();
    for step in steps {
        let mut may_be_value = false;
        loop {
            let word = rest.next()?;
            if fits(&step, word) {
                break;
            } else if word.starts_with(['-', '+']) {
                may_be_value = word.starts_with('-') && !is_switch(word);
            } else if !std::mem::take(&mut may_be_value) && word.parse::<u32>().is_err() {
                return None;
            }
        }
    }
    Some(rest.as_slice())
}

/// Arguments as `getopt` would see them.
#[derive(Debug, Default)]
pub struct Args<'a> {
    /// Names without their dashes, and values, which are empty for a switch.
    pub options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Args<'a> {
    /// Reads options wherever they stand. `valued` lists those that take a value.
    pub fn parse(mut words: &'a [String], valued: &str) -> Self {
        let mut args = Self::default();
        loop {
            let (rest, ended) = args.read_options(words, valued);
            match rest {
                [operand, more @ ..] if !ended => {
                    args.operands.push(operand);
                    words = more;
                }
                _ => {
                    args.operands.extend(rest.iter().map(String::as_str));
                    return args;
                }
            }
        }
    }

    /// Reads options up to the first operand, and returns the words from there on.
    pub fn leading(words: &'a [String], valued: &str) -> (Self, &'a [String]) {
        let mut args = Self::default();
        let (rest, _) = args.read_options(words, valued);
        (args, rest)
    }

    /// Also tells whether `--` ended the options.
    fn read_options(&mut self, words: &'a [String], valued: &str) -> (&'a [String], bool) {
        let mut rest = words.iter();
        while let Some(word) = rest.as_slice().first().filter(|word| word.len() > 1 && word.starts_with('-')) {
            rest.next();
            if word == "--" {
                return (rest.as_slice(), true);
            }
            let mut next = || rest.next().map_or("", String::as_str);
            if let Some(long) = word.strip_prefix("--") {
                let apart = || (long, if listed(valued, long) { next() } else { "" });
                self.options.push(long.split_once('=').unwrap_or_else(apart));
                continue;
            }
            for (at, letter) in word.char_indices().skip(1) {
                let (name, attached) = word[at..].split_at(letter.len_utf8());
                if listed(valued, name) {
                    self.options.push((name, if attached.is_empty() { next() } else { attached }));
                    break;
                }
                self.options.push((name, ""));
            }
        }
        (rest.as_slice(), false)
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| listed(names, name)).map(|(_, value)| *value)
    }

    pub fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    /// Whether a command's output is part of an operand, or of the value of one of these options.
    pub fn carries_output(&self, names: &str) -> bool {
        self.values(names).chain(self.operands.iter().copied()).any(|word| word.contains(OUTPUT))
    }
}
