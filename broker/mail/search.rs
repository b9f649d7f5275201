//! Full-text search. The index is filled behind the messages, so that a send never pays for it.

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{Found, Id, Search};

use crate::agents::{AgentId, Asker, OPERATOR};
use crate::refusal::refuse;
use crate::state::State;

const INDEXED_AT_ONCE: usize = 1_000;
const SHOWN: usize = 20;
const MAX_WORDS: usize = 32;
const EXCERPT_CHARS: usize = 240;
const CHARS_BEFORE_MATCH: usize = 60;

/// Finds only what has been indexed, so the caller lets [`index`] catch up first.
pub fn search(s: &mut State, asker: &Asker, call: Search) -> Result<Found> {
    let reader = asker.as_reader()?;
    let words: Vec<&str> = call.words.split_whitespace().filter(|word| word.contains(char::is_alphanumeric)).collect();
    if words.is_empty() || words.len() > MAX_WORDS {
        refuse!("give 1 to {MAX_WORDS} words to search for");
    }
    // Each word is a quoted phrase, so none is read as the query language.
    let phrase = |word: &&str| format!("words:\"{}\"", segmented(word).replace('"', "\"\"").replace('\0', " "));
    let mut terms: Vec<String> = words.iter().map(phrase).collect();
    terms.extend((reader != OPERATOR).then(|| format!("parties:{}", party(reader))));

    let matches = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?";
    let ids: Vec<i64> = s.column(matches, (terms.join(" AND "), SHOWN as i64 + 1))?;
    let mut messages =
        ids.iter().take(SHOWN).map(|id| super::message(s, Id(*id), reader)).collect::<Result<Vec<_>>>()?;
    for message in &mut messages {
        message.text = excerpt(&message.text, words[0]);
    }
    super::arm_if_unread(s, reader, &messages)?;
    Ok(Found { messages, more: ids.len() > SHOWN })
}

/// Indexes the next messages, and says whether there may be more.
pub fn index(s: &State) -> Result<bool> {
    let new = "SELECT id FROM messages WHERE id > (SELECT value FROM meta WHERE key = 'indexed') ORDER BY id LIMIT ?";
    let ids: Vec<i64> = s.column(new, [INDEXED_AT_ONCE as i64])?;
    let Some(last) = ids.last() else { return Ok(false) };
    reindex(s, &ids)?;
    s.execute("UPDATE meta SET value = ? WHERE key = 'indexed'", [last]).map(|_| ids.len() == INDEXED_AT_ONCE)
}

/// The indexed messages that `agent` sent or received.
pub fn indexed_with(s: &State, agent: AgentId) -> Result<Vec<i64>> {
    s.column("SELECT rowid FROM search WHERE search MATCH ?", [format!("parties:{}", party(agent))])
}

pub fn reindex(s: &State, messages: &[i64]) -> Result<()> {
    // All the reading comes first: the index flushes to disk whenever another statement opens a savepoint.
    for chunk in messages.chunks(200) {
        let read = |id: &i64| {
            let (sender, text, refs): (AgentId, String, Option<String>) =
                s.one("SELECT sender, text, (SELECT group_concat(value ->> 'path', ' ') FROM json_each(refs)) FROM messages WHERE id = ?", [id])?;
            let recipients = s.column::<AgentId>("SELECT recipient FROM deliveries WHERE message = ?", [id])?;
            let parties: Vec<String> = recipients.into_iter().chain([sender]).map(party).collect();
            Ok((*id, segmented(&format!("{} {}", text::harmless(&text), refs.unwrap_or_default())), parties.join(" ")))
        };
        let rows = serde_json::to_string(&chunk.iter().map(read).collect::<Result<Vec<_>>>()?)?;
        s.execute("INSERT OR REPLACE INTO search (rowid, words, parties) SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(?)", [rows])?;
    }
    Ok(())
}

fn party(agent: AgentId) -> String {
    format!("a{}", agent.0)
}

/// Chinese, Japanese, Korean and Thai don't put spaces around every word, so there each character is one.
fn segmented(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{e00}'..='\u{eff}'
            | '\u{3040}'..='\u{9fff}'
            | '\u{ac00}'..='\u{d7af}'
            | '\u{f900}'..='\u{faff}'
            | '\u{20000}'..='\u{3ffff}' => {
                spaced.extend([' ', c, ' ']);
            }
            _ => spaced.push(c),
        }
    }
    spaced
}

fn excerpt(text: &str, word: &str) -> String {
    if text.chars().count() <= EXCERPT_CHARS {
        return text.into();
    }
    let found = text.to_ascii_lowercase().find(&word.to_ascii_lowercase()).unwrap_or(0);
    let start = text[..found].char_indices().rev().nth(CHARS_BEFORE_MATCH).map_or(0, |(at, _)| at);
    format!("{}{}", if start > 0 { "…" } else { "" }, text::line(&text[start..], EXCERPT_CHARS))
}
