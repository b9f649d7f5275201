//! While you were away. Its cost follows the period that is asked for, not the history.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{
    AgentStory, Commit, Digest, EntryKind, Id, LimitHit, ProjectStory, State as Doing, Story, Stranded, Unanswered,
    Waking,
};

use crate::agents::{Agent, AgentId, Asker, OPERATOR, sessions};
use crate::claims::collisions;
use crate::refusal::refuse;
use crate::state::{DAY, Ms, State, timestamp};
use crate::{gates, links, mail, team, wakes};

const LISTED: u32 = 20;
const FILES_NAMED: u32 = 3;
const SAID_CHARS: usize = 80;

/// An agent gets what needs the person about itself, and the story of its own project.
pub fn digest(s: &mut State, asker: &Asker, call: Digest) -> Result<Story> {
    let reader = s.agent(asker.as_reader()?)?;
    let since = match call.since.as_deref().map(|since| text::moment(since, timestamp(s.now))) {
        Some(Ok(since)) => since.as_millisecond(),
        Some(Err(why)) => refuse!("bad --since: {why}"),
        None => s.now - DAY,
    };
    let approvals = gates::waiting(s, reader.id)?;
    let mut waiting = Vec::new();
    for session in sessions::live(s)?.into_iter().filter(|session| s.doing(session.agent) == Doing::Waiting) {
        waiting.extend(
            Some(s.name(session.agent)?)
                .filter(|name| !approvals.iter().any(|approval| approval.dialog && approval.agent == *name)),
        );
    }
    let limits = "SELECT name, iif(outcome = 'refused', rule, detail), count(*) FROM wakes INDEXED BY wakes_by_time JOIN agents ON agents.id = agent
                  WHERE at >= ?2 AND (outcome = 'refused' OR overdrawn IS NOT NULL) AND ?1 IN (1, agent, source) GROUP BY 1, 2 ORDER BY max(at) DESC";
    let unanswered = "SELECT message, a.name, b.name, substr(text, 1, 400), sent_at FROM questions JOIN messages ON messages.id = message
                      JOIN agents a ON a.id = asker JOIN agents b ON b.id = askee WHERE ?1 IN (1, asker, askee) ORDER BY message DESC LIMIT ?2";
    let question = |(message, from, to, text, sent_at): (_, _, _, String, _)| Unanswered {
        message: Id(message),
        from,
        to,
        excerpt: text::line(&text, SAID_CHARS),
        sent_at: timestamp(sent_at),
    };
    Ok(Story {
        since: timestamp(since),
        limits: s
            .all(limits, (reader.id, since))?
            .into_iter()
            .map(|(agent, limit, times)| LimitHit { agent, limit, times })
            .collect(),
        unanswered: s.all(unanswered, (reader.id, LISTED))?.into_iter().map(question).collect(),
        unanswered_count: s.value("SELECT count(*) FROM questions WHERE ? IN (1, asker, askee)", [reader.id])?,
        unread: mail::unread(s, reader.id)?,
        projects: projects(s, &reader, since)?,
        paused: s.value("SELECT value FROM meta WHERE key = 'paused'", ())?,
        stranded: stranded(s, reader.id, since)?,
        approvals,
        waiting,
    })
}

/// An agent may be offline for good, so that counts only for mail of the period.
fn stranded(s: &State, reader: AgentId, since: Ms) -> Result<Vec<Stranded>> {
    // A ring that failed leaves its mail queued, but no longer due.
    let unconfirmed = "SELECT agent, detail FROM wakes INDEXED BY wakes_by_time JOIN deliveries ON deliveries.message = wakes.message AND recipient = agent
                       WHERE at >= ? AND outcome = 'unconfirmed' AND state = 'queued' AND ? IN (1, agent, source) ORDER BY at";
    let mut reasons: BTreeMap<AgentId, String> = s.all(unconfirmed, (since, reader))?.into_iter().collect();
    let due = "SELECT recipient, max(sent_at) FROM due CROSS JOIN messages ON messages.id = message JOIN agents ON agents.id = recipient
               WHERE NOT script AND ? IN (1, recipient, sender) GROUP BY 1";
    for (agent, latest) in s.all::<(AgentId, Ms)>(due, [reader])? {
        let why = match s.session(agent)? {
            Some(session) => wakes::obstacle(s, &session).filter(|_| s.doing(agent) == Doing::Idle),
            None => (latest >= since).then(|| "it is offline".into()),
        };
        reasons.extend(why.map(|why| (agent, why)));
    }
    reasons.into_iter().map(|(agent, why)| Ok(Stranded { agent: s.name(agent)?, why })).collect()
}

