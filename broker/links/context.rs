//! What linked agents have said and done since the reader last looked, fitted to the room there is.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use synapse_client::frame;
use synapse_client::wire::Entry;

use crate::agents::AgentId;
use crate::hosts::Cap;
use crate::state::{Ms, State};
use crate::store::Json;
use crate::team;
use crate::transcripts::{self, Cursor};

/// A source may have been cleared or restarted since the last look.
const CONVERSATIONS: usize = 3;
/// With less than this, a link waits for the next prompt rather than spending its news on a stub.
const SMALLEST_SHARE: usize = 450;
/// Less than this of an entry tells nothing.
const SMALLEST_PIECE: usize = 120;

/// A cursor's next place, taken once the reader confirms.
#[derive(Serialize, Deserialize)]
pub struct Advance {
    link: i64,
    conversation: String,
    cursor: Cursor,
    /// For a source on another machine, in place of those two: the last of what that has sent.
    pushed: Option<i64>,
}

impl Advance {
    pub fn through_pushed(link: i64, last: i64) -> Self {
        Self { link, conversation: String::new(), cursor: Cursor::default(), pushed: Some(last) }
    }

    /// The move that undoes this one. What another machine has pushed is not kept.
    pub fn way_back(&self, s: &State) -> Result<Option<Self>> {
        let Self { link, conversation, pushed, .. } = self;
        let cursor = stored_cursor(s, *link, conversation)?;
        Ok(pushed.is_none().then(|| Self { link: *link, conversation: conversation.clone(), cursor, pushed: None }))
    }
}

fn stored_cursor(s: &State, link: i64, conversation: &str) -> Result<Cursor> {
    let stored = s.find("SELECT cursor FROM cursors WHERE link = ? AND conversation = ?", (link, conversation))?;
    Ok(stored.map(|Json(cursor)| cursor).unwrap_or_default())
}

#[derive(Default)]
pub struct Pulled {
    pub text: String,
    /// Each source's name, with how many entries and characters of it are in `text`.
    pub sources: Vec<(String, usize, usize)>,
    /// Sources with news for which there was no room.
    pub waiting: Vec<String>,
    pub cursors: Vec<Advance>,
}

pub struct News {
    pub name: String,
    /// Oldest first.
    pub entries: Vec<Entry>,
    pub omitted: usize,
    pub omitted_more: bool,
    pub cursors: Vec<Advance>,
}

/// At most `budget` characters a link, and `room` in all as `cap` measures it.
pub fn pull(s: &State, reader: AgentId, budget: usize, cap: Cap, mut room: usize) -> Result<Pulled> {
    let mut pulled = Pulled::default();
    let mut busy = Vec::new();
    let links =
        "SELECT id, source, source_name, created_at FROM open_links WHERE reader = ? AND ? > 0 ORDER BY pulled_at, id";
    for (link, source, name, created_at) in s.all::<(_, _, String, _)>(links, (reader, budget as i64))? {
        let want = budget.min(cap.limit());
        let news = match team::machine_in(&name) {
            None => gather(s, link, source, name, created_at, want)?,
            Some(_) => team::pushed(s, link, name, want)?,
        };
        if news.entries.is_empty() {
            pulled.cursors.extend(news.cursors);
        } else if (busy.len() + 1) * SMALLEST_SHARE.min(budget) > room {
            pulled.waiting.push(news.name);
        } else {
            busy.push((cap.measure(&news.render(budget, cap, usize::MAX).0), news));
        }
    }
    // The modest go first, and what they leave of an equal share is split among the rest.
    busy.sort_by_key(|(need, _)| *need);
    let count = busy.len();
    for (served, (_, news)) in busy.into_iter().enumerate() {
        let (text, entries) = news.render(budget, cap, room / (count - served));
        if cap.measure(&text) > room {
            pulled.waiting.push(news.name);
            continue;
        }
        room -= cap.measure(&text);
        pulled.sources.push((news.name, entries, text.chars().count()));
        pulled.text += &text;
        pulled.cursors.extend(news.cursors);
    }
    Ok(pulled)
}

