//! From a message that may wake its recipient to the wake, or to the reason why there is none.

use anyhow::Result;
use synapse_client::wire::{Id, Intent, Kind, MessageId, Outcome, Ref, Route, State as Doing, WakeId};

use super::ledger::{self, Subject};
use super::policy::{self, Decision, Limit};
use super::{Lineage, Wake, audit, doorbell, receipt};
use crate::agents::{AgentId, OPERATOR, Session};
use crate::links;
use crate::mail::{self, Occasion, lease};
use crate::state::{Ms, State};
use crate::store::{Json, Word};
use crate::team::{self, Fate};
use crate::turns::Turn;

const WAKE_ON_REPLY: &str = "wake-on-reply";
const APPROVAL: &str = "approval";
const HANDOFF: &str = "handoff by the operator";
const CHANNEL: &str = "channel";

/// A host overrules a hook that prolongs one turn too often, and the mail would be lost with it.
/// After this many the turn ends, and the doorbell takes over.
const MAX_CONTINUATIONS: u32 = 5;

/// A message that has just been stored.
pub struct News {
    pub message: MessageId,
    pub sender: AgentId,
    pub lineage: Lineage,
    /// It answers a question whose asker wanted to be woken.
    pub wake_on_reply: bool,
    pub occasion: Option<Occasion>,
}

/// What the sender is told.
pub enum Prospect {
    NotDue,
    Now,
    /// Completes "it is woken …".
    Later(String),
    No(String),
}

struct Due {
    message: MessageId,
    rule: String,
    parent: Option<WakeId>,
    held: bool,
    subject: Subject,
}

pub fn on_mail(s: &mut State, recipient: AgentId, news: &News) -> Result<Prospect> {
    let rule = match news.wake_on_reply {
        true => Some(WAKE_ON_REPLY.to_owned()),
        false if news.occasion == Some(Occasion::OperatorsHandoff) => Some(HANDOFF.to_owned()),
        false => rule(s, news.sender, recipient, news.message)?,
    };
    let Some(rule) = rule else { return Ok(Prospect::NotDue) };
    // What the sender's turn has spent since its last hook counts too.
    if let Some(parent) = news.lineage.parent {
        super::read_meters(s, Wake::load(s, parent)?.agent)?;
    }
    let insert = "INSERT INTO due (recipient, message, rule, parent, far_chain, far_depth) VALUES (?, ?, ?, ?, ?, ?)";
    let (chain, depth) = news.lineage.afar.map(|(chain, depth)| (chain.0, depth)).unzip();
    s.execute(insert, (recipient, news.message.0, rule, news.lineage.parent.map(|wake| wake.0), chain, depth))?;
    if news.occasion == Some(Occasion::Commit) && s.doing(news.sender) != Doing::Idle {
        hold_commits(s, news.sender, s.now + s.config.wakes.commit_seconds.ms())?;
    }
    consider(s, recipient, Some(news.message))
}

/// Commits in a row make one wake: when their author's turn ends, or it has made none for a while.
pub(super) fn hold_commits(s: &State, author: AgentId, until: Ms) -> Result<()> {
    let update = "UPDATE due SET not_before = ?2 WHERE not_before <> ?2 AND (SELECT of_commit AND sender = ?1 FROM messages WHERE id = message)";
    s.execute(update, (author, until)).map(drop)
}

/// The person's approval wakes the agent that waited for it, as the start of a new chain.
pub fn on_approval(s: &mut State, agent: AgentId, message: MessageId) -> Result<Prospect> {
    s.execute("INSERT INTO due (recipient, message, rule) VALUES (?, ?, ?)", (agent, message.0, APPROVAL))?;
    consider(s, agent, Some(message))
}

pub fn no_longer_due(s: &State, agent: AgentId, message: MessageId) -> Result<()> {
    s.execute("DELETE FROM due WHERE recipient = ? AND message = ?", (agent, message.0)).map(drop)
}

/// For a new session of the agent, which never asked to be woken.
pub fn forget_wake_on_reply(s: &State, agent: AgentId) -> Result<()> {
    s.execute("UPDATE questions SET wakes = 0 WHERE asker = ? AND wakes", [agent])?;
    s.execute("DELETE FROM due WHERE recipient = ? AND rule = ?", (agent, WAKE_ON_REPLY)).map(drop)
}

