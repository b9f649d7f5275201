//! Masks well-known credential shapes in text that is about to reach another vendor's model.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

const MASK: &str = "[masked]";

/// Keys that their issuers made recognisable, at the start of a word or after a written `\n`.
const PREFIXED: &str = r"(?:\b|\\[nrt])(
      sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_[\w+/=]{24,}
    | (?:AKIA|ASIA)[A-Z0-9]{16}\b
    | gh[pousr]_[[:alnum:]]{30,} | github_pat_\w{22,} | gl(?:pat|rt|dt|ptt)-[\w.-]{19,}\w
    | (?:xox[a-z]|xapp)-[\w-]{10,} | hooks\.slack\.com/services/[\w/]{20,}
    | AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | (?:npm|hf|gsk|dop_v1|shpat)_[[:alnum:]]{30,} | (?:pypi|xai)-[\w-]{40,}
    | SG\.[\w-]{20,}\.[\w-]{20,}
    | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    | syn_[[:xdigit:]]{48,}
)";

/// A key may have lost either end, and its lines may be quoted, numbered or joined by a written
/// `\n`. A header with no key after it is only code that handles keys.
const PRIVATE_KEY: &str = r"
    -----BEGIN[A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----
        (?: (?:\\[rn]|[^A-Za-z])* (?: [A-Za-z0-9+/=]{16,} | (?:Proc-Type|DEK-Info|Version|Comment):[\ -\[\]-~]* ) )+
        (?: (?:\\[rn]|[^A-Za-z]|[A-Za-z0-9+/=]+(?:\\[rn]|[\r\n=]))* [A-Za-z0-9+/=]*\ ?
            -----END[A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?----- )?
    | [A-Za-z0-9+/=]{16,} (?: (?:\\[rn]|[\r\n])+ [A-Za-z0-9+/=]+ )* (?:\\[rn]|\s)*
        -----END[A-Z0-9\ ]*PRIVATE\ KEY(?:\ BLOCK)?-----";

const URL_PASSWORD: &str = r#"://[^\s/:@"']*:([^\s/"']+)@"#;
const AUTHORIZATION: &str =
    r#"(?i)authorization\\?["']?\]?\s*[:=,]\s*\\?["']?(?:bearer|basic|token)\ +([\w.~+/=-]{8,})"#;
const CURL_USER: &str = r#"\bcurl\b(?:[^\n]|\\\n)*?\s(?:-[a-zA-Z]*u\ *|--(?:proxy-)?user[\ =]+)
    (?: "[^\s:"]*:([^"\n]+) | '[^\s:']*:([^'\n]+) | [^\s:"']*:([^\s"']+) )"#;
const BEARER: &str = r"\b[Bb]earer\ +([\w.~+/=-]{16,})";

/// AWS secret keys have no prefix, only their length.
const BASE64_RUN: &str = r"[A-Za-z0-9/+]{40,}";

/// How the name of a secret setting ends.
const NAME: &str = r"(?<name> _PASS | (?i: pass(?:word|wd|phrase) | db_pass | _pwd | secret | token | credentials? | _auth
    | (?:api|access|secret|private|account|signing|encryption|master|license)[_-]?key(?:_base)? ) )";
const SIGN: &str = r#"\\?["']?\]? (?<sign> [\ \t]* (?: := | => | [:=] ) [\ \t]* )"#;
const VALUE: &str = r#"(?: "(?<double> (?:[^"\\\n]|\\.)* ) | '(?<single> [^'\n]* ) | \\"(?<escaped> [^"\\\n]* )
    | (?<bare> [^\s"'`,;&\\=:({\[-] [^\s"'`,;&\\]* ) )"#;

/// Words that stand where a secret would, in schemas, examples and prose.
const STAND_INS: [&str; 12] = [
    "none",
    "null",
    "nil",
    "undefined",
    "true",
    "false",
    "string",
    "required",
    "optional",
    "password",
    "token",
    "secret",
];

struct Rule {
    pattern: Regex,
    /// The secret in a match, if on a closer look it has one.
    secret: fn(&str, &Captures) -> Option<Range<usize>>,
}

static RULES: LazyLock<[Rule; 9]> = LazyLock::new(|| {
    // Byte classes keep the automata small. Every match and group ends beside an ASCII character,
    // so its range is valid in the text.
    let rule = |pattern: &str, secret| {
        let pattern = RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).dfa_size_limit(1 << 18).build();
        Rule { pattern: pattern.expect("the pattern is valid"), secret }
    };
    [
        rule(PRIVATE_KEY, |_, captures| Some(captures.get_match().range())),
        rule(PREFIXED, prefixed),
        rule(URL_PASSWORD, literal),
        rule(AUTHORIZATION, literal),
        rule(CURL_USER, literal),
        rule(BEARER, |text, captures| literal(text, captures).filter(|range| looks_random(&text[range.clone()]))),
        rule(BASE64_RUN, aws_secret_key),
        rule(&format!(r"(?<flag> --[a-z-]* ) {NAME} (?: (?<sign> = ) | \ + ) {VALUE}"), assigned),
        rule(&format!("{NAME} {SIGN} {VALUE}"), assigned),
    ]
});

/// `text` with each credential replaced by `[masked]`, in time linear in its length.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for rule in RULES.iter() {
        let (mut masked, mut copied) = (String::new(), 0);
        for secret in rule.pattern.captures_iter(text.as_bytes()).filter_map(|found| (rule.secret)(&text, &found)) {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASK);
            copied = secret.end;
        }
        if copied > 0 {
            masked.push_str(&text[copied..]);
            text = Cow::Owned(masked);
        }
    }
    text
}

