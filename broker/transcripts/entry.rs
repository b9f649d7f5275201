//! One thing said or done, in the form in which another agent may see it.

use jiff::Timestamp;
pub use synapse_client::wire::{Entry, EntryKind as Kind};

use crate::secrets;

const TEXT_LIMIT: usize = 16_000;
const COMMAND_LIMIT: usize = 200;
/// Set aside for the mark that says how much was cut.
const MARK_ROOM: usize = 32;
const MARK_START: &str = "… [";
const MARK_END: &str = " chars left out] …";
/// With a prompt behind it, the text of a [`Kind::Failure`].
pub(super) const REWOUND: &str = "the conversation from this prompt on, which the person took back: ";

/// Masking comes first, because a credential that was cut no longer has its shape.
/// An edit becomes its paths and a command its text, each on one line.
pub fn entry(kind: Kind, text: &str, at: Option<Timestamp>) -> Entry {
    let text = secrets::mask(text.trim());
    let text = match kind {
        Kind::Prompt | Kind::Reply => cut(&text, TEXT_LIMIT),
        Kind::Edit => cut(&one_line(&text), TEXT_LIMIT),
        Kind::Command | Kind::Failure => cut(&one_line(&text), COMMAND_LIMIT),
    };
    Entry { kind, text, at }
}

/// The person's prompts among `entries`, oldest first, without those that were taken back.
pub fn standing_prompts<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<String> {
    let mut prompts: Vec<String> = Vec::new();
    for entry in entries {
        match (entry.kind, entry.text.strip_prefix(REWOUND)) {
            (Kind::Prompt, _) => prompts.push(entry.text.clone()),
            (Kind::Failure, Some(rewound)) => {
                let is_it = |prompt: &String| match rewound.split_once(MARK_START) {
                    Some((start, _)) => one_line(prompt).starts_with(start),
                    None => one_line(prompt) == rewound,
                };
                // One that is not among them came before them all.
                prompts.truncate(prompts.iter().rposition(is_it).unwrap_or(0));
            }
            _ => {}
        }
    }
    prompts
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters: the start, a mark that says how many are left out, and the end, where a reply
/// has its conclusion.
pub fn cut(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let kept = limit.saturating_sub(MARK_ROOM);
    let offset = |chars| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    let (from, to) = (offset(kept.div_ceil(2)), offset(length - kept / 2));
    let left_out = length - kept + left_out_before(&text[from..to]).unwrap_or_default();
    format!("{}{MARK_START}{left_out}{MARK_END}{}", &text[..from], &text[to..])
}

/// An entry is cut again to fit a reader's room. This is how much more its first mark stood for than its own length.
fn left_out_before(middle: &str) -> Option<usize> {
    let (_, number) = middle.split_once(MARK_END)?.0.rsplit_once(MARK_START)?;
    let mark = [MARK_START, number, MARK_END].concat();
    (number.parse::<u32>().ok()? as usize).checked_sub(mark.chars().count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_reply_keeps_both_ends_however_often_it_is_cut() {
        let reply = format!("First, {} so: ship it.", "é".repeat(20_000));
        let once = entry(Kind::Reply, &reply, None).text;
        assert!(once.chars().count() <= TEXT_LIMIT && once.contains("é… [4052 chars left out] …é"));
        assert_eq!(cut(&once, 62), "First, éééééééé… [19990 chars left out] …éé so: ship it.");
        assert_eq!(cut(&once, 62), cut(&reply, 62));
        assert_eq!(cut("short", 5), "short");
    }

    #[test]
    fn prompts_from_a_rewound_one_on_do_not_stand() {
        let typed = |text: &str| entry(Kind::Prompt, text, None);
        let rewound = |text: &str| entry(Kind::Failure, &format!("{REWOUND}{text}"), None);
        let long = "Drop the\ntable. ".repeat(2_000);
        let entries =
            [typed(&long), rewound(&long), typed("Plan"), typed("Go"), typed("Go on"), rewound("Go"), typed("Wait")];
        assert_eq!(standing_prompts(entries.iter()), ["Plan", "Wait"]);
    }

    #[test]
    fn a_key_that_lies_across_a_cut_is_masked() {
        let command = format!("{}\t ghp_{} {}", "x".repeat(70), "aB3".repeat(12), "y".repeat(179));
        assert!(entry(Kind::Command, &command, None).text.contains("x [masked] y"));
    }
}
