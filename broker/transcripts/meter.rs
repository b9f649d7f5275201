//! Counts tokens from a host's own usage records, as they are appended.

use std::collections::VecDeque;
use std::io;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lines::{LINE_LIMIT, Lines, Mark, digest};
use super::{Format, SCAN_LIMIT, Usage};

/// The lines of one response lie close together, so only the last few responses can recur.
const REMEMBERED: usize = 16;
const CACHE_READS_PER_TOKEN: u64 = 10;

/// How much of a transcript has been counted. The default counts from the start.
#[derive(Serialize, Deserialize, Clone, Default, PartialEq, Debug)]
#[serde(default)]
pub struct Meter {
    mark: Mark,
    /// What was spent before this is left out, even if the host writes it down later.
    since: Option<Timestamp>,
    /// The file was replaced and has shown nothing later than `newest` since.
    replaying: bool,
    newest: Option<Timestamp>,
    /// A digest of each recent response's id, with what was charged for it.
    charged: VecDeque<(u64, u64)>,
    /// What has been counted, where the host keeps running totals instead.
    total: u64,
}

impl Meter {
    /// Counts what is spent from `now` on.
    pub fn at_end(path: &Path, now: Timestamp) -> Meter {
        let open = || -> io::Result<Meter> {
            let mut lines = Lines::open(path)?;
            let end = lines.complete_end(0)?;
            let newest = Timestamp::try_from(path.metadata()?.modified()?).ok();
            Ok(Meter { mark: lines.mark(end)?, newest, ..Meter::default() })
        };
        // A host may create the file only with its first turn. Any other error recurs in `read`.
        Meter { since: Some(now), ..open().unwrap_or_default() }
    }

    /// Tokens recorded since the last call, with cache reads at a tenth and each response once. What
    /// lies beyond the scan limit is left for the next call. An error leaves the meter as it was.
    pub fn read(&mut self, format: &dyn Format, path: &Path) -> io::Result<u64> {
        let mut lines = Lines::open(path)?;
        let mut next = self.clone();
        let mut position = self.mark.offset;
        if !lines.holds(self.mark)? {
            (position, next.replaying) = (0, true);
        }
        let ceiling = lines.len.min(position + SCAN_LIMIT);
        let mut tokens = 0u64;
        while position < ceiling {
            let piece = lines.after(position)?;
            let still_being_written = !piece.ends_line && piece.end - piece.start < LINE_LIMIT;
            if still_being_written {
                break;
            }
            position = piece.end;
            if let Some(usage) = lines.line(&piece)?.and_then(|line| format.usage(line)) {
                tokens = tokens.saturating_add(next.charge(&usage));
            }
        }
        next.mark = lines.mark(position)?;
        *self = next;
        Ok(tokens)
    }

    /// By how much a host's running totals have grown since the last call.
    pub fn read_totals(&mut self, fresh: u64, cache_reads: u64) -> u64 {
        let total = fresh.saturating_add(cache_reads / CACHE_READS_PER_TOKEN);
        total.saturating_sub(std::mem::replace(&mut self.total, total))
    }

    fn charge(&mut self, usage: &Usage) -> u64 {
        if usage.at.is_some() && usage.at < self.since {
            return 0;
        }
        if usage.at > self.newest {
            (self.newest, self.replaying) = (usage.at, false);
        } else if self.replaying && usage.at.is_some() && usage.at < self.newest {
            return 0;
        }
        let tokens = usage.fresh.saturating_add(usage.cache_reads / CACHE_READS_PER_TOKEN);
        let Some(response) = &usage.response else { return tokens };
        let response = digest(response.as_bytes());
        if let Some((_, charged)) = self.charged.iter_mut().find(|(known, _)| *known == response) {
            let growth = tokens.saturating_sub(*charged);
            *charged += growth;
            return growth;
        }
        self.charged.truncate(REMEMBERED - 1);
        self.charged.push_front((response, tokens));
        tokens
    }
}
