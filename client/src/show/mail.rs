use jiff::Timestamp;

use super::{Show, table};
use crate::frame::{self, HOW_TO_ANSWER, PREAMBLE};
use crate::text::{ago, count, harmless};
use crate::wire::{Found, Mail, Message, PART_BYTES, Recipient, Sent, Thread, ThreadList, Transit};

impl Show for Sent {
    fn show(&self, _: Timestamp) -> String {
        let mut text = match self.answers {
            Some(question) => {
                format!("Sent {}, which joins thread {} as the answer to {question}.\n", self.message, self.thread)
            }
            None => format!("Sent {} in thread {}.\n", self.message, self.thread),
        };
        text.extend(self.receipts.iter().map(|receipt| format!("{}: {}.\n", receipt.state, receipt.outlook)));
        text.extend(self.notes.iter().map(|note| format!("{note}\n")));
        harmless(&text).into_owned()
    }
}

impl Show for Mail {
    fn show(&self, now: Timestamp) -> String {
        let mut text = String::new();
        match self.messages.is_empty() {
            true if self.more > 0 => text += "Another reader is being handed this inbox's mail.\n",
            true if !self.notices.is_empty() => {}
            true => text += &format!("No unread mail for {}.\n", self.name),
            false => text += PREAMBLE,
        }
        for message in &self.messages {
            if self.part.is_none() && message.text.len() > PART_BYTES {
                text += &format!("If {0} is cut off below, read it in parts: synapse inbox {0} --part 1\n", message.id);
            }
            text += &frame::message(message, now);
            if let Some((part, parts)) = self.part {
                let next = if part < parts {
                    format!(" Next: synapse inbox {} --part {}", message.id, part + 1)
                } else {
                    String::new()
                };
                text += &format!("Part {part} of {parts}.{next}\n");
            }
        }
        if self.messages.iter().any(|message| message.intent.wants_answer()) {
            text += HOW_TO_ANSWER;
        }
        text.extend(self.notices.iter().map(|notice| frame::notice(notice)));
        if self.more > 0 {
            text += &format!("{} more: synapse inbox\n", count(self.more, "unread message"));
        }
        text + &self.broker.show(now)
    }
}

/// Messages with where each has got to.
fn history(messages: &[Message], now: Timestamp) -> String {
    messages.iter().fold(PREAMBLE.to_owned(), |text, message| {
        let state = |to: &Recipient| to.transit.map_or(to.state.word(), Transit::word);
        let to: Vec<_> = message.to.iter().map(|to| format!("{} ({})", to.name, state(to))).collect();
        text + &format!("{} to {}\n{}", frame::header(message, now), to.join(", "), frame::body(message))
    })
}

fn standing(thread: &Thread) -> String {
    match thread.open.as_slice() {
        [] => thread.state.to_string(),
        [question] => {
            format!("{}; {} owes {} an answer to {}", thread.state, question.to, question.from, question.message)
        }
        open => format!("{}; {}", thread.state, count(open.len(), "open question")),
    }
}

impl Show for ThreadList {
    fn show(&self, now: Timestamp) -> String {
        match self.threads.as_slice() {
            [] => "No threads yet. Start one with `synapse send`.\n".into(),
            [thread] if !thread.messages.is_empty() => {
                let latest = match thread.messages.len() < thread.count as usize {
                    true => format!(", the latest {} shown", thread.messages.len()),
                    false => String::new(),
                };
                let title =
                    format!("Thread {}: {}{latest}; {}\n", thread.id, count(thread.count, "message"), standing(thread));
                title + &history(&thread.messages, now)
            }
            threads => table(
                ["THREAD", "WITH", "MESSAGES", "LAST", "STATE", "BEGINS"],
                threads.iter().map(|thread| {
                    let (id, members, count) =
                        (thread.id.to_string(), thread.members.join(", "), thread.count.to_string());
                    [id, members, count, ago(thread.last_at, now), standing(thread), format!("> {}", thread.subject)]
                }),
            ),
        }
    }
}

impl Show for Found {
    fn show(&self, now: Timestamp) -> String {
        match (self.messages.is_empty(), self.more) {
            (true, _) => "No message has all of those words.\n".into(),
            (false, false) => history(&self.messages, now),
            (false, true) => {
                history(&self.messages, now) + "Older messages match too; add a word to narrow the search.\n"
            }
        }
    }
}
