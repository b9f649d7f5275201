//! One request that lets another agent carry on. No model is called.
//!
//! It takes three steps, since the middle one reads a transcript and runs git: [`prepare`] and
//! [`finish`] on the store's thread, and [`Dossier::gather`] off it.

use std::path::{Path, PathBuf};

use anyhow::Result;
use synapse_client::wire::{Entry, Handoff, Intent, Letter, Sent};
use synapse_client::{frame, text};

use super::changes::{self, size};
use super::selection::Private;
use crate::agents::{Agent, Asker, OPERATOR, sessions};
use crate::hosts::HostRef;
use crate::refusal::{disallow, refuse};
use crate::state::State;
use crate::{claims, links, mail, transcripts};

/// With its frame, the whole request then arrives through any host's hook.
const SIZE: usize = 8_200;
const TASK_BYTES: usize = 1_600;
/// Set aside for open threads and claims.
const LOOSE_ENDS_BYTES: usize = 1_000;
const MAX_NOTE_BYTES: usize = 3_000;
/// How far back the person's first prompt is looked for.
const PAGES: usize = 40;
const PAGE_CHARS: usize = 50_000;

pub struct Dossier {
    transcripts: Vec<(HostRef, String)>,
    folder: Option<PathBuf>,
    private: Private,
    opening: String,
}

pub fn prepare(s: &mut State, asker: &Asker, call: &Handoff) -> Result<Dossier> {
    let (from, _) = ends(s, asker, call)?;
    let note = call.note.as_deref().map(str::trim).filter(|note| !note.is_empty());
    if note.is_some_and(|note| note.len() > MAX_NOTE_BYTES) {
        refuse!("the note is over {MAX_NOTE_BYTES} bytes; send the rest as a message");
    }
    let by = if asker.is_operator() { ", made by the operator on its behalf" } else { "" };
    let mut opening = format!("Handoff from {}{by}. Please carry on its work.\n", from.name);
    opening.extend(from.workplace().map(|folder| format!("Folder: {folder}\n")));
    opening.extend(note.map(|note| format!("Note: {}\n", crate::secrets::mask(note))));
    let transcripts = links::readable(s, from.id, asker.is_operator())?
        .into_iter()
        .filter_map(|session: sessions::Session| Some((session.host, session.transcript?)));
    Ok(Dossier {
        transcripts: transcripts.collect(),
        folder: from.workplace().map(PathBuf::from),
        private: Private::of(&s.site.env),
        opening,
    })
}

fn ends(s: &State, asker: &Asker, call: &Handoff) -> Result<(Agent, Agent)> {
    asker.as_reader()?;
    let (from, to) = (asker.subject(s, call.from.as_deref(), "handoff TO --from AGENT")?, s.named(&call.to)?);
    if to.id == from.id || to.id == OPERATOR {
        refuse!("hand off to another agent. `synapse peers` lists them");
    }
    if !asker.is_operator() && !links::is_open(s, from.id, to.id)? {
        disallow!("a handoff shares your conversation, so it needs a link: synapse link {} --out", to.name);
    }
    mail::check_receives(s, &to)?;
    Ok((from, to))
}

