//! Masks well-known credential shapes in text that is about to reach another vendor's model.

mod settings;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};
use synapse_client::text::harmless;

const MASK: &str = "[masked]";

/// Keys that their issuers made recognisable, at the start of a word or after a written `\n` or colour code.
const PREFIXED: &str = r"(?:\b|\\[nrt]|\[[\d;]*[mK])(
      sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{16,} | whsec_[\w+/=]{24,}
    | (?:AKIA|ASIA)[A-Z0-9]{16}\b
    | gh[pousr]_[[:alnum:]]{30,} | github_pat_\w{22,} | gl(?:pat|rt|dt|ptt)-[\w.-]{19,}\w
    | (?:xox[a-z]|xapp)-[\w-]{10,} | hooks\.slack\.com/services/[\w/]{20,}
    | AIza[\w-]{30,} | ya29\.[\w-]{20,} | GOCSPX-[\w-]{20,}
    | (?:npm|hf|gsk|dop_v1|shpat)_[[:alnum:]]{30,} | (?:pypi|xai)-[\w-]{40,}
    | SG\.[\w-]{20,}\.[\w-]{20,}
    | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*
    | AGE-SECRET-KEY-1[[:alnum:]]{30,} | hv[sbr]\.[\w-]{20,} | (?:dckr_pat|lin_api)_[\w-]{24,}
    | discord(?:app)?\.com/api/(?:v\d+/)?webhooks/\d+/[\w-]{20,}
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
/// What comes before the slash must be no port, or this would be a path with an `@` in it.
const URL_PASSWORD_WITH_SLASH: &str =
    r#"://(?:[\w.%+-]{2,})?:( (?: \d*[^\d\s/"'@$?\#] [^\s/"'@]* )? / [^\s"'@]* [^\s/"'@] )@"#;
const URL_TOKEN: &str = r"://([\w.~%+=-]{16,})(?::[^\s/@]*)?@";
const AUTHORIZATION: &str =
    r#"(?i)authorization\\?["']?\]?\s*[:=,]\s*\\?["']?(?:bearer|basic|token)\ +([\w.~+/=-]{8,})"#;
const CURL_USER: &str = r#"\bcurl\b(?:[^\n]|\\\n)*?\s(?:-[a-zA-Z]*u\ *|--(?:proxy-)?user[\ =]+)
    (?: "[^\s:"]*:([^"\n]+) | '[^\s:']*:([^'\n]+) | [^\s:"']*:([^\s"']+) )"#;
