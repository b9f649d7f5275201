//! After a rewind or a fork, a rollout holds only new records and names the one that it continues.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::Line;
use crate::transcripts::{Base, contains, first_line};

#[derive(Deserialize)]
struct Meta {
    history_base: Position,
}

#[derive(Deserialize)]
struct Position {
    /// The id that ends a rollout's name, which after a rewind is not its thread's.
    thread_id: String,
    end_byte_offset: u64,
}

pub fn of(rollout: &Path) -> Option<Base> {
    let line = first_line(rollout).filter(|line| contains(line, "\"history_base\""))?;
    let position = serde_json::from_slice::<Line<Meta>>(&line).ok()?.payload.history_base;
    Some(Base { path: find(rollout.parent()?, &position.thread_id)?, len: position.end_byte_offset })
}

/// Rollouts are filed under `sessions/YYYY/MM/DD` by local date, and an id begins with the time it was made.
/// So a few folders are listed, however many there are.
fn find(beside: &Path, id: &str) -> Option<PathBuf> {
    let made = Timestamp::from_millisecond(i64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?).ok()?;
    let home = if beside.ends_with("archived_sessions") { beside.parent()? } else { beside.ancestors().nth(4)? };
    let days = [0, -24, 24].into_iter().filter_map(|hours| made.checked_add(SignedDuration::from_hours(hours)).ok());
    let folders = days.map(|day| day.strftime("sessions/%Y/%m/%d").to_string()).chain(["archived_sessions".into()]);
    let ending = format!("{id}.jsonl");
    // A day without sessions has no folder.
    let mut files = folders.flat_map(|folder| home.join(folder).read_dir().into_iter().flatten().flatten());
    files.find(|file| file.file_name().as_encoded_bytes().ends_with(ending.as_bytes())).map(|file| file.path())
}