impl Dossier {
    pub fn gather(self) -> String {
        let (latest, prompts) = self
            .transcripts
            .iter()
            .map(|(host, path)| conversation(*host, Path::new(path)))
            .find(|(latest, _)| !latest.is_empty())
            .unwrap_or_default();
        let mut text = self.opening;
        if let Some((first, later)) = prompts.split_first() {
            text += &format!(
                "\n## The task, as the person put it\n{}\n",
                within(first, if later.is_empty() { TASK_BYTES } else { TASK_BYTES * 2 / 3 })
            );
            text.extend(
                later.last().map(|last| format!("\n## The person's latest prompt\n{}\n", within(last, TASK_BYTES / 3))),
            );
        }
        let room = SIZE.saturating_sub(size(&text) + LOOSE_ENDS_BYTES);
        let wanted: usize = latest.iter().map(|entry| size(&frame::entry(entry))).sum();
        let change = match &self.folder {
            Some(folder) => changes::in_folder(folder, &self.private, room - wanted.min(room * 2 / 5))
                .unwrap_or_else(|error| format!("It could not be read: {error:#}\n")),
            None => "It has no folder.\n".into(),
        };
        let mut room = room.saturating_sub(size(&change) + 60);
        let mut said = Vec::new();
        for entry in latest.iter().rev() {
            // No one entry takes it all, and each is quoted once more than its text.
            let block = frame::entry(&Entry {
                text: within(&entry.text, if latest.len() > 1 { room / 2 } else { room * 3 / 4 }),
                ..entry.clone()
            });
            let Some(rest) = room.checked_sub(size(&block)).filter(|_| room > 150) else { break };
            room = rest;
            said.insert(0, block);
        }
        let said = if latest.is_empty() { "None is on record.\n".into() } else { said.concat() };
        text + "\n## The latest conversation\n" + &said + "\n## The current change\n" + &change
    }
}

/// The latest entries, and the person's prompts, both oldest first. What can't be read is left out.
fn conversation(host: HostRef, path: &Path) -> (Vec<Entry>, Vec<String>) {
    let page = |before| host.facts().transcript.page(path, before, PAGE_CHARS).ok();
    let pages: Vec<_> = std::iter::successors(page(None), |later| page(Some(later.earlier?)))
        .take(PAGES)
        .map(|page| page.entries)
        .collect();
    let prompts = transcripts::standing_prompts(pages.iter().rev().flatten());
    (pages.into_iter().next().unwrap_or_default(), prompts)
}

/// `text`, cut to about `bytes` once it is quoted.
fn within(text: &str, bytes: usize) -> String {
    let mut chars = bytes;
    while size(&transcripts::cut(text, chars)) > bytes && chars > 40 {
        chars = chars * 4 / 5;
    }
    transcripts::cut(text, chars)
}

pub fn finish(s: &mut State, asker: &Asker, call: Handoff, mut text: String) -> Result<Sent> {
    let (from, to) = ends(s, asker, &call)?;
    let mut letter = Letter { intent: Intent::Request, request_id: call.request_id, ..Letter::default() };
    if let Some(sent) = mail::sent_before(s, from.id, &letter)? {
        return Ok(sent);
    }
    // Claims are on this machine's files, and those who asked the questions may not be shared.
    let stays_here = to.machine().is_none();
    let live = to.script || s.running_session(to.id)?.is_some();
    let (threads, claims) = match stays_here {
        true => (mail::questions::transfer(s, &from, &to)?, claims::transfer(s, from.id, to.id, live)?),
        false => Default::default(),
    };
    if !threads.is_empty() {
        text += &format!("\n## Open threads\n{}\n", within(&threads.join("\n"), LOOSE_ENDS_BYTES * 3 / 5));
    }
    let heading = if live { "Claims, which are now yours" } else { "Claims to make again, since you were offline" };
    text.extend(claims.iter().map(|paths| format!("\n## {heading}\n{}\n", text::line(paths, LOOSE_ENDS_BYTES / 4))));
    letter.text = text;
    let occasion = if asker.is_operator() { mail::Occasion::OperatorsHandoff } else { mail::Occasion::Handoff };
    let mut sent = match mail::report(s, from.id, to.id, letter, occasion)? {
        Ok(sent) => sent,
        Err(why) => refuse!("{why}"),
    };
    sent.notes.extend(claims.map(|paths| match live {
        true => format!("{} now has the claims on {paths}.", to.name),
        false => {
            format!("{} is offline, so nobody holds the claims on {paths}; it is told to make them again.", to.name)
        }
    }));
    sent.notes.extend((!stays_here).then(|| {
        format!(
            "Claims, open questions and the working tree stay with {}: {} is on another machine.",
            from.name, to.name
        )
    }));
    if asker.is_operator() {
        let what = if stays_here { "work, claims and open questions" } else { "work" };
        mail::notify(s, from.id, &format!("The operator handed your {what} to {}.", to.name))?;
    }
    Ok(sent)
}