/// The subscription under which a message may wake `recipient` now.
fn rule(s: &State, sender: AgentId, recipient: AgentId, message: MessageId) -> Result<Option<String>> {
    let about = "SELECT intent, answers IS NOT NULL, of_commit, refs FROM messages JOIN deliveries ON message = id WHERE id = ? AND recipient = ?";
    let (Word(intent), answers, of_commit, Json::<Vec<Ref>>(refs)) = s.one(about, (message.0, recipient))?;
    let by_intent = match intent {
        Intent::Ask => Some(Kind::Ask),
        Intent::Request => Some(Kind::Request),
        Intent::Warn => Some(Kind::Warn),
        Intent::Inform => bool::then_some(of_commit, Kind::Commit),
    };
    let kinds: Vec<Kind> = by_intent.into_iter().chain(bool::then_some(answers, Kind::Reply)).collect();
    if let Some(kind) = links::matching(s, sender, recipient, &kinds, &refs)? {
        return Ok(Some(format!("subscription to {kind}")));
    }
    Ok(s.session(recipient)?.is_some_and(|session| s.bells.has_channel(&session)).then(|| CHANNEL.into()))
}

/// What is still due to `agent` under today's rules, the deepest first: a wake that serves several
/// chains is charged to the one that is nearest its end.
fn still_due(s: &State, agent: AgentId) -> Result<Vec<Due>> {
    let due = "SELECT due.message, sender, due.rule, held, wakes.id, coalesce(far_chain, chain), coalesce(far_depth, depth, 0) + 1
               FROM due JOIN messages ON messages.id = due.message LEFT JOIN wakes ON wakes.id = due.parent
               WHERE recipient = ? AND not_before <= ? ORDER BY 7 DESC, 1";
    let mut still = Vec::new();
    for (message, source, rule, held, parent, chain, depth) in
        s.all::<(_, _, String, _, Option<i64>, Option<i64>, _)>(due, (agent, s.now))?
    {
        let message = Id(message);
        let rule = if [WAKE_ON_REPLY, APPROVAL, HANDOFF].contains(&rule.as_str()) {
            Some(rule)
        } else {
            self::rule(s, source, agent, message)?
        };
        let subject = Subject { agent, source, chain: chain.map(Id), depth, charged_as: None };
        match rule {
            Some(rule) => still.push(Due { message, rule, parent: parent.map(Id), held, subject }),
            None => no_longer_due(s, agent, message)?,
        }
    }
    Ok(still)
}

pub(super) fn any_due(s: &State, agent: AgentId) -> Result<bool> {
    still_due(s, agent)?;
    s.exists("SELECT 1 FROM due WHERE recipient = ?", [agent])
}

pub(super) fn consider_all(s: &mut State) -> Result<()> {
    let waiting = "SELECT agent FROM sessions INDEXED BY sessions_live WHERE ended_at IS NULL AND EXISTS (SELECT 1 FROM due WHERE recipient = agent)";
    s.column(waiting, ())?.into_iter().try_for_each(|agent| consider(s, agent, None).map(drop))
}

/// Rings for `agent` if it is due a wake and can take one. The answer is about `fresh`, whose sender is waiting.
fn consider(s: &mut State, agent: AgentId, fresh: Option<MessageId>) -> Result<Prospect> {
    let Some(session) = s.running_session(agent)? else {
        // A script reads its inbox, and is never woken.
        if !s.agent(agent)?.script {
            obstructed(s, agent, "it is offline")?;
        }
        return Ok(Prospect::NotDue);
    };
    if s.doing(agent) != Doing::Idle {
        return Ok(Prospect::NotDue);
    }
    if let Some(why) = doorbell::obstacle(s, &session) {
        // The same goes for a host that has only the inbox.
        if session.host.facts().delivers() {
            obstructed(s, agent, &why)?;
        }
        return Ok(Prospect::No(why));
    }
    if Wake::outstanding(s, agent)?.is_some() {
        return Ok(Prospect::Now);
    }
    let settling = s
        .activity
        .get(&agent)
        .and_then(|activity| activity.rested_at)
        .is_some_and(|at| s.since(at) < s.config.wakes.settle_seconds.ms());
    if settling || !lease::available(s, agent, None)? {
        // Nothing is recorded yet, but the sender should hear now if the answer is going to be no.
        let due = still_due(s, agent)?.into_iter().find(|due| Some(due.message) == fresh);
        return Ok(
            match due
                .map(|due| ledger::facts(s, &due.subject))
                .transpose()?
                .map(|facts| policy::decide(&s.config, &facts))
            {
                Some(Decision::Hold(hold)) => Prospect::Later(hold.until()),
                Some(Decision::Refuse(limit)) => Prospect::No(format!("{limit}. {}", limit.remedy())),
                Some(Decision::Wake) | None => Prospect::Later("in a moment".into()),
            },
        );
    }
    let route = if s.bells.has_channel(&session) { Route::Channel } else { Route::Doorbell };
    let (wake, prospect) = decide(s, &session, route, fresh)?;
    if let Some(wake) = wake {
        doorbell::ring(s, &session, &wake)?;
        if route == Route::Channel {
            audit::record_mail(s, wake.id)?;
        }
    }
    Ok(prospect)
}

