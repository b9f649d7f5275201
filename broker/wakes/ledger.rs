//! What has been spent, summed from the log of wakes. So budgets need no state of their own, and
//! follow an agent through restarts and renames.

use anyhow::Result;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use synapse_client::wire::{Budget, ChainId, WakeId};

use super::Wake;
use super::policy::{self, Facts, Scope, Spent};
use crate::agents::{AgentId, OPERATOR};
use crate::gates;
use crate::state::{DAY, MINUTE, State, timestamp};

/// A wake, real or proposed, as far as budgets tell wakes apart.
pub struct Subject {
    pub agent: AgentId,
    pub source: AgentId,
    /// `None` for one that would start a chain.
    pub chain: Option<ChainId>,
    pub depth: u32,
    /// If it has been charged already, it doesn't count against itself.
    pub charged_as: Option<WakeId>,
}

impl From<&Wake> for Subject {
    fn from(wake: &Wake) -> Self {
        Self {
            agent: wake.agent,
            source: wake.source,
            chain: Some(wake.chain),
            depth: wake.depth,
            charged_as: Some(wake.id),
        }
    }
}

pub fn facts(s: &State, subject: &Subject) -> Result<Facts> {
    let spent = |(wakes, tokens): (i64, i64)| Spent { wakes: wakes.unsigned_abs(), tokens: tokens.unsigned_abs() };
    let own = subject.charged_as.map_or(0, |wake| wake.0);
    let chain = "SELECT count(*) FILTER (WHERE id <> ?2), coalesce(sum(tokens), 0) FROM wakes WHERE chain = ?1 AND route IS NOT NULL";
    let day = "SELECT agent = ?2 AND source = ?3, agent = ?2, count(*) FILTER (WHERE id <> ?4), sum(tokens), count(*) FILTER (WHERE id <> ?4 AND at > ?5)
               FROM wakes INDEXED BY wakes_charged WHERE route IS NOT NULL AND at > ?1 GROUP BY 1, 2";
    let mut facts = Facts {
        depth: subject.depth,
        spent: Default::default(),
        last_minute: 0,
        paused: paused(s)?,
        local_time: local_time(s),
    };
    facts.spent[Scope::Chain as usize] = spent(s.one(chain, (subject.chain.map(|chain| chain.0), own))?);
    for (link, agent, wakes, tokens, last_minute) in
        s.all::<(bool, bool, _, _, i64)>(day, (s.now - DAY, subject.agent, subject.source, own, s.now - MINUTE))?
    {
        let group = spent((wakes, tokens));
        for (scope, _) in
            [(Scope::Link, link), (Scope::Agent, agent), (Scope::All, true)].into_iter().filter(|(_, counts)| *counts)
        {
            facts.spent[scope as usize].wakes += group.wakes;
            facts.spent[scope as usize].tokens += group.tokens;
        }
        facts.last_minute += if agent { last_minute.unsigned_abs() } else { 0 };
    }
    Ok(facts)
}

fn paused(s: &State) -> Result<bool> {
    s.value("SELECT value FROM meta WHERE key = 'paused'", ())
}

fn local_time(s: &State) -> Time {
    // Looking the zone up reads files, and only quiet hours need it.
    let system = || if s.config.wakes.quiet_hours.is_some() { TimeZone::system() } else { TimeZone::UTC };
    s.site.zone.clone().unwrap_or_else(system).to_datetime(timestamp(s.now)).time()
}

/// Why nobody is woken at the moment.
pub fn held_for_all(s: &State) -> Result<Option<String>> {
    Ok(policy::hold_for_all(&s.config, paused(s)?, local_time(s)).map(|hold| hold.to_string()))
}

/// The budgets that bear on `reader`: its chain, its links and its own, or for the operator every agent's that has spent.
pub fn budgets(s: &State, reader: AgentId) -> Result<Vec<Budget>> {
    let budget = |scope: Scope, label: String, agent, source, chain| {
        let spent = facts(s, &Subject { agent, source, chain, depth: 0, charged_as: None })?.spent[scope as usize];
        let limit = scope.limit(&s.config);
        anyhow::Ok(Budget {
            scope: label,
            wakes: spent.wakes,
            max_wakes: limit.wakes,
            tokens: spent.tokens,
            max_tokens: limit.tokens,
        })
    };
    let spenders = "SELECT DISTINCT agent, source FROM wakes INDEXED BY wakes_charged WHERE route IS NOT NULL AND at > ?1 AND ?2 IN (1, agent) ORDER BY 1, 2";
    let pairs: Vec<(AgentId, AgentId)> = s.all(spenders, (s.now - DAY, reader))?;
    let mut budgets = Vec::new();
    if let Some(wake) = gates::guard(s, reader)?.wake.map(|wake| Wake::load(s, wake)).transpose()? {
        budgets.push(budget(
            Scope::Chain,
            format!("chain {}, at depth {}", wake.chain, wake.depth),
            reader,
            reader,
            Some(wake.chain),
        )?);
    }
    let mut agents: Vec<AgentId> =
        pairs.iter().map(|(agent, _)| *agent).chain((reader != OPERATOR).then_some(reader)).collect();
    agents.dedup();
    for agent in agents {
        let name = s.name(agent)?;
        for (_, source) in pairs.iter().filter(|(woken, _)| *woken == agent && reader != OPERATOR) {
            budgets.push(budget(Scope::Link, format!("{} → {name} today", s.name(*source)?), agent, *source, None)?);
        }
        budgets.push(budget(Scope::Agent, format!("{name} today"), agent, agent, None)?);
    }
    budgets.push(budget(Scope::All, "all agents today".into(), reader, reader, None)?);
    Ok(budgets)
}