/// The group that took part in the match, unless it only refers to a secret.
fn literal(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = captures.iter().skip(1).flatten().next()?.range();
    (!is_reference(&text[range.clone()])).then_some(range)
}

/// `sk-` also begins names, such as those of CSS classes, which are short lower-case words.
fn prefixed(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = captures.get(1)?.range();
    let is_word = |word: &str| word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let key = &text[range.clone()];
    (!key.starts_with("sk-") || key.starts_with("sk-ant-") || !key.split('-').all(is_word)).then_some(range)
}

/// Hashes have one case, and paths and identifiers have few capitals.
fn aws_secret_key(_: &str, captures: &Captures) -> Option<Range<usize>> {
    let run = captures.get_match();
    let count = |test: fn(&u8) -> bool| run.as_bytes().iter().filter(|byte| test(byte)).count();
    let mixed = count(u8::is_ascii_uppercase) >= 10 && count(u8::is_ascii_lowercase) >= 6;
    (run.len() == 40 && mixed).then(|| run.range())
}

fn assigned(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let part = |name| captures.name(name).map(|group| &text[group.range()]);
    let range = ["double", "single", "escaped", "bare"].into_iter().find_map(|name| captures.name(name))?.range();
    let (name, value, sign, flag) = (part("name")?, &text[range.clone()], part("sign"), part("flag").is_some());
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| value.starts_with(start));
    let is_stand_in = STAND_INS.iter().any(|word| value.eq_ignore_ascii_case(word));
    if value.len() < 3 || is_path || is_stand_in || is_reference(value) {
        return None;
    }
    // People choose passwords, so those may be short or plain words. Keys and tokens are neither.
    let password = ["pass", "pwd"].iter().any(|word| name.to_ascii_lowercase().contains(word));
    let variable = !name.bytes().any(|byte| byte.is_ascii_lowercase());
    let has_digit = value.bytes().any(|byte| byte.is_ascii_digit());
    let secret = if part("bare").is_none() {
        let vague = name.eq_ignore_ascii_case("token") && !variable && !flag;
        password || looks_random(value) || (!value.contains(' ') && value.len() >= if vague { 16 } else { 6 })
    } else if sign == Some("=") && (variable || flag) {
        password || !value.bytes().all(|byte| byte.is_ascii_digit()) || value.len() >= 8
    } else if is_code(value) {
        false
    } else {
        let plain_word = value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_alphabetic());
        let ends_line = text[range.end..].bytes().next().is_none_or(|byte| matches!(byte, b'\r' | b'\n'));
        let setting = match sign {
            Some("=") => true,
            Some(sign) => sign.trim() == ":" && ends_line && value.starts_with(|first: char| first.is_lowercase()),
            None => ends_line,
        };
        looks_random(value) || (password && (has_digit && value.len() >= 4 || plain_word && setting))
    };
    let closers = if part("bare").is_some() { value.len() - value.trim_end_matches([')', '}']).len() } else { 0 };
    secret.then_some(range.start..range.end - closers)
}

/// A variable, a template or a blank to fill in, where the secret itself is elsewhere.
fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let is_constant = |name: &str| name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    ["${", "$(", "{", "<", "%s", "***", "...", MASK].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(|name| is_name(name) || is_constant(name))
}

/// A call, an index, a type or a field.
fn is_code(value: &str) -> bool {
    let is_field =
        |word: &str| word.len() < 24 && word.starts_with(|first: char| first.is_alphabetic() || first == '_');
    value.contains(['(', '[', '<']) || value.contains("::") || (value.contains('.') && value.split('.').all(is_field))
}

fn looks_random(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let digits = count(u8::is_ascii_digit);
    let lettered = count(u8::is_ascii_alphabetic) > 0;
    let scrambled = count(u8::is_ascii_uppercase) * 4 >= value.len() && count(u8::is_ascii_lowercase) > 0;
    let random = (value.len() >= 8 && digits >= 3 && lettered) || (value.len() >= 16 && (digits > 0 || scrambled));
    random && !value.contains(' ')
}

#[cfg(test)]
#[path = "secrets_tests.rs"]
mod tests;
