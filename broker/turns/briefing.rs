//! What one hook hands its model: mail first, then notices, then linked context, within the host's cap.

use anyhow::Result;
use synapse_client::frame::{self, HOW_TO_ANSWER, PREAMBLE};
use synapse_client::text::{self, amount, count};
use synapse_client::wire::{Answer, Lease, Message, PART_BYTES};

use super::Turn;
use crate::agents::{AgentId, Session};
use crate::hosts::Cap;
use crate::mail::lease::{self, Parcel};
use crate::state::{State, timestamp};
use crate::{links, mail, wakes};

/// Kept free for the lines that say what didn't fit.
const TRAILER: usize = 400;
const PREVIEW_BYTES: usize = 500;
/// More than any cap holds.
const MAX_MESSAGES: u32 = 400;
const NAMES_SHOWN: usize = 5;

#[derive(Default)]
pub struct Briefing {
    pub text: String,
    /// The parts of the terminal line.
    parts: Vec<String>,
    pub lease: Option<Lease>,
}

pub struct Wanted {
    /// The process that will confirm.
    pub holder: Option<u32>,
    /// How many characters of context each link may add.
    pub context: usize,
}

/// The text so far, and the room that is left.
struct Page {
    cap: Cap,
    room: usize,
    text: String,
    parcel: Parcel,
    senders: Vec<String>,
    wants_answer: bool,
}

pub fn for_hook(s: &mut State, turn: &Turn, with_context: bool) -> Result<Briefing> {
    let mut warnings: Vec<String> = s.config_file.problem().into_iter().collect();
    let budget = turn.hook.budget.as_deref().map_or(s.config.context.budget.0, |budget| {
        budget.trim().parse().unwrap_or_else(|_| {
            warnings.push(format!(
                "SYNAPSE_BUDGET is {:?}, not a number of characters, so no context is pulled",
                text::line(budget, 40)
            ));
            0
        })
    });
    wakes::tell_of_lost_bell(s, turn.session)?;
    let mut briefing = Briefing::compose(
        s,
        turn.session,
        &Wanted { holder: turn.pid, context: if with_context { budget } else { 0 } },
    )?;
    let warning = (!warnings.is_empty()).then(|| warnings.join(". "));
    if std::mem::replace(&mut s.activity_of(turn.agent).warned_of, warning.clone()) != warning {
        briefing.parts.extend(warning.map(|warning| format!("⚠ {}", text::line(&warning, 400))));
    }
    Ok(briefing)
}

impl Briefing {
    pub fn compose(s: &mut State, session: &Session, wanted: &Wanted) -> Result<Self> {
        let agent = session.agent;
        let anything = "SELECT 1 FROM agents WHERE id = ?1 AND registered AND (
                          EXISTS (SELECT 1 FROM deliveries INDEXED BY queue WHERE recipient = ?1 AND state = 'queued')
                          OR EXISTS (SELECT 1 FROM notices WHERE agent = ?1) OR ?2 AND EXISTS (SELECT 1 FROM links WHERE reader = ?1))";
        if !session.host.facts().delivers()
            || !s.exists(anything, (agent, wanted.context > 0))?
            || !lease::available(s, agent, wanted.holder)?
        {
            return Ok(Self::default());
        }
        let cap = session.host.facts().cap;
        let room = cap.limit() - cap.measure(PREAMBLE) - TRAILER;
        let mut page = Page {
            cap,
            room,
            text: String::new(),
            parcel: Parcel::default(),
            senders: Vec::new(),
            wants_answer: false,
        };
        let pending = page.add_mail(s, agent)?;
        let notices = page.add_notices(s, agent)?;
        let pulled = links::pull(s, agent, wanted.context, cap, page.room)?;

