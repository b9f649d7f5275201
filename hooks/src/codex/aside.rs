//! The threads of `/review` and `/side`. They work beside a conversation as a subagent does, but only their
//! rollouts say so.

use std::fs::File;
use std::io::Read;

/// The fields that tell come before the system prompt, which makes up the rest of the first line.
const HEAD: u64 = 4 << 10;

pub struct Aside {
    pub id: String,
    /// The conversation, if hooks don't name it.
    pub of: Option<String>,
}

pub fn of(rollout: &str) -> Option<Aside> {
    let mut head = Vec::new();
    File::open(rollout).ok()?.take(HEAD).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    let meta = head.lines().next()?;
    let field = |name: &str| Some(meta.split_once(&format!(r#""{name}":""#))?.1.split('"').next()?.to_owned());
    let is_side_chat = meta.contains(r#""thread_source":"tui_side_chat""#);
    let of = if is_side_chat { field("forked_from_id") } else { None };
    (is_side_chat || meta.contains(r#""source":{"subagent""#)).then(|| Some(Aside { id: field("id")?, of }))?
}