/// A ring that is on its way has its own entry in the log.
fn obstructed(s: &mut State, agent: AgentId, why: &str) -> Result<()> {
    match still_due(s, agent)?.first() {
        Some(due) if Wake::outstanding(s, agent)?.is_none() => record_hold(s, due, why),
        _ => Ok(()),
    }
}

/// What holds one message holds them all, and is logged once.
fn record_hold(s: &mut State, due: &Due, why: &str) -> Result<()> {
    if !due.held {
        record(s, due, why, None, Outcome::Held)?;
        s.execute("UPDATE due SET held = 1 WHERE recipient = ?", [due.subject.agent])?;
    }
    Ok(())
}

/// The wake that continues a turn which is ending, if mail is due one.
pub fn prolong(s: &mut State, turn: &Turn) -> Result<Option<WakeId>> {
    let possible = turn.session.host.facts().delivers()
        && s.exists("SELECT 1 FROM due WHERE recipient = ?", [turn.agent])?
        && s.activity_of(turn.agent).continued < MAX_CONTINUATIONS
        && doorbell::objection(s, turn.session)?.is_none()
        && Wake::outstanding(s, turn.agent)?.is_none()
        && lease::available(s, turn.agent, turn.pid)?;
    let Some(mut wake) =
        possible.then(|| decide(s, turn.session, Route::TurnEnd, None)).transpose()?.and_then(|(wake, _)| wake)
    else {
        return Ok(None);
    };
    s.activity_of(turn.agent).continued += 1;
    receipt::begin(s, turn.session, &mut wake)?;
    Ok(Some(wake.id))
}

/// Puts each due message to the policy and records the answer. At most one wake comes of it.
fn decide(
    s: &mut State,
    session: &Session,
    route: Route,
    fresh: Option<MessageId>,
) -> Result<(Option<Wake>, Prospect)> {
    let mut prospect = Prospect::NotDue;
    for due in still_due(s, session.agent)? {
        let is_fresh = Some(due.message) == fresh;
        match policy::decide(&s.config, &ledger::facts(s, &due.subject)?) {
            Decision::Wake => {
                return Ok((Some(record(s, &due, &due.rule, Some(route), Outcome::Rung)?), Prospect::Now));
            }
            Decision::Hold(hold) => {
                record_hold(s, &due, &hold.to_string())?;
                return Ok((
                    None,
                    if matches!(prospect, Prospect::No(_)) { prospect } else { Prospect::Later(hold.until()) },
                ));
            }
            Decision::Refuse(limit) => {
                let refusal = record(s, &due, &limit.to_string(), None, Outcome::Refused)?;
                no_longer_due(s, session.agent, due.message)?;
                tell_of_refusal(s, &refusal, &limit, !is_fresh)?;
                if is_fresh {
                    prospect = Prospect::No(format!("{limit}. {}", limit.remedy()));
                }
            }
        }
    }
    Ok((None, prospect))
}

pub(super) fn tell_of_refusal(s: &mut State, wake: &Wake, limit: &Limit, sender_too: bool) -> Result<()> {
    let (name, remedy) = (s.name(wake.agent)?, limit.remedy());
    if sender_too && wake.source != OPERATOR {
        team::report(s, wake.message, wake.agent, Fate::NotWoken)?;
        mail::notify(
            s,
            wake.source,
            &format!("Your {} did not wake {name} and stays queued: {limit}. {remedy}.", wake.message),
        )?;
    }
    mail::notify(
        s,
        OPERATOR,
        &format!("{} could not wake {name}: {limit}. {remedy}. See `synapse log`.", s.name(wake.source)?),
    )
}

fn record(s: &mut State, due: &Due, rule: &str, route: Option<Route>, outcome: Outcome) -> Result<Wake> {
    let Subject { agent, source, chain, depth, .. } = due.subject;
    let id = s.insert(
        "INSERT INTO wakes (at, moved_at, agent, source, message, chain, depth, parent, rule, route, outcome, secret)
         VALUES (?1, ?1, ?2, ?3, ?4, coalesce(?5, 0), ?6, ?7, ?8, ?9, ?10, ?11)",
        (
            s.now,
            agent,
            source,
            due.message.0,
            chain.map(|chain| chain.0),
            depth,
            due.parent.map(|wake| wake.0),
            rule,
            route.map(Route::word),
            outcome.word(),
            format!("{:08x}", rand::random::<u32>()),
        ),
    )?;
    s.execute("UPDATE wakes SET chain = id WHERE id = ? AND chain = 0", [id])?;
    let wake = Wake::load(s, Id(id))?;
    wake.publish(s)?;
    Ok(wake)
}
