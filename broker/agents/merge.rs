//! Makes one agent of two, and removes one that was never anything.

use anyhow::Result;
use synapse_client::wire::What;

use super::AgentId;
use crate::state::State;
use crate::{gates, mail};

/// Every column that names an agent. Where both agents have a row that must be unique, the live one's stays.
const REFERENCES: &[(&str, &str)] = &[
    ("sessions", "agent"),
    ("sessions", "parent"),
    ("messages", "sender"),
    ("deliveries", "recipient"),
    ("members", "agent"),
    ("questions", "asker"),
    ("questions", "askee"),
    ("notices", "agent"),
    ("leases", "agent"),
    ("stints", "agent"),
    ("links", "source"),
    ("links", "reader"),
    ("due", "recipient"),
    ("wakes", "agent"),
    ("wakes", "source"),
    ("meters", "agent"),
    ("approvals", "agent"),
    ("claims", "agent"),
    ("edits", "agent"),
    ("collisions", "agent"),
    ("collisions", "other"),
    ("commits", "agent"),
    ("shares", "agent"),
    ("remotes", "agent"),
    ("crossings", "local"),
    ("crossings", "remote"),
];

/// `into` has no live session. It keeps its id and name, and gains all that `from` had, budgets included.
pub fn merge(s: &mut State, from: AgentId, into: AgentId) -> Result<()> {
    let (was, agent) = (s.agent(from)?, s.name(into)?);
    mail::lease::abandon(s, into)?;
    crate::links::tenure::drop_set_aside(s, from)?;
    let indexed = mail::indexed_with(s, from)?;
    s.execute("DELETE FROM links WHERE source IN (?1, ?2) AND reader IN (?1, ?2)", (from, into))?;
    s.execute("DELETE FROM questions WHERE asker IN (?1, ?2) AND askee IN (?1, ?2)", (from, into))?;
    s.execute("DELETE FROM meters WHERE agent = ?", [into])?;
    for (table, column) in REFERENCES {
        s.execute(&format!("UPDATE OR REPLACE {table} SET {column} = ?2 WHERE {column} = ?1"), (from, into))?;
    }
    s.execute("UPDATE sessions SET parent = NULL WHERE parent = ?1 AND agent = ?1", [into])?;
    s.execute("UPDATE agents SET home = NULL WHERE id = ?", [from])?;
    s.execute(
        "UPDATE agents SET (host, folder, project, checkout, script, offline_since, armed, halted, wake, visiting) =
           (SELECT host, folder, project, checkout, script, offline_since, armed, halted, wake, visiting FROM agents WHERE id = ?1),
           home = coalesce(home, ?3), registered = 1 WHERE id = ?2",
        (from, into, &was.home),
    )?;
    s.execute("DELETE FROM agents WHERE id = ?", [from])?;
    mail::reindex(s, &indexed)?;
    match s.activity.remove(&from) {
        Some(activity) => s.activity.insert(into, activity),
        None => s.activity.remove(&into),
    };
    gates::leave_markers(s, into)?;
    s.record(&crate::links::circle(s, into)?, What::Renamed { agent, was: was.name.clone() })?;
    s.record(&[from], What::Gone { agent: was.name })
}

/// Removes an agent with no live session, unless some message, approval or commit names it.
pub fn forget_if_blank(s: &mut State, agent: AgentId) -> Result<()> {
    let known = "SELECT 1 FROM members WHERE agent = ?1 UNION ALL SELECT 1 FROM approvals WHERE agent = ?1
                 UNION ALL SELECT 1 FROM commits WHERE agent = ?1";
    if s.exists(known, [agent])? {
        return s.execute("UPDATE agents SET offline_since = ? WHERE id = ?", (s.now, agent)).map(drop);
    }
    let blank = s.agent(agent)?;
    s.execute("DELETE FROM sessions WHERE agent = ?", [agent])?;
    s.execute("DELETE FROM agents WHERE id = ?", [agent])?;
    s.activity.remove(&agent);
    if blank.registered { s.record(&[agent], What::Gone { agent: blank.name }) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::REFERENCES;

    #[test]
    fn every_reference_to_an_agent_is_merged() {
        let db = crate::store::open_in_memory().unwrap();
        let keys = r#"SELECT t.name, k."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k WHERE k."table" = 'agents' ORDER BY 1, 2"#;
        let mut keys = db.prepare(keys).unwrap();
        let found: Vec<(String, String)> =
            keys.query_map((), |row| row.try_into()).unwrap().map(Result::unwrap).collect();
        let mut merged: Vec<_> =
            REFERENCES.iter().map(|(table, column)| (table.to_string(), column.to_string())).collect();
        merged.sort();
        assert_eq!(found, merged);
    }
}
