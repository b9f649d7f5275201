//! Words: quotes, escapes and expansions.

use std::mem::replace;

use super::{End, Node, Reader};

pub type Word = Vec<Piece>;

pub enum Piece {
    Bare(String),
    Quoted(String),
    /// `$name` or `${name:-default}`. A tilde is the variable `HOME`, and `~dev` is one called `~dev`.
    Variable {
        name: String,
        default: Option<Word>,
        splits: bool,
    },
    Substitution {
        nodes: Vec<Node>,
        splits: bool,
    },
    /// The parenthesised part of an array or of an extended glob.
    List(Vec<Word>),
    /// Its value can't be told, but it may run commands: `<(…)`, arithmetic or `${name%…}`.
    Opaque(Node),
}

pub fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn ends_name(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

impl Reader<'_> {
    /// Empty only if the text ends or an operator comes next.
    pub(super) fn word(&mut self) -> Word {
        let mut word = Word::new();
        while let Some(next) = self.peek() {
            let follows = |ends: &[char]| matches!(word.last(), Some(Piece::Bare(text)) if text.ends_with(ends));
            if next == '(' && follows(&['=', '@', '?', '*', '+', '!']) && self.eat("(") {
                word.push(Piece::List(self.nested(|reader| reader.words_until(|reader| reader.eat(")")))));
            } else if next == '~' && (word.is_empty() || follows(&['='])) && self.eat("~") {
                let name = match self.until(|c| ends_name(c) && !"-.+".contains(c)) {
                    "" => "HOME".to_owned(),
                    "+" => "PWD".to_owned(),
                    user => format!("~{user}"),
                };
                word.push(Piece::Variable { name, default: None, splits: false });
            } else if self.arithmetic && (self.eat("<") || self.eat(">")) {
                word.push(Piece::Bare(next.into()));
            } else if self.eat("<(") || self.eat(">(") {
                word.push(Piece::Opaque(self.parenthesised()));
            } else if ends_word(next) {
                break;
            } else {
                self.unquoted(&mut word);
            }
        }
        word
    }

    /// Reads one piece that is outside double quotes.
    fn unquoted(&mut self, word: &mut Word) {
        if self.eat("'") {
            word.push(Piece::Quoted(self.until(|c| c == '\'').to_owned()));
            self.partial |= !self.eat("'");
        } else if self.eat("$'") {
            word.push(Piece::Quoted(unescape(self.escaped_until('\''))));
        } else if self.eat("\"") || self.eat("$\"") {
            word.extend(self.quoted(Some('"')));
        } else if self.eat("\\") {
            word.extend(self.bump().filter(|c| *c != '\n').map(|c| Piece::Quoted(c.into())));
        } else if let Some(expansion) = self.expansion(true) {
            word.push(expansion);
        } else {
            let mut text = String::from_iter(self.bump());
            text.push_str(self.until(|c| ends_word(c) || matches!(c, '\'' | '"' | '\\' | '$' | '`' | '~' | '}')));
            word.push(Piece::Bare(text));
        }
    }

    /// Reads the inside of double quotes, or with no `close`, a here-document.
    pub(super) fn quoted(&mut self, close: Option<char>) -> Word {
        let mut word = Word::new();
        loop {
            word.push(Piece::Quoted(self.until(|c| matches!(c, '\\' | '$' | '`') || Some(c) == close).to_owned()));
            if let Some(expansion) = self.expansion(false) {
                word.push(expansion);
            } else if self.eat("\\") {
                match self.bump() {
                    None | Some('\n') => {}
                    Some(c) if matches!(c, '\\' | '$' | '`') || Some(c) == close => word.push(Piece::Quoted(c.into())),
                    Some(c) => word.push(Piece::Quoted(format!("\\{c}"))),
                }
            } else {
                self.partial |= self.bump() != close;
                return word;
            }
        }
    }

    /// The text up to a `close` that no backslash protects, as written.
    fn escaped_until(&mut self, close: char) -> &str {
        let start = self.rest;
        while let Some(next) = self.bump() {
            if next == close {
                return &start[..start.len() - self.rest.len() - close.len_utf8()];
            } else if next == '\\' {
                self.bump();
            }
        }
        self.partial = true;
        start
    }

    fn expansion(&mut self, splits: bool) -> Option<Piece> {
        if self.eat("`") {
            let pieces = self.escaped_until('`').split("\\\\");
            let pieces: Vec<_> = pieces.map(|text| text.replace("\\`", "`").replace("\\$", "$")).collect();
            let nodes = self.aside(&pieces.join("\\"), |reader| reader.list(End::Text));
            Some(Piece::Substitution { nodes, splits })
        } else if self.eat("$(") {
            let outer = replace(&mut self.arithmetic, false);
            let node = self.parenthesised();
            self.arithmetic = outer;
            Some(match node {
                Node::Subshell(nodes) => Piece::Substitution { nodes, splits },
                arithmetic => Piece::Opaque(arithmetic),
            })
        } else if self.eat("${") {
            Some(self.braced(splits))
        } else if self.eat("$") {
            Some(match self.variable_name() {
                name if name.is_empty() => Piece::Quoted("$".into()),
                name => Piece::Variable { splits: splits || name == "@", name, default: None },
            })
        } else {
            None
        }
    }

    fn variable_name(&mut self) -> String {
        match self.peek() {
            Some('@' | '*' | '#' | '?' | '$' | '!' | '-' | '0'..='9') => String::from_iter(self.bump()),
            _ => self.until(ends_name).to_owned(),
        }
    }

    fn braced(&mut self, splits: bool) -> Piece {
        let name = self.variable_name();
        let splits = self.eat("[@]") || self.eat("[*]") || name == "@" || splits;
        let has_default = [":-", ":=", "-", "="].iter().any(|operator| self.eat(operator));
        let is_check = self.eat(":?") || self.eat("?");
        let rest = self.nested(|reader| {
            let mut word = Word::new();
            while !reader.eat("}") {
                if reader.rest.is_empty() {
                    reader.partial = true;
                    break;
                } else if word.is_empty() && reader.eat("~") {
                    word.push(Piece::Variable { name: "HOME".into(), default: None, splits: false });
                } else {
                    reader.unquoted(&mut word);
                }
            }
            word
        });
        if has_default || is_check || rest.is_empty() {
            Piece::Variable { name, default: (!rest.is_empty()).then_some(rest), splits }
        } else {
            Piece::Opaque(Node::Inert(vec![rest]))
        }
    }
}

/// Decodes the escapes of `$'…'`, `printf` and `echo -e`.
pub fn unescape(text: &str) -> String {
    let mut reader = Reader::new(text, 0);
    let mut plain = String::new();
    loop {
        plain.push_str(reader.until(|c| c == '\\'));
        if !reader.eat("\\") {
            return plain;
        }
        let prefixes = [("x", 16, 2), ("u", 16, 4), ("U", 16, 8)];
        let (_, radix, most) = prefixes.into_iter().find(|(prefix, ..)| reader.eat(prefix)).unwrap_or(("", 8, 3));
        let (digits, rest) =
            reader.rest.split_at(reader.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        reader.rest = rest;
        match u32::from_str_radix(digits, radix) {
            Ok(code) => plain.extend(char::from_u32(code)),
            Err(_) => match reader.bump() {
                Some('n') => plain.push('\n'),
                Some('t') => plain.push('\t'),
                Some(c @ ('\\' | '\'' | '"')) => plain.push(c),
                other => plain.extend(['\\'].into_iter().chain(other)),
            },
        }
    }
}