const BEARER: &str = r"\b[Bb]earer\ +([\w.~+/=-]{16,})";
const COOKIES: &str = r#"(?i) (?: \bcookie\\?["']?\ *: | --cookie ) \ *\\?["'`]?
    [\w.-]+= ( [^\s;"'`\\]+ (?: ;\ ?[^\s;"'`\\]+ )* )"#;

/// The lines of a `.netrc` or a `.pgpass` may be those of a diff.
const NETRC: &str = r#"(?: (?: \bmachine\ +\S+ | (?m:^)[+-]?default ) \s[\s+-]* login\ +\S+ | \bmachine\ +[\w-]+\.\S+ )
    \s[\s+-]* password\ + (?: "([^"\n]+) | ([^\s"'`\\]+) )"#;
const PGPASS: &str = r#"(?:^|[\s"'`+]) [\w.*-]+ : (?:\d{4,5}|\*) (?: : (?:[A-Za-z_][\w.@-]*|\*) ){2}
    : ( (?:[^\s:"'`\\]|\\[:\\])+ ) (?:(?m:$)|[\s"'`\\])"#;

/// Short options that take a password only in these programs. In one pattern, a program with no such option would
/// be followed to the end of its line again for each match of another.
const PASSWORD_OPTIONS: [&str; 4] = [
    r"\b(?:mysql|mariadb) (?:[^\n;|&`]|\\\n)*? \s-p",
    r"\b(?: mongo(?:sh|dump|restore) | (?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|oc|cf)\ +login )
        (?:[^\n;|&`]|\\\n)*? \s-p[\ =]*",
    r"\bredis-cli (?:[^\n;|&`]|\\\n)*? \s-a\ +",
    r"\bsshpass\ +(?:-v\ +)?-p\ *",
];
const ARGUMENT: &str = r#"(?: "([^"\n]+) | '([^'\n]+) | ( [^\s"'`\\-] [^\s"'`\\]* [^\s"'`\\;,] ) )"#;

/// AWS secret keys have no prefix, only their length.
const BASE64_RUN: &str = r"[A-Za-z0-9/+]{40,}";

/// Words that stand where a secret would, in schemas, examples and prose.
const STAND_INS: &[&str] = &[
    "yes",
    "enabled",
    "disabled",
    "include",
    "omit",
    "same-origin",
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

impl Rule {
    fn new(pattern: &str, secret: fn(&str, &Captures) -> Option<Range<usize>>) -> Self {
        // Byte classes keep the automata small. Every match and group ends beside an ASCII character,
        // so its range is valid in the text.
        let pattern = RegexBuilder::new(pattern).unicode(false).ignore_whitespace(true).dfa_size_limit(1 << 18).build();
        Self { pattern: pattern.expect("the pattern is valid"), secret }
    }
}

static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut rules = vec![
        Rule::new(PRIVATE_KEY, |_, captures| Some(captures.get_match().range())),
        Rule::new(PREFIXED, prefixed),
        Rule::new(URL_PASSWORD, literal),
        Rule::new(URL_PASSWORD_WITH_SLASH, literal),
        Rule::new(URL_TOKEN, |text, captures| literal(text, captures).filter(|range| is_opaque(&text[range.clone()]))),
        Rule::new(AUTHORIZATION, literal),
        Rule::new(CURL_USER, literal),
        Rule::new(BEARER, |text, captures| literal(text, captures).filter(|range| looks_random(&text[range.clone()]))),
        Rule::new(COOKIES, cookies),
        Rule::new(NETRC, netrc_password),
        Rule::new(PGPASS, literal),
        Rule::new(BASE64_RUN, aws_secret_key),
    ];
    rules.extend(PASSWORD_OPTIONS.map(|option| Rule::new(&format!("{option} {ARGUMENT}"), password_argument)));
    rules.extend(settings::rules());
    rules
});

/// `text` with each credential replaced by `[masked]`, in time linear in its length.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = uncoloured(text);
    for rule in RULES.iter() {
        let (mut masked, mut copied) = (String::new(), 0);
        for secret in rule.pattern.captures_iter(text.as_bytes()).filter_map(|found| (rule.secret)(&text, &found)) {
            // A secret may reach past its match, and into the next.
            if secret.start >= copied {
                masked.push_str(&text[copied..secret.start]);
                masked.push_str(MASK);
            }
            copied = copied.max(secret.end);
        }
        if copied > 0 {
            masked.push_str(&text[copied..]);
            text = Cow::Owned(masked);
        }
    }
    text
}

/// A terminal's codes hide a credential's shape, and are dropped before text is shown. No escape character
/// remains, so nothing can be dropped later that would join a credential's pieces.
fn uncoloured(text: &str) -> Cow<'_, str> {
    static CODES: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new(r"\x1b(?:\[[0-?]*[@-~]|\(B)").expect("the pattern is valid"));
    if text.contains('\x1b') { harmless(&CODES.replace_all(text, "")).into_owned().into() } else { text.into() }
}

/// The group that took part in the match, unless it only refers to a secret.
fn literal(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = captures.iter().skip(1).flatten().next()?.range();
    (!is_reference(&text[range.clone()])).then_some(range)
}

/// `sk-` and `hvs.` also begin names, such as those of CSS classes, which are short lower-case words.
fn prefixed(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = captures.get(1)?.range();
    let is_word = |word: &str| word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    let key = &text[range.clone()];
    let may_be_name = key.starts_with("sk-") && !key.starts_with("sk-ant-") || key.starts_with("hv");
    (!may_be_name || !key.split(['-', '_', '.']).all(is_word)).then_some(range)
}

fn cookies(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = captures.get(1)?.range();
    text[range.clone()].split([';', '=']).any(|part| looks_random(part) && !is_reference(part)).then_some(range)
}

/// A sentence may have the same words, but it goes on after them.
fn netrc_password(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = literal(text, captures)?;
    let (value, rest) = (&text[range.clone()], &text[range.end..]);
    let is_word = value.trim_end_matches(['.', ',']).bytes().all(|byte| byte.is_ascii_lowercase());
    let goes_on = rest.starts_with(' ') && !rest.starts_with(" login ") || value.ends_with(['.', ',']);
    (!(is_word && goes_on)).then_some(range)
}

/// The program may only be mentioned, before a sentence's next word, `-print` or `-p3306:3306`.
fn password_argument(text: &str, captures: &Captures) -> Option<Range<usize>> {
    let range = literal(text, captures)?;
    let value = &text[range.clone()];
    let is_word = value.len() < 6 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_ports = value.contains(':') && value.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b':' | b'.'));
    (!is_word && !is_ports && !is_stand_in(value)).then_some(range)
}

/// Hashes have one case, and paths and identifiers have few capitals.
fn aws_secret_key(_: &str, captures: &Captures) -> Option<Range<usize>> {
    let run = captures.get_match();
    let count = |test: fn(&u8) -> bool| run.as_bytes().iter().filter(|byte| test(byte)).count();
    let mixed = count(u8::is_ascii_uppercase) >= 10 && count(u8::is_ascii_lowercase) >= 6;
    (run.len() == 40 && mixed).then(|| run.range())
}

fn is_stand_in(value: &str) -> bool {
    STAND_INS.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// A variable, a template or a blank to fill in, where the secret itself is elsewhere.
fn is_reference(value: &str) -> bool {
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    let is_constant = |name: &str| name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    ["${", "$(", "{", "<", "%s", "***", "...", MASK].iter().any(|start| value.starts_with(start))
        || value.strip_prefix('$').is_some_and(|name| is_name(name) || is_constant(name))
}

fn looks_random(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let digits = count(u8::is_ascii_digit);
    let lettered = count(u8::is_ascii_alphabetic) > 0;
    let scrambled = count(u8::is_ascii_uppercase) * 4 >= value.len() && count(u8::is_ascii_lowercase) > 0;
    let random = (value.len() >= 8 && digits >= 3 && lettered) || (value.len() >= 16 && (digits > 0 || scrambled));
    random && !value.contains(' ')
}

/// Stricter than `looks_random`, for where little else speaks for a secret: no name such as `user-settings-v2` is.
fn is_opaque(value: &str) -> bool {
    let is_scrambled = |run: &&str| {
        let count = |test: fn(&u8) -> bool| run.bytes().filter(test).count();
        let numbered = (3..run.len()).contains(&count(u8::is_ascii_digit));
        let mixed = count(u8::is_ascii_uppercase) * 4 >= run.len() && count(u8::is_ascii_lowercase) > 0;
        run.len() >= 32 || run.len() >= 8 && (numbered || mixed)
    };
    let runs = value.split(|c: char| !c.is_ascii_alphanumeric());
    !value.contains(' ') && runs.filter(is_scrambled).map(str::len).sum::<usize>() >= 16
}

#[cfg(test)]
mod tests;
