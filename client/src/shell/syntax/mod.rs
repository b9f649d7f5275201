//! A reader for the syntax that sh, bash and zsh share.
//!
//! It never backtracks and never gives up, as it reads whatever a model wrote before every tool call. That is
//! possible because it keeps no control flow but `for`: `if`, `while`, `&&` and the like only separate commands.

mod word;

use std::cell::OnceCell;
use std::mem::{replace, take};
use std::rc::Rc;

use super::MAX_DEPTH;
pub use word::{Piece, Word, unescape};

/// Reserved words that only matter to control flow.
const SEPARATORS: [&str; 10] = ["if", "then", "elif", "else", "fi", "while", "until", "!", "time", "coproc"];

pub enum Node {
    Simple(Simple),
    Group(Vec<Node>),
    Subshell(Vec<Node>),
    /// `for name in values`, and a body that was written in so many bytes.
    Loop {
        head: Vec<Word>,
        body: Vec<Node>,
        bytes: usize,
    },
    /// Joins the nodes on either side.
    Pipe,
    /// Words that are expanded but are no command: a test, a pattern or arithmetic.
    Inert(Vec<Word>),
}

impl Node {
    fn into_words(self) -> Vec<Word> {
        match self {
            Self::Simple(Simple { words, .. }) | Self::Inert(words) => words,
            Self::Group(nodes) | Self::Subshell(nodes) | Self::Loop { body: nodes, .. } => {
                nodes.into_iter().flat_map(Self::into_words).collect()
            }
            Self::Pipe => Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Simple {
    pub words: Vec<Word>,
    pub redirects: Vec<Redirection>,
}

pub enum Redirection {
    File {
        target: Word,
        writes: bool,
    },
    /// A here-string, or a here-document, whose text is only reached at the end of the line.
    Text(Rc<OnceCell<Word>>),
}

/// Reads `script`, found `depth` levels down. Also tells whether it was malformed or too deep.
pub fn parse(script: &str, depth: usize) -> (Vec<Node>, bool) {
    let mut reader = Reader::new(script, depth);
    (reader.list(End::Text), reader.partial)
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Text,
    Parenthesis,
    Brace,
    Done,
}

struct Document {
    delimiter: String,
    expands: bool,
    strips_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
    partial: bool,
    /// Within `((`, where `<`, `>` and `#` belong to numbers.
    arithmetic: bool,
    documents: Vec<Document>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, depth: usize) -> Self {
        Self { rest: text, depth, partial: false, arithmetic: false, documents: Vec::new() }
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn bump(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(stop).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    /// Skips blanks, continued lines and a comment.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if !self.arithmetic && self.eat("#") {
            self.until(|c| c == '\n');
        }
    }

    /// All recursion passes through here.
    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.partial = true;
            self.rest = "";
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads text that had to be cut out first.
    fn aside<T: Default>(&mut self, text: &str, read: impl FnOnce(&mut Reader) -> T) -> T {
        let mut reader = Reader::new(text, self.depth);
        let result = reader.nested(read);
        self.partial |= reader.partial;
        result
    }

    fn list(&mut self, end: End) -> Vec<Node> {
        let mut nodes = Vec::new();
        let (mut open_cases, mut open_loops) = (0_usize, 0_usize);
        loop {
            self.blanks();
            if self.rest.is_empty() {
                self.partial |= end != End::Text;
                return nodes;
            } else if self.eat(")") {
                if end == End::Parenthesis {
                    return nodes;
                }
                self.partial = true;
            } else if self.eat("(") {
                nodes.push(self.parenthesised());
            } else if self.eat("\n") {
                self.read_documents();
            } else if self.eat(";;&") || self.eat(";;") || self.eat(";&") {
                if open_cases > 0 && !self.case_pattern(&mut nodes) {
                    open_cases -= 1;
                }
            } else if self.eat(";") || self.eat("||") || (!self.rest.starts_with("&>") && self.eat("&")) {
                continue;
            } else if self.eat("|&") || self.eat("|") {
                nodes.push(Node::Pipe);
            } else if self.keyword(&["{"]) {
                nodes.push(Node::Group(self.nested(|reader| reader.list(End::Brace))));
            } else if self.keyword(&["}"]) {
                if end == End::Brace {
                    return nodes;
                }
            } else if self.keyword(&["[["]) {
                nodes.push(Node::Inert(self.words_until(|reader| reader.keyword(&["]]"]))));
            } else if self.keyword(&["case"]) {
                nodes.push(Node::Inert(self.words_until(|reader| reader.keyword(&["in"]))));
                open_cases += usize::from(self.case_pattern(&mut nodes));
            } else if self.keyword(&["esac"]) {
                open_cases = open_cases.saturating_sub(1);
            } else if self.keyword(&["do"]) {
                open_loops += 1;
            } else if self.keyword(&["done"]) {
                open_loops = open_loops.saturating_sub(1);
                if end == End::Done && open_loops == 0 {
                    return nodes;
                }
            } else if self.keyword(&["function"]) {
                self.blanks();
                self.word();
            } else if !self.rest.starts_with("time -") && self.keyword(&SEPARATORS) {
                continue;
            } else {
                nodes.extend(self.simple().map(|simple| self.with_body(simple)));
            }
        }
    }

    /// Reads on to its `done`, if `simple` is the head of a `for` loop.
    fn with_body(&mut self, simple: Simple) -> Node {
        let is_for = |word: &Word| matches!(&word[..], [Piece::Bare(text)] if text == "for");
        if self.arithmetic || !matches!(&simple.words[..], [first, _, ..] if is_for(first)) {
            return Node::Simple(simple);
        }
        let before = self.rest.len();
        let body = self.nested(|reader| reader.list(End::Done));
        Node::Loop { head: simple.words, body, bytes: before - self.rest.len() }
    }

    fn keyword(&mut self, keywords: &[&str]) -> bool {
        let ends = |rest: &&str| rest.chars().next().is_none_or(word::ends_word);
        let rest = keywords.iter().find_map(|keyword| self.rest.strip_prefix(keyword).filter(ends));
        rest.map(|rest| self.rest = rest).is_some()
    }

    /// Reads what follows a `(`. Only a closing `))` tells arithmetic from two subshells, so both are read as commands.
    fn parenthesised(&mut self) -> Node {
        let mut nodes = Vec::new();
        if self.eat("(") {
            let outer = replace(&mut self.arithmetic, true);
            let inner = self.nested(|reader| reader.list(End::Parenthesis));
            self.arithmetic = outer;
            if self.eat(")") {
                return Node::Inert(inner.into_iter().flat_map(Node::into_words).collect());
            }
            nodes.push(Node::Subshell(inner));
        }
        nodes.extend(self.nested(|reader| reader.list(End::Parenthesis)));
        Node::Subshell(nodes)
    }

    /// Reads up to the commands of a `case` arm. False if the `case` ends instead.
    fn case_pattern(&mut self, nodes: &mut Vec<Node>) -> bool {
        self.blanks();
        while self.eat("\n") {
            self.read_documents();
            self.blanks();
        }
        let has_arm = !self.keyword(&["esac"]);
        if has_arm {
            nodes.push(Node::Inert(self.words_until(|reader| reader.eat(")"))));
        }
        has_arm
    }

    /// Reads words where operators have no meaning.
    fn words_until(&mut self, mut close: impl FnMut(&mut Self) -> bool) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            self.blanks();
            if close(self) {
                return words;
            }
            match self.word() {
                word if !word.is_empty() => words.push(word),
                _ if self.bump().is_some() => {}
                _ => {
                    self.partial = true;
                    return words;
                }
            }
        }
    }

