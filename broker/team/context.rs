//! Context over a link between machines. The source's machine sends it as it is written, masked, so that it is
//! at the reader's before the prompt hook that wants it.

use anyhow::Result;
use synapse_client::wire::Entry;

use super::crossings;
use super::protocol::{Ends, Frame};
use super::seal::MachineId;
use crate::agents::AgentId;
use crate::links::{self, Advance, News};
use crate::state::State;
use crate::store::Json;
use crate::transcripts;

/// The most that one frame carries. The reader's own budget then decides what its model sees.
const CHARS: usize = 16_000;
/// With this much unconfirmed, a machine is away. Its links wait, and get the recent end once it is back.
const MAX_UNCONFIRMED: i64 = 64;
/// Of one link, for a reader that takes no prompt.
const FRAMES_KEPT: i64 = 100;

pub fn push_all(s: &mut State) -> Result<()> {
    push(s, None)
}

/// Sends the news of `only`, or of every agent that is read from another machine.
pub fn push(s: &mut State, only: Option<AgentId>) -> Result<()> {
    let read_from_afar = "SELECT open_links.id, source, source_name, reader, created_at FROM crossings
                          CROSS JOIN open_links ON source = local AND reader = remote JOIN remotes ON agent = remote
                          WHERE outward AND here AND coalesce(?, local) = local
                          AND NOT EXISTS (SELECT 1 FROM outbox WHERE machine = remotes.machine LIMIT 1 OFFSET ?)";
    for (link, source, name, reader, created_at) in s.all(read_from_afar, (only, MAX_UNCONFIRMED))? {
        let news = links::gather(s, link, source, name, created_at, CHARS)?;
        news.cursors.iter().try_for_each(|advance| links::advance(s, advance))?;
        if !news.entries.is_empty() {
            let cut = |entry: Entry| Entry { text: transcripts::cut(&entry.text, CHARS), ..entry };
            let (gap, entries) = (news.omitted > 0 || news.omitted_more, news.entries.into_iter().map(cut).collect());
            crossings::tell(s, source, reader, |ends| Frame::Context { ends, gap, entries })?;
        }
    }
    Ok(())
}

/// Context for a link that is not open here is let go: it may have crossed the news that the link has ended.
pub fn receive(s: &State, machine: MachineId, ends: Ends, gap: bool, entries: &[Entry]) -> Result<()> {
    let Some((reader, source)) = crossings::meant(s, machine, ends)? else { return Ok(()) };
    let open = s.find::<i64>("SELECT id FROM open_links WHERE reader = ? AND source = ?", (reader.id, source.id))?;
    let Some(link) = open else { return Ok(()) };
    s.execute("INSERT INTO pushed (link, gap, entries) VALUES (?, ?, ?)", (link, gap, Json(entries)))?;
    let oldest =
        "DELETE FROM pushed WHERE id IN (SELECT id FROM pushed WHERE link = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
    if s.execute(oldest, (link, FRAMES_KEPT))? > 0 {
        s.execute("UPDATE pushed SET gap = 1 WHERE id = (SELECT min(id) FROM pushed WHERE link = ?)", [link])?;
    }
    Ok(())
}

/// What has come over `link` since its reader last looked: the newest, until there are `want` characters.
pub fn pushed(s: &State, link: i64, name: String, want: usize) -> Result<News> {
    let mut news = News { name, entries: Vec::new(), omitted: 0, omitted_more: false, cursors: Vec::new() };
    let frames: Vec<i64> = s.column("SELECT id FROM pushed WHERE link = ? ORDER BY id DESC", [link])?;
    news.cursors.extend(frames.first().map(|newest| Advance::through_pushed(link, *newest)));
    let mut chars = 0;
    for frame in frames {
        if chars >= want || news.omitted_more {
            news.omitted_more = true;
            break;
        }
        let (gap, Json::<Vec<Entry>>(entries)) = s.one("SELECT gap, entries FROM pushed WHERE id = ?", [frame])?;
        chars += entries.iter().map(|entry| entry.text.chars().count()).sum::<usize>();
        news.entries.splice(..0, entries);
        news.omitted_more = gap;
    }
    Ok(news)
}

pub fn taken(s: &State, link: i64, through: i64) -> Result<()> {
    s.execute("DELETE FROM pushed WHERE link = ? AND id <= ?", (link, through)).map(drop)
}
