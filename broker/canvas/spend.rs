//! The wakes that count against the daily budgets, summed in the ways that the canvas shows them.

use std::collections::HashMap;

use anyhow::Result;
use synapse_client::wire::{Hour, Spend};

use crate::agents::AgentId;
use crate::state::{DAY, MINUTE, Ms, State, timestamp};

const HOUR: Ms = 60 * MINUTE;

#[derive(Default)]
pub struct Day {
    pub by_agent: HashMap<AgentId, Spend>,
    /// By source and reader.
    pub by_link: HashMap<(AgentId, AgentId), Spend>,
    pub hours: Vec<Hour>,
}

pub fn day(s: &State) -> Result<Day> {
    let began = s.now - DAY;
    let hours = (0..DAY / HOUR).map(|hour| Hour { from: timestamp(began + hour * HOUR), spent: Spend::default() });
    let mut day = Day { hours: hours.collect(), ..Day::default() };
    // A wake from before the clock was set back still counts, and goes into the last hour.
    let charged = "SELECT source, agent, min((at - ?1) / ?2, ?3), count(*), sum(tokens)
                   FROM wakes INDEXED BY wakes_charged WHERE route IS NOT NULL AND at > ?1 GROUP BY 1, 2, 3";
    for (source, agent, hour, wakes, tokens) in s.all::<(_, _, u8, i64, i64)>(charged, (began, HOUR, DAY / HOUR - 1))? {
        let (own, link) = (day.by_agent.entry(agent).or_default(), day.by_link.entry((source, agent)).or_default());
        for sum in [own, link, &mut day.hours[usize::from(hour)].spent] {
            sum.wakes += wakes.unsigned_abs();
            sum.tokens += tokens.unsigned_abs();
        }
    }
    Ok(day)
}
