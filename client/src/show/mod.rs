//! Replies as text, the same for a person at a terminal and a model calling a tool.

mod agents;
mod mail;
mod team;
mod wakes;
mod work;

use jiff::Timestamp;
use unicode_width::UnicodeWidthStr;

use crate::frame;
use crate::text::{harmless, span};
use crate::wire::{Conversation, Done, Health};

pub trait Show {
    /// Whole lines.
    fn show(&self, now: Timestamp) -> String;
}

impl Show for Done {
    fn show(&self, _: Timestamp) -> String {
        format!("{}\n", harmless(&self.done))
    }
}

impl Show for Health {
    fn show(&self, _: Timestamp) -> String {
        let verdict = if self.problems.is_empty() { "healthy" } else { "running with problems" };
        let line = format!("broker: {verdict} ({}, up {})\n", self.version, span(self.uptime_seconds));
        self.problems.iter().fold(line, |text, problem| text + &format!("  problem: {}\n", harmless(problem)))
    }
}

impl Show for Conversation {
    fn show(&self, _: Timestamp) -> String {
        let mut text = String::new();
        if !self.entries.is_empty() {
            text = format!("{}[conversation of {}]\n", frame::PREAMBLE, self.agent);
            text.extend(self.entries.iter().map(frame::entry));
        }
        text.extend(
            self.changes
                .iter()
                .map(|changes| format!("{}[changes of {}]\n{}", frame::PREAMBLE, self.agent, frame::quote(changes))),
        );
        text.extend(self.note.as_deref().map(frame::notice));
        text.extend(
            self.earlier.iter().map(|place| format!("Earlier: synapse read {} --before {place}\n", self.agent)),
        );
        text
    }
}

/// Aligned columns under `titles`, without those that are empty in every row.
fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| frame::inline(&cell, 300))).collect();
    let columns: Vec<(usize, usize)> = (0..N)
        .map(|column| (column, rows.iter().map(|row| row[column].width()).max().unwrap_or_default()))
        .filter(|&(_, width)| width > 0)
        .map(|(column, width)| (column, width.max(titles[column].width())))
        .collect();
    let mut text = String::new();
    for row in std::iter::once(&titles.map(str::to_owned)).chain(&rows) {
        for &(column, width) in &columns {
            text.push_str(&row[column]);
            text.extend(std::iter::repeat_n(' ', width + 2 - row[column].width()));
        }
        text.truncate(text.trim_end().len());
        text.push('\n');
    }
    text
}
