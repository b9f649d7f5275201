//! Secrets that are told by the name they are given: in variables, options, configuration, code and Markdown.

use std::ops::Range;

use regex::bytes::Captures;

use super::{Rule, is_opaque, is_reference, is_stand_in, looks_random};

/// How the name of a secret setting ends.
const NAME: &str = r"(?<name> _PASS | (?i: pass(?:word|wd|phrase) | db_pass | _pwd | secret | token | credentials? | _auth
    | (?:api|access|secret|private|account|signing|encryption|master|license)[_-]?key(?:_base)? ) )
    (?i: _ (?: prod(?:uction)? | dev | staging | test | live | local | old | new | \d+ ) )?";
/// Names that settings of other kinds have too, such as `SORT_KEY` and `TOKEN_URL`.
const VAGUE_NAME: &str = r"(?<open> (?i: public | pub | cache | idempotency | primary | partition | object ) )?
    (?: (?i: [_-]key | apikey | secret | token | password ) | \BKey | \bKEY ) (?<suffix> [_A-Z0-9-] [\w-]* )?";
/// How those end that name something about a secret.
const ABOUT: [&str; 8] = ["id", "hash", "sha", "sha256", "digest", "fingerprint", "address", "name"];

/// What may close a name: a quote, a bracket or Markdown.
const CLOSE: &str = r#"\\?["'`]? (?: \[\d*\] | \] | \*\* | __ )?"#;
/// As a log or a script writes it.
const COLOUR: &str = r"(?: \\(?:e|033|x1[bB]|u001[bB]) \[[\d;]*[mK] )*";
/// A type may stand between a name and its `=`.
const SIGN: &str = r"(?: :\ ? &?(?:'static\ )? [A-Za-z](?:[\w.<>\[\]&?]|::)* (?:\ \|\ \w+)? \ =
    | (?::\ ?|\ )(?i:str|string)\ ?=
    | [\ \t]* (?: := | => | :\*\*\B | :__\b | [:=] ) ) [\ \t]*";
