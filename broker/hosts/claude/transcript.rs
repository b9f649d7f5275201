//! Claude Code's transcripts. Only `user`, `assistant`, `system` and `attachment` records are read:
//! the others are bookkeeping, and some repeat the conversation.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::transcripts::{Exchange, Format, Kind, Origin, Record, Retraction, Turn, Usage, contains};

/// How text begins that Claude Code writes in the user's role.
const BOILERPLATE: [&str; 7] = [
    "<system-reminder>",
    "<local-command-",
    "<bash-",
    "<ide_",
    "<task-notification>",
    "<user-prompt-submit-hook>",
    STOP_FEEDBACK,
];
const STOP_FEEDBACK: &str = "Stop hook feedback:";
const INTERRUPTED: &str = "[Request interrupted";
/// The model named on messages that Claude Code makes up itself.
const SYNTHETIC: &str = "<synthetic>";
/// An attachment begins within this many bytes, after the id of the record before it.
const HEAD: usize = 112;

pub struct Transcript;

impl Format for Transcript {
    fn record(&self, line: &[u8]) -> Option<Record> {
        let wanted = ["\"assistant\"", "\"user\"", "\"queued_command\"", "\"turn_duration\""];
        if is_bookkeeping(line)
            || contains(line, "\"tool_result\"")
            || !wanted.iter().any(|needle| contains(line, needle))
        {
            return None;
        }
        let line: Line = serde_json::from_slice(line).ok()?;
        if line.is_sidechain == Some(true) || line.is_compact_summary == Some(true) {
            return None;
        }
        match line.r#type {
            "user" => line.user(),
            "assistant" => line.assistant(),
            "attachment" => line.queued_prompt(),
            "system" if line.subtype == Some("turn_duration") => Some(Record::silent(line.timestamp, Turn::Ended)),
            _ => None,
        }
    }

    fn failed_call(&self, line: &[u8]) -> Option<(String, Option<Timestamp>)> {
        // A command that ran and exited with an error is reported the same way.
        if is_bookkeeping(line) || !contains(line, r#""is_error":true"#) || contains(line, r#""content":"Exit code "#) {
            return None;
        }
        let line = serde_json::from_slice::<Line>(line).ok().filter(|line| line.is_sidechain != Some(true))?;
        let call = blocks(line.message?.content?)?.into_iter().find_map(|block| block.tool_use_id)?;
        Some((call.into(), line.timestamp))
    }

    fn parent_of_prompt(&self, line: &[u8]) -> Option<String> {
        if is_bookkeeping(line) || !contains(line, "\"parentUuid\"") {
            return None;
        }
        // A prompt typed mid-turn is an attachment, and may share its parent with the results of parallel calls.
        let line = serde_json::from_slice::<Line>(line).ok().filter(|line| line.r#type == "user")?;
        Some(line.parent_uuid.unwrap_or_default().into())
    }

    fn has_id(&self, line: &[u8], id: &str) -> bool {
        contains(line, &format!(r#""uuid":"{id}""#))
    }

    /// A conversation's first prompt, once dropped, is still the ancestor of the next.
    fn exchange(&self, line: &[u8]) -> Option<Exchange> {
        if line.starts_with(br#"{"type":"api-request","#) {
            return contains(line, r#""querySource":"repl_main_thread"#).then_some(Exchange::Request);
        }
        (!is_bookkeeping(line) && contains(line, r#""type":"assistant""#)).then_some(Exchange::Answer)
    }

    fn retraction(&self) -> Retraction {
        Retraction::Unanswered
    }

    fn usage(&self, line: &[u8]) -> Option<Usage> {
        if is_bookkeeping(line) || !contains(line, "\"usage\"") {
            return None;
        }
        let line: Line = serde_json::from_slice(line).ok()?;
        let message = line.message.filter(|_| line.r#type == "assistant")?;
        let tokens = message.usage?;
        let fresh = [tokens.input_tokens, tokens.output_tokens, tokens.cache_creation_input_tokens];
        Some(Usage {
            at: line.timestamp,
            response: message.id.map(str::to_owned),
            fresh: fresh.into_iter().flatten().fold(0, u64::saturating_add),
            cache_reads: tokens.cache_read_input_tokens.unwrap_or(0),
        })
    }
}

/// Bookkeeping makes up most of a file's bytes, and shows itself in a line's first few: its type
/// comes first, or that of its attachment does.
fn is_bookkeeping(line: &[u8]) -> bool {
    let is_none_of = |rest: &[u8], types: &[&str]| !types.iter().any(|name| rest.starts_with(name.as_bytes()));
    if let Some(rest) = line.strip_prefix(br#"{"type":""#) {
        return is_none_of(rest, &["user", "assistant", "system", "attachment"]);
    }
    let key = br#""attachment":{"type":""#;
    let found = memchr::memmem::find(&line[..line.len().min(HEAD)], key);
    found.is_some_and(|start| is_none_of(&line[start + key.len()..], &["queued_command"]))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    r#type: &'a str,
    subtype: Option<&'a str>,
    timestamp: Option<Timestamp>,
    parent_uuid: Option<&'a str>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    is_api_error_message: Option<bool>,
    prompt_source: Option<&'a str>,
    origin: Option<Source<'a>>,
    message: Option<Message<'a>>,
    attachment: Option<Attachment<'a>>,
}

#[derive(Deserialize)]
struct Source<'a> {
    kind: &'a str,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    model: Option<&'a str>,
    content: Option<&'a RawValue>,
    stop_reason: Option<&'a str>,
    usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
}

#[derive(Deserialize)]
struct Attachment<'a> {
    r#type: &'a str,
    prompt: Option<&'a RawValue>,
    origin: Option<Source<'a>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    r#type: &'a str,
    text: Option<String>,
    name: Option<&'a str>,
    input: Option<&'a RawValue>,
    tool_use_id: Option<&'a str>,
}

#[derive(Deserialize)]
struct ToolInput {
    #[serde(alias = "notebook_path")]
    file_path: Option<String>,
    command: Option<String>,
}

impl Line<'_> {
    fn user(self) -> Option<Record> {
        let at = self.timestamp;
        let origin = match (self.origin.map(|origin| origin.kind), self.prompt_source) {
            (None, None) => None,
            (_, Some("system")) => Some(Origin::Machine),
            (Some("human"), _) | (None, Some("typed" | "sdk")) => Some(Origin::Person),
            _ => Some(Origin::Machine),
        };
        if origin == Some(Origin::Machine) {
            return Some(Record::silent(at, Turn::Prompted(origin)));
        }
        let texts = texts(self.message?.content?)?;
        if origin.is_none() {
            match texts.first()? {
                text if text.starts_with(INTERRUPTED) => return Some(Record::silent(at, Turn::Ended)),
                text if text.starts_with(STOP_FEEDBACK) => return Some(Record::silent(at, Turn::Working)),
                _ => {}
            }
        }
        if self.is_meta == Some(true) {
            return None;
        }
        let text = typed(texts);
        let text = match slash_command(&text) {
            // Without an origin it ran locally, and began no turn.
            Some(command) => origin.and(Some(command))?,
            // Older versions name no origin for typed text, so there only the text can tell.
            None if origin.is_none() && text.is_empty() => return None,
            None => text,
        };
        Some(Record::prompt(at, Some(Origin::Person), text))
    }

    fn queued_prompt(self) -> Option<Record> {
        let attachment = self.attachment.filter(|attachment| attachment.r#type == "queued_command")?;
        if attachment.origin.is_none_or(|origin| origin.kind != "human") {
            return Some(Record::silent(self.timestamp, Turn::Prompted(Some(Origin::Machine))));
        }
        Some(Record::prompt(self.timestamp, Some(Origin::Person), typed(texts(attachment.prompt?)?)))
    }

    fn assistant(self) -> Option<Record> {
        if self.is_api_error_message == Some(true) {
            return Some(Record::silent(self.timestamp, Turn::Ended));
        }
        let message = self.message.filter(|message| message.model != Some(SYNTHETIC))?;
        let turn = if message.stop_reason == Some("end_turn") { Turn::Ended } else { Turn::Working };
        let said = blocks(message.content?)?.into_iter().filter_map(Block::said).collect();
        Some(Record { at: self.timestamp, turn, said })
    }
}

impl Block<'_> {
    fn said(self) -> Option<(Kind, String)> {
        let input = || serde_json::from_str::<ToolInput>(self.input?.get()).ok();
        match (self.r#type, self.name) {
            ("text", _) => Some((Kind::Reply, self.text?)),
            ("tool_use", Some("Edit" | "MultiEdit" | "Write" | "NotebookEdit")) => {
                Some((Kind::Edit, input()?.file_path?))
            }
            ("tool_use", Some("Bash" | "PowerShell")) => Some((Kind::Command, input()?.command?)),
            _ => None,
        }
    }
}

/// Content is a list of blocks, or a string that stands for one text block.
fn blocks(content: &RawValue) -> Option<Vec<Block<'_>>> {
    if content.get().starts_with('"') {
        let text = serde_json::from_str(content.get()).ok()?;
        return Some(vec![Block { r#type: "text", text, name: None, input: None, tool_use_id: None }]);
    }
    serde_json::from_str(content.get()).ok()
}

fn texts(content: &RawValue) -> Option<Vec<String>> {
    Some(blocks(content)?.into_iter().filter_map(|block| block.text).collect())
}

fn typed(mut texts: Vec<String>) -> String {
    texts.retain(|text| !BOILERPLATE.iter().any(|start| text.starts_with(start)));
    texts.join("\n")
}

/// A slash command as it was typed, from the tags that it is recorded in.
fn slash_command(text: &str) -> Option<String> {
    if !text.starts_with("<command-") {
        return None;
    }
    let tag = |name: &str| Some(text.split_once(&format!("<{name}>"))?.1.split_once(&format!("</{name}>"))?.0);
    Some(format!("{} {}", tag("command-name").unwrap_or(""), tag("command-args").unwrap_or("")))
}

#[cfg(test)]
#[path = "transcript_tests.rs"]
mod tests;