    /// Reads a simple command, or the head of a function, for which there is nothing to run.
    fn simple(&mut self) -> Option<Simple> {
        let mut simple = Simple::default();
        loop {
            self.blanks();
            if !self.arithmetic && self.redirection(&mut simple.redirects) {
                continue;
            }
            match self.word() {
                word if word.is_empty() => break,
                word => simple.words.push(word),
            }
        }
        let is_function = simple.words.len() == 1 && (self.eat("()") || self.eat("( )"));
        (!is_function).then_some(simple)
    }

    fn redirection(&mut self, redirects: &mut Vec<Redirection>) -> bool {
        const OPERATORS: [&str; 12] = ["<<<", "<<-", "<<", "<>", "<&", "<", "&>>", "&>", ">>", ">|", ">&", ">"];
        let rest = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let Some(operator) = OPERATORS.into_iter().find(|operator| rest.starts_with(operator)) else { return false };
        if rest.starts_with("<(") || rest.starts_with(">(") {
            return false;
        }
        self.rest = &rest[operator.len()..];
        self.blanks();
        let start = self.rest;
        let target = self.word();
        let written = &start[..start.len() - self.rest.len()];
        match operator {
            "<<<" => redirects.push(Redirection::Text(Rc::new(target.into()))),
            "<<" | "<<-" => {
                let body = Rc::new(OnceCell::new());
                redirects.push(Redirection::Text(body.clone()));
                let delimiter = written.replace(['\'', '"', '\\'], "");
                let expands = delimiter == written;
                self.documents.push(Document { delimiter, expands, strips_tabs: operator == "<<-", body });
            }
            "<&" | ">&" if written.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => {}
            _ => redirects.push(Redirection::File { target, writes: operator.contains('>') }),
        }
        true
    }

    fn read_documents(&mut self) {
        for document in take(&mut self.documents) {
            let mut text = String::new();
            while !self.rest.is_empty() {
                let line = self.until(|c| c == '\n');
                self.bump();
                let line = if document.strips_tabs { line.trim_start_matches('\t') } else { line };
                if line == document.delimiter {
                    break;
                }
                text.extend([line, "\n"]);
            }
            document.body.get_or_init(|| match document.expands {
                true => self.aside(&text, |reader| reader.quoted(None)),
                false => vec![Piece::Quoted(text)],
            });
        }
    }
}