const VALUE: &str = r#"(?: "(?<double> (?:[^"\\\n]|\\.)* ) | '(?<single> [^'\n]* ) | \\"(?<escaped> [^"\\\n]* )
    | `(?<ticked> [^\s`]+ )` | (?<bare> -? [^\s"'`,;&\\=:({\[-] [^\s"'`,;&\\]* ) )"#;
/// Begins with what is syntax in most places.
const ODD_VALUE: &str = r#"(?<bare> [-,;&:(\[] [^\s"'`\\]* )"#;

/// How far a value is followed past a separator. The bound keeps a long run of settings linear.
const TAIL_BYTES: usize = 256;

pub fn rules() -> [Rule; 4] {
    [
        Rule::new(&format!(r"(?<flag> --[a-z-]* ) {NAME} (?: (?<sign> = ) | \ + ) {VALUE}"), assigned),
        Rule::new(&format!("{NAME} {CLOSE} {COLOUR} (?<sign> {SIGN} ) {COLOUR} {VALUE}"), assigned),
        Rule::new(&format!("{NAME} (?<sign> = ) {ODD_VALUE}"), |text, captures| {
            assigned(text, captures).filter(|range| is_opaque(&text[range.clone()]))
        }),
        Rule::new(&format!(r"{VAGUE_NAME} {CLOSE} (?: {SIGN} | \ +\|\ + | \ is\ ) {VALUE}"), vaguely_assigned),
    ]
}

fn value_in(captures: &Captures) -> Option<Range<usize>> {
    Some(["double", "single", "escaped", "ticked", "bare"].into_iter().find_map(|name| captures.name(name))?.range())
}

fn assigned(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let part = |name| captures.name(name).map(|group| &text[group.range()]);
    let mut range = value_in(captures)?;
    let (name, sign, flag) = (part("name")?, part("sign"), part("flag").is_some());
    let (bare, ticked) = (part("bare").is_some(), part("ticked").is_some());
    // People choose passwords, so those may be short or plain words. Keys and tokens are neither.
    let password = ["pass", "pwd"].iter().any(|word| name.to_ascii_lowercase().contains(word));
    let variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let exported = sign == Some("=") && (variable || flag);
    if bare && !is_reference(&text[range.clone()]) {
        // A separator is part of the value, unless the next setting of a query or connection string follows it.
        let tail = tail(&text[range.end..]);
        let is_setting = !exported && tail.trim_end_matches('=').contains(['=', ':']);
        if exported && password || looks_random(tail) && !is_setting {
            range.end += tail.len();
        }
    }
    let value = &text[range.clone()];
    let is_option = sign.is_none() && bare && value.starts_with('-');
    if value.len() < 3 || is_option || is_past_a_string(text, range.start) || is_stand_in(value) || is_elsewhere(value)
    {
        return None;
    }
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let secret = if !bare && !ticked {
        let vague = name.eq_ignore_ascii_case("token") && !variable && !flag;
        password || looks_random(value) || (!value.contains(' ') && value.len() >= if vague { 16 } else { 6 })
    } else if exported {
        password || !value.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit()) || value.len() >= 8
    } else if is_code(value) {
        false
    } else {
        let plain_word = value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
        let ends = ticked || text[range.end..].bytes().next().is_none_or(|byte| matches!(byte, b'\r' | b'\n'));
        let setting = match sign {
            Some("=") => true,
            Some(sign) => {
                sign.trim_matches([' ', '\t', '*', '_']) == ":" && ends && value.starts_with(char::is_lowercase)
            }
            None => ends,
        };
        looks_random(value) || (password && (has_digit && value.len() >= 4 || plain_word && setting))
    };
    secret.then(|| without_closers(text, range, bare))
}

fn vaguely_assigned(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let (mut range, bare) = (value_in(captures)?, captures.name("bare").is_some());
    let suffix = captures.name("suffix").map_or("", |group| &text[group.range()]).to_ascii_lowercase();
    let is_open = captures.name("open").is_some() || ABOUT.iter().any(|end| suffix.ends_with(end));
    if bare && !tail(&text[range.end..]).contains(['=', ':']) {
        range.end += tail(&text[range.end..]).len();
    }
    let value = &text[range.clone()];
    let is_other = is_elsewhere(value) || value.contains("://") || bare && is_code(value);
    (!is_open && !is_other && is_opaque(value)).then(|| without_closers(text, range, bare))
}

/// In `input("Password: ")`, what looks like the quote before a value is the end of a string.
fn is_past_a_string(text: &str, start: usize) -> bool {
    let line =
        text[text.floor_char_boundary(start.saturating_sub(TAIL_BYTES))..start].rsplit('\n').next().unwrap_or("");
    let closes = |quote: char| line.ends_with(quote) && line.matches(quote).count().is_multiple_of(2);
    (closes('"') || closes('\'')) && text[start..].starts_with([')', ',', ';', ']', ' '])
}

/// The rest of a word whose start ended at a separator.
fn tail(rest: &str) -> &str {
    let rest = &rest[..rest.floor_char_boundary(TAIL_BYTES)];
    let end = rest.find(|c: char| c.is_ascii_whitespace() || "\"'`\\".contains(c)).unwrap_or(rest.len());
    rest[..end].trim_end_matches([',', ';', '&'])
}

fn without_closers(text: &str, range: Range<usize>, bare: bool) -> Range<usize> {
    if bare { range.start..range.start + text[range].trim_end_matches([')', '}']).len() } else { range }
}

/// A path or a reference, which may be the default in `${TOKEN:-$OTHER}`.
fn is_elsewhere(value: &str) -> bool {
    // One Base64 secret in 64 begins with a slash.
    let is_absolute = value.starts_with('/') && (value.contains('.') || !is_opaque(value));
    is_absolute || ["./", "../", "~/", "-$"].iter().any(|start| value.starts_with(start)) || is_reference(value)
}

/// A call, an index, a type or a field.
fn is_code(value: &str) -> bool {
    let is_field =
        |word: &str| word.len() < 24 && word.starts_with(|first: char| first.is_alphabetic() || first == '_');
    let is_type =
        value.starts_with(char::is_uppercase) && ["Key", "String", "Token"].iter().any(|end| value.ends_with(end));
    is_type
        || value.contains(['(', '[', '<'])
        || value.contains("::")
        || (value.contains('.') && value.split('.').all(is_field))
}
