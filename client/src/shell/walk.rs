//! Follows a script as a shell would, as far as its text alone allows.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use super::syntax::{self, Node, Piece, Redirection, Simple, Word, unescape};
use super::wrappers::{self, Inner};
use super::{Args, Command, MAX_DEPTH, OUTPUT, Redirect, UNKNOWN, Walk, braces, listed, program_name, resolve};

/// Longer lines are not parsed, which bounds the memory.
const MAX_BYTES: usize = 256 << 10;
/// Every relative path costs as much as the folder's name, so a line may not make that arbitrarily long.
pub const MAX_FOLDER_BYTES: usize = 1024;
/// Only their input is kept, since keeping it counts against the allowance.
const INPUT_READERS: &str = "psql mysql mariadb sqlite3 patch git apply_patch applypatch";

/// The commands that `line` would run from `cwd`. Any variable that isn't given or assigned is [`UNKNOWN`].
pub fn walk(line: &str, cwd: &Path, variables: &[(&str, &str)]) -> Walk {
    if line.len() > MAX_BYTES {
        return Walk { commands: Vec::new(), partial: true };
    }
    let mut walker = Walker {
        found: Walk::default(),
        cwd: resolve(Path::new(""), cwd).into(),
        variables: variables.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
        shadowed: Vec::new(),
        depth: 0,
        allowance: 8 * line.len() + (64 << 10),
    };
    walker.assign("PWD", &cwd.to_string_lossy());
    walker.script(line, None);
    walker.found
}

/// What a command prints, where the line tells.
type Printed = Option<String>;

struct Walker {
    found: Walk,
    cwd: Rc<Path>,
    variables: HashMap<String, Rc<str>>,
    /// What each assignment replaced, so that leaving a subshell costs only as much as it assigned.
    shadowed: Vec<(String, Option<Rc<str>>)>,
    depth: usize,
    /// Bytes that may still be produced. It keeps the work linear where `a=$a$a` or `eval` would multiply it.
    allowance: usize,
}

impl Walker {
    fn afford(&mut self, bytes: usize) -> bool {
        self.allowance = self.allowance.saturating_sub(bytes + 1);
        self.found.partial |= self.allowance == 0;
        self.allowance > 0
    }

    fn nested(&mut self, run: impl FnOnce(&mut Self) -> Printed) -> Printed {
        if self.depth >= MAX_DEPTH {
            self.found.partial = true;
            return None;
        }
        self.depth += 1;
        let printed = run(self);
        self.depth -= 1;
        printed
    }

    /// Runs something whose assignments and `cd` end with it.
    fn apart(&mut self, run: impl FnOnce(&mut Self) -> Printed) -> Printed {
        let (cwd, assigned) = (self.cwd.clone(), self.shadowed.len());
        let printed = run(self);
        self.cwd = cwd;
        for (name, value) in self.shadowed.drain(assigned..).rev() {
            match value {
                Some(value) => self.variables.insert(name, value),
                None => self.variables.remove(&name),
            };
        }
        printed
    }

    fn assign(&mut self, name: &str, value: &str) {
        let old = self.variables.insert(name.to_owned(), value.into());
        self.shadowed.push((name.to_owned(), old));
    }

    fn assign_all(&mut self, words: &[String]) {
        for (name, value) in words.iter().filter_map(|word| assignment(word)) {
            match name.strip_suffix('+') {
                Some(name) => {
                    let old = self.variable(name).unwrap_or_default();
                    self.assign(name, &(old + value));
                }
                None => self.assign(name, value),
            }
        }
    }

    fn variable(&mut self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.clone();
        self.afford(value.len()).then(|| value.to_string())
    }

    fn change_folder(&mut self, to: &str) {
        let folder = resolve(&self.cwd, to);
        let bytes = folder.as_os_str().len();
        if bytes > MAX_FOLDER_BYTES || !self.afford(bytes) {
            self.found.partial = true;
            return;
        }
        let old = std::mem::replace(&mut self.cwd, folder.as_path().into());
        self.assign("OLDPWD", &old.to_string_lossy());
        self.assign("PWD", &folder.to_string_lossy());
    }

    fn script(&mut self, script: &str, input: Option<&str>) -> Printed {
        if !self.afford(script.len()) {
            return None;
        }
        let (nodes, partial) = syntax::parse(script, self.depth);
        self.found.partial |= partial;
        self.list(&nodes, input)
    }

    fn list(&mut self, nodes: &[Node], input: Option<&str>) -> Printed {
        // A loop may repeat nodes that produce nothing, so they count too.
        self.afford(nodes.len());
        self.nested(|walker| {
            let mut printed = Some(String::new());
            let mut piped: Option<String> = None;
            for (at, node) in nodes.iter().enumerate().filter(|(_, node)| !matches!(node, Node::Pipe)) {
                let from_pipe = piped.take();
                let input = from_pipe.as_deref().or(input);
                if matches!(nodes.get(at + 1), Some(Node::Pipe)) {
                    piped = Some(walker.apart(|walker| walker.node(node, input)).unwrap_or_else(|| UNKNOWN.into()));
                } else {
                    printed = printed.zip(walker.node(node, input)).map(|(before, more)| before + &more);
                }
            }
            printed
        })
    }