fn projects(s: &State, reader: &Agent, since: Ms) -> Result<Vec<ProjectStory>> {
    let (first_message, collisions) = (mail::first_since(s, since)?, collisions::since(s, since)?);
    let mut stories: BTreeMap<String, ProjectStory> = BTreeMap::new();
    let present = "SELECT id FROM agents WHERE id <> 1 AND (offline_since IS NULL OR offline_since >= ?1 OR home IS NOT NULL) AND (?2 = 1 OR project = ?3) ORDER BY name";
    for id in s.column::<AgentId>(present, (since, reader.id, &reader.project))? {
        let agent = s.agent(id)?;
        let wakes = "SELECT name, rule, count(*), sum(tokens) FROM wakes INDEXED BY wakes_charged JOIN agents ON agents.id = source
                     WHERE route IS NOT NULL AND at >= ? AND agent = ? AND outcome NOT IN ('rung', 'cancelled', 'unconfirmed') GROUP BY 1, 2 ORDER BY min(at)";
        let wakes: Vec<(String, String, u32, i64)> = s.all(wakes, (since, id))?;
        let story = AgentStory {
            messages: s.value(
                "SELECT count(*) FROM messages INDEXED BY messages_from WHERE sender = ? AND id >= ?",
                (id, first_message),
            )?,
            commits: s.value(
                "SELECT count(*) FROM commits INDEXED BY commits_by_time WHERE at >= ? AND agent = ?",
                (since, id),
            )?,
            files: s.column(
                "SELECT path FROM edits WHERE agent = ? AND done_at >= ? ORDER BY done_at DESC LIMIT ?",
                (id, since, FILES_NAMED),
            )?,
            file_count: s.value("SELECT count(*) FROM edits WHERE agent = ? AND done_at >= ?", (id, since))?,
            tokens: wakes.iter().map(|(.., tokens)| tokens.unsigned_abs()).sum(),
            last_said: last_said(s, reader.id, id, since)?,
            name: agent.name.clone(),
            host: agent.host,
        };
        let collided: Vec<_> =
            collisions.iter().filter(|(by, ..)| *by == id).map(|(_, collision, _)| collision.clone()).collect();
        if story.messages + story.commits + story.file_count == 0
            && story.last_said.is_none()
            && wakes.is_empty()
            && collided.is_empty()
        {
            continue;
        }
        let project = agent.project.unwrap_or_else(|| {
            team::machine_in(&agent.name).map_or("no project".into(), |machine| format!("the machine {machine}"))
        });
        let whole =
            stories.entry(project.clone()).or_insert_with(|| ProjectStory { project, ..ProjectStory::default() });
        let commits = "SELECT at, hash, branch, subject, files FROM commits INDEXED BY commits_by_time WHERE at >= ? AND agent = ? ORDER BY at DESC, rowid DESC LIMIT ?";
        let commit = |(at, hash, branch, subject, files)| Commit {
            at: timestamp(at),
            agent: agent.name.clone(),
            hash,
            branch,
            subject,
            files,
        };
        whole.commits.extend(s.all(commits, (since, id, LISTED))?.into_iter().rev().map(commit));
        whole.wakes.extend(wakes.into_iter().map(|(from, rule, times, _)| Waking {
            from,
            to: agent.name.clone(),
            rule,
            times,
        }));
        whole.collisions.extend(collided);
        whole.tokens += story.tokens;
        whole.agents.push(story);
    }
    let mut stories: Vec<ProjectStory> = stories.into_values().collect();
    stories.iter_mut().for_each(|story| story.commits.sort_by_key(|commit| commit.at));
    stories.sort_by_key(|story| {
        std::cmp::Reverse(
            story.agents.iter().map(|agent| agent.messages + agent.commits + agent.file_count).sum::<u32>(),
        )
    });
    Ok(stories)
}

fn last_said(s: &State, reader: AgentId, agent: AgentId, since: Ms) -> Result<Option<String>> {
    if reader != OPERATOR && !links::is_open(s, agent, reader)? {
        return Ok(None);
    }
    // A transcript that can't be read leaves the rest of the story standing.
    let page = sessions::recent(s, agent, 1)?
        .pop()
        .and_then(|session| session.host.facts().transcript.page(Path::new(&session.transcript?), None, 600).ok());
    let said = page.and_then(|page| page.entries.into_iter().rfind(|entry| entry.kind == EntryKind::Reply));
    Ok(said
        .filter(|said| said.at.is_some_and(|at| at.as_millisecond() >= since))
        .map(|said| text::line(&said.text, SAID_CHARS)))
}