pub fn advance(s: &State, advance: &Advance) -> Result<()> {
    // The link may have gone since the lease was granted.
    if s.execute("UPDATE links SET pulled_at = ? WHERE id = ?", (s.now, advance.link))? > 0 {
        if let Some(last) = advance.pushed {
            return team::taken(s, advance.link, last);
        }
        s.execute(
            "INSERT OR REPLACE INTO cursors VALUES (?, ?, ?)",
            (advance.link, &advance.conversation, Json(&advance.cursor)),
        )?;
    }
    Ok(())
}

pub fn gather(s: &State, link: i64, source: AgentId, name: String, created_at: Ms, want: usize) -> Result<News> {
    let mut news = News { name, entries: Vec::new(), omitted: 0, omitted_more: false, cursors: Vec::new() };
    for (age, session) in super::readable(s, source, false)?.into_iter().take(CONVERSATIONS).enumerate() {
        if age > 0 && s.exists("SELECT 1 FROM sessions WHERE id = ? AND ended_at <= ?", (session.id, created_at))? {
            break;
        }
        let Some((path, conversation)) = session.transcript.zip(session.key) else { continue };
        let cursor = stored_cursor(s, link, &conversation)?;
        // A transcript that can't be read keeps its cursor, and `doctor` says why.
        let Ok(mut recent) = session.host.facts().transcript.since(Path::new(&path), &cursor, want) else { continue };
        recent.entries.append(&mut news.entries);
        news.entries = recent.entries;
        news.omitted += recent.omitted;
        news.omitted_more |= recent.omitted_more;
        news.cursors.extend((recent.cursor != cursor).then_some(Advance {
            link,
            conversation,
            cursor: recent.cursor,
            pushed: None,
        }));
    }
    Ok(news)
}

impl News {
    /// The newest entries that fit both limits, and how many those are.
    fn render(&self, budget: usize, cap: Cap, room: usize) -> (String, usize) {
        let heading = format!("[context from {}]\n", self.name);
        let longest_note = self.left_out(self.omitted + self.entries.len());
        let mut chars = budget.saturating_sub(heading.chars().count() + longest_note.chars().count());
        let mut room = room.saturating_sub(cap.measure(&heading) + cap.measure(&longest_note));
        let mut blocks = Vec::new();
        let mut was_cut = false;
        for entry in self.entries.iter().rev() {
            let fits = |block: &str| block.chars().count() <= chars && cap.measure(block) <= room;
            let mut block = frame::entry(entry);
            let mut keep = entry.text.chars().count().min(chars).min(room);
            // The newest entry is always shown in part; an older one only if a useful part of it fits.
            while !fits(&block) && keep >= if blocks.is_empty() { 40 } else { SMALLEST_PIECE } {
                block = frame::entry(&Entry { text: transcripts::cut(&entry.text, keep), ..entry.clone() });
                (keep, was_cut) = (keep * 9 / 10, true);
            }
            if !fits(&block) {
                break;
            }
            chars -= block.chars().count();
            room -= cap.measure(&block);
            blocks.push(block);
            if was_cut {
                break;
            }
        }
        let left_out = self.omitted + self.entries.len() - blocks.len();
        let note = if left_out > 0 || self.omitted_more || was_cut { self.left_out(left_out) } else { String::new() };
        let shown = blocks.len();
        (blocks.into_iter().rev().fold(heading + &note, |text, block| text + &block), shown)
    }

    fn left_out(&self, entries: usize) -> String {
        let what = match (entries, self.omitted_more) {
            (0, false) => "part of this".into(),
            (0, true) => "earlier entries".into(),
            (1, false) => "1 earlier entry".into(),
            (entries, more) => format!("{entries}{} earlier entries", if more { "+" } else { "" }),
        };
        format!("({what} left out; `synapse read {}` pages back)\n", self.name)
    }
}
