//! A message's content as several hosts record it: blocks of text and of tool calls.

use serde::Deserialize;
use serde_json::value::RawValue;
use synapse_client::wire::EntryKind;

use crate::payload::Text;
use crate::tools::Tools;

#[derive(Deserialize)]
pub struct Block<'a> {
    r#type: String,
    text: Option<Text>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
}

impl Block<'_> {
    /// What the block adds to the conversation, in a message with this role.
    pub fn said(self, role: &str, tools: &Tools) -> Option<(EntryKind, String)> {
        match (role, self.r#type.as_str()) {
            ("user", "text") => Some((EntryKind::Prompt, self.text?.0)),
            ("assistant", "text") => Some((EntryKind::Reply, self.text?.0)),
            ("assistant", "tool_use") => tools.deed(&self.name?, self.input?.get()),
            _ => None,
        }
    }
}
