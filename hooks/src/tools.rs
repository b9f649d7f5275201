//! What a host's own tools do, from a table of their names.

use std::collections::HashMap;

use serde_json::value::RawValue;
use synapse_client::edits::in_envelope;
use synapse_client::wire::{Action, EntryKind};

use crate::payload::Text;

/// Each tool's name, with the argument that holds its command, path or patch.
type Table = &'static [(&'static str, &'static str)];

pub struct Tools {
    pub(crate) commands: Table,
    pub(crate) edits: Table,
    pub(crate) patches: Table,
    pub(crate) reads: Table,
    /// The argument that makes a command run in another folder than the session's.
    pub(crate) folder: Option<&'static str>,
}

impl Tools {
    /// `arguments` is JSON text.
    pub fn action(&self, name: &str, arguments: &str) -> Action {
        if let Some(action) = mcp(name, arguments) {
            return action;
        }
        let value =
            |table: Table| table.iter().filter(|(tool, _)| *tool == name).find_map(|(_, key)| argument(arguments, key));
        value(self.commands)
            .map(|command| Action::Command { command })
            .or_else(|| value(self.edits).map(|path| Action::Edit { paths: vec![path.into()] }))
            .or_else(|| value(self.patches).map(|patch| Action::Edit { paths: in_envelope(&patch) }))
            .or_else(|| value(self.reads).map(|path| Action::Read { path: path.into() }))
            .unwrap_or_else(|| Action::Other { tool: name.into() })
    }

    /// What the call adds to the conversation, if anything.
    pub fn deed(&self, name: &str, arguments: &str) -> Option<(EntryKind, String)> {
        match self.action(name, arguments) {
            Action::Command { command } => Some((EntryKind::Command, command)),
            Action::Edit { paths } => {
                Some((EntryKind::Edit, paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ")))
            }
            _ => None,
        }
    }

    pub(crate) fn folder(&self, arguments: &str) -> Option<String> {
        argument(arguments, self.folder?)
    }
}

/// The call of a tool named `mcp__SERVER__TOOL`.
pub(crate) fn mcp(name: &str, arguments: &str) -> Option<Action> {
    let (server, tool) = name.strip_prefix("mcp__")?.split_once("__")?;
    Some(Action::Mcp { server: server.into(), tool: tool.into(), arguments: arguments.into() })
}

/// Only this argument is decoded, so that an odd one beside it can't hide a command from the gates.
/// A tool that takes free text has a bare string in place of its arguments.
fn argument(arguments: &str, key: &str) -> Option<String> {
    let text = match serde_json::from_str::<HashMap<String, &RawValue>>(arguments) {
        Ok(all) => all.get(key)?.get(),
        Err(_) => arguments,
    };
    serde_json::from_str(text).ok().map(|Text(text)| text)
}

#[cfg(test)]
mod tests {
    use std::path::PathBuf;

    use serde_json::json;

    use super::*;
    use crate::{amp, copilot, cursor, gemini, opencode};

    #[test]
    fn each_hosts_tools_become_actions() {
        let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: b\n*** End Patch";
        let command = || Action::Command { command: "ls".into() };
        let edit = |paths: &[&str]| Action::Edit { paths: paths.iter().map(PathBuf::from).collect() };
        let read = || Action::Read { path: "a".into() };
        for (tools, name, arguments, expected) in [
            (&gemini::TOOLS, "run_shell_command", json!({"command": "ls", "dir_path": 5}), command()),
            (&gemini::TOOLS, "replace", json!({"file_path": "a"}), edit(&["a"])),
            (&gemini::TOOLS, "read_file", json!({"file_path": "a"}), read()),
            (&gemini::TOOLS, "glob", json!({"pattern": "a"}), Action::Other { tool: "glob".into() }),
            (&opencode::TOOLS, "edit", json!({"filePath": "a"}), edit(&["a"])),
            (&opencode::TOOLS, "apply_patch", json!({"patchText": patch}), edit(&["a", "b"])),
            (&opencode::TOOLS, "read", json!({"filePath": "a"}), read()),
            (&copilot::TOOLS, "write_bash", json!({"input": "ls"}), command()),
            (&copilot::TOOLS, "apply_patch", json!(patch), edit(&["a", "b"])),
            (&copilot::TOOLS, "view", json!({"path": "a"}), read()),
            (&cursor::TOOLS, "Write", json!({"file_path": "a"}), edit(&["a"])),
            (&cursor::TOOLS, "StrReplace", json!({"path": "a"}), edit(&["a"])),
            (&amp::TOOLS, "Bash", json!({"cmd": "ls"}), command()),
        ] {
            assert_eq!(tools.action(name, &arguments.to_string()), expected, "{name}");
        }
    }
}
