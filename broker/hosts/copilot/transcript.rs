//! Copilot CLI's event log. Subagents write to their parent's, so they cost but say nothing.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;
use synapse_hooks::Text;
use synapse_hooks::copilot::TOOLS;

use crate::transcripts::{Format, Kind, Origin, Record, Retraction, Turn, Usage, contains};

/// An event's type comes first, within this many bytes.
const HEAD: usize = 64;
const TOLD: &[&str] =
    &["\"user.message\"", "\"assistant.message\"", "\"tool.execution_start\"", "\"abort\"", "\"session.error\""];

pub struct Transcript;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<Data> {
    r#type: String,
    id: Option<String>,
    timestamp: Option<Timestamp>,
    agent_id: Option<String>,
    data: Data,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Said<'a> {
    content: Option<Text>,
    source: Option<String>,
    tool_name: Option<String>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    tool_call_id: String,
    success: bool,
}

#[derive(Deserialize)]
struct Spent {
    usage: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
}

impl Format for Transcript {
    fn record(&self, line: &[u8]) -> Option<Record> {
        let event: Event<Said> = parse(line, TOLD).filter(|event| event.agent_id.is_none())?;
        let (at, data) = (event.timestamp, event.data);
        let said = match event.r#type.as_str() {
            "user.message" => {
                let by_machine = data.source.is_some_and(|source| source != "user");
                let origin = if by_machine { Origin::Machine } else { Origin::Person };
                return Some(Record::prompt(at, Some(origin), data.content?.0));
            }
            "assistant.message" => data.content.map(|Text(text)| (Kind::Reply, text)),
            "tool.execution_start" => TOOLS.deed(&data.tool_name?, data.arguments?.get()),
            _ => return Some(Record::silent(at, Turn::Ended)),
        };
        Some(Record { at, turn: Turn::Working, said: Vec::from_iter(said) })
    }

    fn failed_call(&self, line: &[u8]) -> Option<(String, Option<Timestamp>)> {
        let line = Some(line).filter(|line| contains(line, r#""success":false"#))?;
        let event: Event<Outcome> = parse(line, &["\"tool.execution_complete\""])?;
        (!event.data.success && event.agent_id.is_none()).then_some((event.data.tool_call_id, event.timestamp))
    }

    fn retraction(&self) -> Retraction {
        Retraction::Erased
    }

    fn usage(&self, line: &[u8]) -> Option<Usage> {
        let event: Event<Spent> = parse(line, &["\"session.usage_record\""])?;
        let Tokens { input_tokens, output_tokens, cache_read_tokens } = event.data.usage;
        // The input count includes what was read from the cache and what was written to it.
        let fresh = input_tokens.saturating_sub(cache_read_tokens).saturating_add(output_tokens);
        Some(Usage { at: event.timestamp, response: event.id, fresh, cache_reads: cache_read_tokens })
    }
}

fn parse<'a, Data: Deserialize<'a>>(line: &'a [u8], types: &[&str]) -> Option<Event<Data>> {
    let head = &line[..line.len().min(HEAD)];
    types.iter().any(|name| contains(head, name)).then(|| serde_json::from_slice(line).ok())?
}