        let mut text =
            if page.parcel.has_mail() || !pulled.text.is_empty() { PREAMBLE.to_owned() } else { String::new() };
        text += &page.text;
        text += &pulled.text;
        if pending > 0 {
            text += &frame::notice(&format!(
                "{} will follow after your next tool call, or now from synapse_inbox.",
                count(pending, "more message")
            ));
        }
        if !pulled.waiting.is_empty() {
            let sources = text::line(&names(&pulled.waiting), 80);
            text += &frame::notice(&format!(
                "No room for context from {sources}: it comes with the next prompt, or now from synapse_read."
            ));
        }
        let mut parts = Vec::new();
        if !pulled.sources.is_empty() {
            let each = pulled.sources.iter().map(|(name, entries, chars)| {
                format!("{name} ({}, {} chars)", count(*entries, "msg"), amount(*chars as u64))
            });
            parts.push(format!("⇢ pulled context from {}", names(&each.collect::<Vec<_>>())));
        }
        if page.parcel.has_mail() {
            parts.push(format!(
                "✉ {} from {}",
                count(page.parcel.messages.len() + page.parcel.announced.len(), "message"),
                names(&page.senders)
            ));
        }
        parts.extend(notices.iter().take(NAMES_SHOWN).map(|notice| text::line(notice, 200)));

        page.parcel.cursors = pulled.cursors;
        let lease = match text.is_empty() {
            // Cursors that only passed over what is never shown have nothing to wait for.
            true => page.parcel.cursors.iter().try_for_each(|advance| links::advance(s, advance)).map(|()| None)?,
            false => Some(lease::grant(s, agent, wanted.holder, &page.parcel)?),
        };
        Ok(Self { text, parts, lease })
    }

    pub fn into_answer(self) -> Answer {
        Answer {
            context: Some(self.text).filter(|text| !text.is_empty()),
            line: line(self.parts),
            verdict: None,
            lease: self.lease,
        }
    }
}

impl Page {
    fn add(&mut self, block: &str) -> bool {
        let Some(room) = self.room.checked_sub(self.cap.measure(block)) else { return false };
        self.room = room;
        self.text += block;
        true
    }

    /// Returns how many messages must wait for the next hook.
    fn add_mail(&mut self, s: &State, agent: AgentId) -> Result<usize> {
        let whole_room = self.room;
        let queue: Vec<_> =
            mail::queue(s, agent, MAX_MESSAGES)?.into_iter().filter(|queued| !queued.announced).collect();
        let mut added = 0;
        for queued in &queue {
            let message = mail::message(s, queued.message, agent)?;
            let whole = frame::message(&message, timestamp(s.now));
            let too_long = self.cap.measure(&whole) > whole_room;
            // A later message never passes one that is merely waiting for room.
            if !self.add(&if too_long { preview(s, &message) } else { whole }) {
                break;
            }
            if too_long { &mut self.parcel.announced } else { &mut self.parcel.messages }.push(message.id);
            self.wants_answer |= message.intent.wants_answer();
            if !self.senders.contains(&message.from) {
                self.senders.push(message.from);
            }
            added += 1;
        }
        if self.wants_answer {
            self.text += HOW_TO_ANSWER;
        }
        Ok(queue.len() - added)
    }

    fn add_notices(&mut self, s: &State, agent: AgentId) -> Result<Vec<String>> {
        let added: Vec<_> =
            mail::notices(s, agent)?.into_iter().take_while(|(_, text)| self.add(&frame::notice(text))).collect();
        let texts;
        (self.parcel.notices, texts) = added.into_iter().unzip();
        Ok(texts)
    }
}

fn preview(s: &State, message: &Message) -> String {
    let (id, size) = (message.id, message.text.len());
    let beginning = frame::quote(&message.text[..message.text.floor_char_boundary(PREVIEW_BYTES)]);
    let call = if size > 2 * PART_BYTES {
        format!("{{message: \"{id}\", part: 1}}")
    } else {
        format!("{{message: \"{id}\"}}")
    };
    let rest = format!(
        "That is only the beginning of {size} bytes. Read it all with synapse_inbox {call}, or `synapse inbox {id}`."
    );
    format!("{}\n{beginning}{}", frame::header(message, timestamp(s.now)), frame::notice(&rest))
}

/// The terminal line, if there is anything to say.
pub fn line(parts: Vec<String>) -> Option<String> {
    (!parts.is_empty()).then(|| format!("synapse  {}", parts.join("  ·  ")))
}

pub fn names(names: &[String]) -> String {
    match names.split_at_checked(NAMES_SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