    fn node(&mut self, node: &Node, input: Option<&str>) -> Printed {
        match node {
            Node::Simple(simple) => self.simple(simple, input),
            Node::Group(nodes) => self.list(nodes, input),
            Node::Subshell(nodes) => self.apart(|walker| walker.list(nodes, input)),
            Node::Loop { head, body, bytes } => self.repeat(head, body, *bytes, input),
            Node::Inert(words) => {
                self.joined(words);
                Some(String::new())
            }
            Node::Pipe => None,
        }
    }

    fn repeat(&mut self, head: &[Word], body: &[Node], bytes: usize, input: Option<&str>) -> Printed {
        let words: Vec<String> = head.iter().flat_map(|word| self.expand(word, true)).collect();
        let name = words.get(1).cloned().unwrap_or_default();
        // A long loop runs once for all its values, which leaves the allowance to the rest of the line.
        let values = words.get(3..).filter(|values| (1..=self.allowance / 16 / (bytes + 1)).contains(&values.len()));
        let values = match (values, &words[..]) {
            (Some(values), _) => values.to_vec(),
            (None, [_, _, _, only]) => vec![only.clone()],
            (None, _) => vec![UNKNOWN.into()],
        };
        self.run(words, Vec::new(), None);
        let mut printed = Some(String::new());
        for (round, value) in values.iter().enumerate() {
            if round > 0 && !self.afford(bytes) {
                return None;
            }
            self.assign(&name, value);
            printed = printed.zip(self.list(body, input)).map(|(before, more)| before + &more);
        }
        printed
    }

    fn simple(&mut self, simple: &Simple, input: Option<&str>) -> Printed {
        let assigns = |word: &Word| matches!(word.first(), Some(Piece::Bare(text)) if assignment(text).is_some());
        let (prefix, rest) = simple.words.split_at(simple.words.iter().take_while(|word| assigns(word)).count());
        let mut words: Vec<String> = Vec::new();
        for word in rest {
            let declares = assigns(word) && words.first().is_some_and(|program| listed(DECLARERS, program));
            words.extend(self.expand(word, !declares));
        }
        let (mut redirects, mut text) = (Vec::new(), None);
        for redirection in &simple.redirects {
            match redirection {
                Redirection::Text(body) => text = body.get().map(|body| self.text(body)),
                Redirection::File { target, writes } => {
                    let target = self.text(target);
                    if !writes && target != "/dev/null" {
                        text = Some(UNKNOWN.into());
                    }
                    if self.afford(self.cwd.as_os_str().len()) {
                        redirects.push(Redirect { path: resolve(&self.cwd, target), writes: *writes });
                    }
                }
            }
        }
        let only_for_command = !prefix.is_empty() && !words.is_empty();
        let run = |walker: &mut Self| {
            for word in prefix {
                let word = walker.text(word);
                walker.assign_all(&[word]);
            }
            walker.run(words, redirects, text.as_deref().or(input))
        };
        if only_for_command { self.apart(run) } else { run(self) }
    }

    fn text(&mut self, word: &Word) -> String {
        self.expand(word, false).pop().unwrap_or_default()
    }

    fn joined(&mut self, words: &[Word]) -> String {
        words.iter().map(|word| self.text(word)).collect::<Vec<_>>().join(" ")
    }

    /// The fields that `word` becomes: at most one, unless `may_split`.
    fn expand(&mut self, word: &Word, may_split: bool) -> Vec<String> {
        let mut fields = Vec::new();
        let mut field: Option<String> = None;
        let mut has_list =
            may_split && word.iter().any(|piece| matches!(piece, Piece::Bare(text) if text.contains('{')));
        for piece in word {
            let (value, splits) = match piece {
                Piece::Bare(text) | Piece::Quoted(text) => (text.clone(), false),
                Piece::Variable { name, default, splits } => {
                    let default = default.as_ref().map(|word| self.text(word));
                    let value = match self.variable(name) {
                        Some(value) if value.is_empty() => default.unwrap_or(value),
                        value => value.or(default).unwrap_or_else(|| UNKNOWN.into()),
                    };
                    (value, *splits)
                }
                Piece::Substitution { nodes, splits } => {
                    // `$(which git)` and `$(pwd)/x` are worth knowing. Further into a word, as in a URL, it matters
                    // more that the text came from a command.
                    let leads = field
                        .as_ref()
                        .is_none_or(|text| assignment(text).map_or(&**text, |(_, value)| value).is_empty());
                    let printed =
                        self.apart(|walker| walker.list(nodes, None)).filter(|text| leads && !text.is_empty());
                    let known = printed.map(|text| text.trim_end_matches('\n').replace(UNKNOWN, &OUTPUT.to_string()));
                    (known.unwrap_or_else(|| OUTPUT.into()), *splits)
                }
                Piece::List(words) => (self.joined(words), false),
                Piece::Opaque(node) => {
                    self.node(node, None);
                    (UNKNOWN.into(), false)
                }
            };
            // Once the pieces are joined, a quoted brace or comma can't be told from a bare one.
            has_list &= matches!(piece, Piece::Bare(_)) || !value.contains(['{', ',', '}']);
            if !self.afford(value.len()) {
                break;
            } else if !(splits && may_split) {
                field.get_or_insert_default().push_str(&value);
                continue;
            }
            for c in value.chars() {
                match c {
                    ' ' | '\t' | '\n' => fields.extend(field.take()),
                    _ => field.get_or_insert_default().push(c),
                }
            }
        }
        fields.extend(field);
        if has_list {
            return fields.into_iter().flat_map(|field| braces::expand(field, |bytes| self.afford(bytes))).collect();
        }
        fields
    }

