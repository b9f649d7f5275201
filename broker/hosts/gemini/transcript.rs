//! Gemini CLI's chat log, a list of operations. A message is written again, under the same id, as
//! its tool calls proceed, and later lines can rewrite, remove or rewind past it.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use synapse_hooks::Text;
use synapse_hooks::gemini::{STEERING, TOOLS};

use crate::transcripts::{Format, Kind, Origin, Record, Replay, Retraction, Turn, Usage, contains};

/// How the parts begin that the host adds to a prompt, or sends in place of one.
const INJECTED: &[&str] = &["<session_context>", "<hook_context>", "<state_snapshot>", "System: "];
/// The files that a prompt mentions with `@` follow this part.
const ATTACHMENTS: &str = "--- Content from referenced files ---";

pub struct Transcript;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    id: Option<String>,
    timestamp: Option<Timestamp>,
    r#type: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(default)]
    tool_calls: Vec<Call<'a>>,
    tokens: Option<Tokens>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<String>,
    #[serde(rename = "$patch")]
    patch: Option<Revision<'a>>,
    #[serde(rename = "$set")]
    set: Option<Revision<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Revision<'a> {
    #[serde(borrow)]
    updates: Vec<Line<'a>>,
    remove_ids: Vec<String>,
    messages: Option<Vec<Line<'a>>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    name: Option<String>,
    status: Option<String>,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input: u64,
    output: u64,
    cached: u64,
    thoughts: u64,
    tool: u64,
}

#[derive(Deserialize)]
struct Part {
    text: Option<Text>,
    #[serde(default)]
    thought: bool,
}

impl Format for Transcript {
    fn record(&self, line: &[u8]) -> Option<Record> {
        parse(line)?.record(None)
    }

    fn retraction(&self) -> Retraction {
        Retraction::Erased
    }

    fn usage(&self, line: &[u8]) -> Option<Usage> {
        let line = parse(Some(line).filter(|line| contains(line, "\"tokens\""))?)?;
        let Tokens { input, output, cached, thoughts, tool } = line.tokens?;
        // The input count includes what was read from the cache.
        let fresh = [output, thoughts, tool].into_iter().fold(input.saturating_sub(cached), u64::saturating_add);
        Some(Usage { at: line.timestamp, response: line.id, fresh, cache_reads: cached })
    }

    fn replay(&self) -> Option<Box<dyn Replay>> {
        Some(Box::new(Later::default()))
    }
}

/// What the lines after the current one have done to those before it.
#[derive(Default)]
struct Later {
    /// Messages that were removed, or of which a newer copy has been read.
    settled: HashSet<String>,
    rewritten: HashMap<String, Vec<String>>,
    /// Everything is dropped until each of these messages has been passed.
    rewinds: HashSet<String>,
    replaced: bool,
}

impl Replay for Later {
    fn record(&mut self, line: &[u8]) -> Option<Record> {
        let mut line = parse((!self.replaced).then_some(line)?)?;
        self.rewinds.extend(line.rewind_to.take());
        if let Some(patch) = line.patch.take() {
            self.settled.extend(patch.remove_ids);
            for (id, content) in patch.updates.into_iter().filter_map(|update| update.id.zip(update.content)) {
                self.rewritten.entry(id).or_insert_with(|| texts(content));
            }
        }
        let Some(messages) = line.set.take().and_then(|set| set.messages) else { return self.message(line) };
        self.replaced = true;
        let records = messages.into_iter().rev().filter_map(|message| self.message(message));
        records.reduce(|later, earlier| Record { said: [earlier.said, later.said].concat(), ..later })
    }
}

impl Later {
    fn message(&mut self, line: Line) -> Option<Record> {
        let id = line.id.clone()?;
        let rewound = !self.rewinds.is_empty();
        self.rewinds.remove(&id);
        let rewritten = self.rewritten.remove(&id);
        if self.settled.insert(id) && !rewound { line.record(rewritten) } else { None }
    }
}

impl Line<'_> {
    fn record(self, rewritten: Option<Vec<String>>) -> Option<Record> {
        let (at, parts) = (self.timestamp, rewritten.or(self.content.map(texts)).unwrap_or_default());
        match self.r#type?.as_str() {
            "user" => {
                let own = parts.iter().take_while(|part| part.trim() != ATTACHMENTS);
                let own = own.filter(|part| !INJECTED.iter().any(|start| part.trim_start().starts_with(start)));
                let text: String = own.map(String::as_str).collect();
                let origin = if text.starts_with(STEERING) { Origin::Machine } else { Origin::Person };
                (!text.trim().is_empty()).then(|| Record::prompt(at, Some(origin), text))
            }
            "gemini" => {
                let reply = Some(parts.concat()).filter(|text| !text.trim().is_empty()).map(|text| (Kind::Reply, text));
                let done = self.tool_calls.into_iter().filter(|call| call.status.as_deref() == Some("success"));
                let deeds = done.filter_map(|call| TOOLS.deed(&call.name?, call.args?.get()));
                Some(Record { at, turn: Turn::Working, said: reply.into_iter().chain(deeds).collect() })
            }
            // No hook reports a turn that failed or that the person stopped.
            "error" => Some(Record::silent(at, Turn::Ended)),
            "info" if parts.concat().starts_with("Request cancelled") => Some(Record::silent(at, Turn::Ended)),
            _ => None,
        }
    }
}

fn parse(line: &[u8]) -> Option<Line<'_>> {
    serde_json::from_slice(line).ok()
}

/// Content is a string or a list of parts.
fn texts(content: &RawValue) -> Vec<String> {
    match serde_json::from_str::<Vec<Part>>(content.get()) {
        Ok(parts) => parts.into_iter().filter(|part| !part.thought).filter_map(|part| Some(part.text?.0)).collect(),
        Err(_) => serde_json::from_str(content.get()).into_iter().map(|Text(text)| text).collect(),
    }
}
