//! Cursor Agent's transcripts, which hold neither times nor usage.

use serde::Deserialize;
use synapse_hooks::Block;
use synapse_hooks::cursor::TOOLS;

use crate::transcripts::{Format, Kind, Origin, Record, Turn, Usage};

pub struct Transcript;

#[derive(Deserialize)]
struct Line<'a> {
    role: String,
    #[serde(borrow)]
    message: Message<'a>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Vec<Block<'a>>,
}

impl Format for Transcript {
    fn record(&self, line: &[u8]) -> Option<Record> {
        let Line { role, message } = serde_json::from_slice(line).ok()?;
        let said: Vec<_> = message.content.into_iter().filter_map(|block| block.said(&role, &TOOLS)).collect();
        match said.iter().find_map(|(kind, text)| query(text).filter(|_| *kind == Kind::Prompt)) {
            Some(typed) => Some(Record::prompt(None, Some(Origin::Person), typed.into())),
            None => (role == "assistant").then_some(Record { at: None, turn: Turn::Working, said }),
        }
    }

    fn usage(&self, _line: &[u8]) -> Option<Usage> {
        None
    }
}

/// What the person typed, out of all that the host sends with it.
fn query(text: &str) -> Option<&str> {
    Some(text.split_once("<user_query>")?.1.rsplit_once("</user_query>")?.0)
}
