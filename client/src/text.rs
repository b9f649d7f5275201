//! Makes any text safe to show, on a terminal or to a model. What is stored is never changed.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, civil};

/// `text` with every kind of line break as `\n`, colour codes dropped, and all other controls visible.
pub fn harmless(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_hazard) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\r' if rest.starts_with('\n') => {}
            '\r' | '\x0b' | '\x0c' | '\u{85}' | '\u{2028}' | '\u{2029}' => safe.push('\n'),
            '\x1b' if let Some(after) = after_styling(rest) => rest = after,
            '\0'..='\x1f' if is_hazard(c) => safe.extend(char::from_u32(0x2400 + u32::from(c))),
            _ if is_hazard(c) => safe.extend(c.escape_unicode()),
            _ => safe.push(c),
        }
    }
    safe.into()
}

/// Controls, overrides of the writing direction, and the invisible tag letters that can hide a sentence.
fn is_hazard(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t'
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// What follows `[…m` or `[…K`, the sequences that pasted terminal output is full of.
fn after_styling(text: &str) -> Option<&str> {
    let end = text.strip_prefix('[')?.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';' || c == ':');
    end.strip_prefix(['m', 'K'])
}

/// Harmless text on one line of at most `max` characters.
pub fn line(text: &str, max: usize) -> String {
    let enough = &text[..text.ceil_char_boundary(max.saturating_mul(16))];
    let flat = harmless(enough.trim()).replace(['\n', '\t'], " ");
    if flat.chars().count() <= max && enough.len() == text.len() {
        return flat;
    }
    flat.chars().take(max.saturating_sub(1)).chain(['…']).collect()
}

/// `1 message`, `2 messages`.
pub fn count(n: impl TryInto<u64>, noun: &str) -> String {
    match n.try_into().unwrap_or_default() {
        1 => format!("1 {noun}"),
        n => format!("{n} {noun}s"),
    }
}

/// `850`, `3.4k`, `2M`.
pub fn amount(n: u64) -> String {
    let (value, unit) = match n {
        0..1_000 => return n.to_string(),
        1_000..999_950 => (n as f64 / 1e3, "k"),
        _ => (n as f64 / 1e6, "M"),
    };
    format!("{}{unit}", format!("{value:.1}").trim_end_matches(".0"))
}

/// `40s`, `12m`, `3h`, `9d`.
pub fn span(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds}s"),
        60..3_600 => format!("{}m", seconds / 60),
        3_600..172_800 => format!("{}h", seconds / 3_600),
        _ => format!("{}d", seconds / 86_400),
    }
}

pub fn seconds_since(then: Timestamp, now: Timestamp) -> u64 {
    (now.as_second() - then.as_second()).try_into().unwrap_or_default()
}

pub fn ago(then: Timestamp, now: Timestamp) -> String {
    format!("{} ago", span(seconds_since(then, now)))
}

/// `2h` before now, a timestamp with an offset, or a local date with or without a time.
pub fn moment(text: &str, now: Timestamp) -> Result<Timestamp, String> {
    let now = now.to_zoned_datetime(TimeZone::system());
    let zoned = text
        .parse::<Span>()
        .and_then(|span| now.checked_sub(span.abs()))
        .or_else(|_| text.parse::<civil::DateTime>()?.to_zoned_datetime(now.time_zone().clone()));
    text.parse()
        .or_else(|_| zoned.map(|zoned| zoned.timestamp()))
        .map_err(|_: jiff::Error| "expected a span such as 2h or 3d, or a time such as 2027-01-31T09:00".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_become_visible_and_ordinary_text_stays() {
        for (text, shown) in [
            ("a\r\nb\rc\u{2028}d", "a\nb\nc\nd"),
            ("\x1b[1;31mred\x1b[0m\x1b[K", "red"),
            ("\x1b]0;title\x07\x1b[2J", "␛]0;title␇␛[2J"),
            ("a\u{202e}b\u{9b}\x7f", "a\\u{202e}b\\u{9b}\\u{7f}"),
            ("日本語\tمرحبا 👩‍💻", "日本語\tمرحبا 👩‍💻"),
        ] {
            assert_eq!(harmless(text), shown);
        }
    }

    #[test]
    fn a_line_is_cut_between_characters() {
        assert_eq!(line("añb\ncd", 5), "añb …");
        assert_eq!(line(" añb\n", 5), "añb");
        assert_eq!(line(&"語".repeat(100), 3), "語語…");
    }

    #[test]
    fn amounts_are_rounded() {
        assert_eq!([850, 3_440, 999_999, 2_000_000].map(amount), ["850", "3.4k", "1M", "2M"]);
    }
}