    fn run(&mut self, words: Vec<String>, redirects: Vec<Redirect>, input: Option<&str>) -> Printed {
        if words.is_empty() && redirects.is_empty() {
            return Some(String::new());
        }
        let program = words.first().map(|word| program_name(word)).unwrap_or_default();
        let args = words.get(1..).unwrap_or_default();
        let cwd = self.cwd.clone();
        let printed = self.builtin(&program, args, input).filter(|text| self.afford(text.len()));
        let launch = wrappers::launch(&program, &words, input.filter(|_| self.allowance > 0));
        let own = launch.as_ref().map_or(words.len(), |launch| launch.own);
        let fed = input.is_some();
        let kept = input.filter(|text| listed(INPUT_READERS, &program) && self.afford(text.len())).map(str::to_owned);
        self.found.commands.push(Command { words, redirects, cwd, fed, input: kept, own });
        let Some(launch) = launch else { return printed };
        let start = |walker: &mut Self| {
            if let Some(folder) = &launch.folder {
                walker.change_folder(folder);
            }
            walker.nested(|walker| launch.inner.into_iter().fold(None, |_, inner| walker.start(inner, input)))
        };
        if listed("eval command builtin source .", &program) { start(self) } else { self.apart(start) }
    }

    fn start(&mut self, inner: Inner, input: Option<&str>) -> Printed {
        match inner {
            Inner::Input => self.script(input?, None),
            Inner::Script { text, parameters } => {
                for (position, value) in parameters.iter().enumerate() {
                    self.assign(&position.to_string(), value);
                }
                if let [_, arguments @ ..] = parameters.as_slice() {
                    self.assign("@", &arguments.join(" "));
                }
                self.script(&text, input)
            }
            Inner::Words(mut words) => {
                if !self.afford(words.iter().map(|word| word.len() + 1).sum()) {
                    return None;
                }
                let command = words.split_off(words.iter().take_while(|word| assignment(word).is_some()).count());
                self.assign_all(&words);
                self.run(command, Vec::new(), input)
            }
        }
    }

    /// Acts out the commands that change the shell or print something foreseeable.
    fn builtin(&mut self, program: &str, args: &[String], input: Option<&str>) -> Printed {
        let operands = || Args::leading(args, "").1;
        match program {
            "cd" | "pushd" | "popd" => {
                let target = match operands().first() {
                    Some(folder) if folder != "-" => Some(folder.clone()),
                    None if program == "cd" => self.variable("HOME"),
                    _ => self.variable("OLDPWD"),
                };
                self.change_folder(&target?);
                Some(String::new())
            }
            "read" => {
                operands().iter().for_each(|name| self.assign(name, &UNKNOWN.to_string()));
                None
            }
            "echo" => Some(unescape(&operands().join(" ")) + "\n"),
            "printf" => {
                let (format, values) = operands().split_first()?;
                let mut values = values.iter().map(String::as_str);
                let mut parts = format.split("%s");
                let first = parts.next()?.to_owned();
                let text = parts.fold(first, |text, part| text + values.next().unwrap_or_default() + part);
                Some(values.fold(unescape(&text), |text, value| text + value + "\n"))
            }
            "cat" if args.iter().all(|arg| arg == "-") => input.filter(|_| self.allowance > 0).map(str::to_owned),
            "tee" => input.filter(|_| self.allowance > 0).map(str::to_owned),
            "mktemp" => Some(format!("/tmp/{UNKNOWN}")),
            "pwd" => self.variable("PWD"),
            "which" | "command" => operands().first().cloned(),
            _ if listed(DECLARERS, program) => {
                self.assign_all(args);
                Some(String::new())
            }
            _ => None,
        }
    }
}

const DECLARERS: &str = "export local declare typeset readonly";

/// The two sides of `name=value`. The name keeps the plus of `+=`.
fn assignment(word: &str) -> Option<(&str, &str)> {
    // A longer name is none in practice, and the bound spares a search through a long word for each of its pieces.
    let end = word.bytes().take(256).position(|byte| !byte.is_ascii_alphanumeric() && !b"_+".contains(&byte))?;
    let (name, rest) = word.split_at(end);
    Some((name, rest.strip_prefix('=').filter(|_| !name.is_empty())?))
}
