//! Mail between machines. Both keep the message, and a delivery on the sender's moves with the other's receipts.

use std::collections::HashMap;

use anyhow::Result;
use synapse_client::wire::{self, Id, MessageId, Reach, State as Doing, ThreadId, Transit, WakeId};

use super::protocol::{Alias, Fate, Frame, Letter, ShareId};
use super::seal::MachineId;
use super::{Team, aliases, context, machine_in, machines, outbox, refs, remotes, shares};
use crate::agents::{Agent, AgentId};
use crate::mail::{self, Occasion, Place, lease};
use crate::refusal::refuse;
use crate::state::State;
use crate::wakes::{self, Lineage, Prospect};

/// Puts a message that has just been stored in the outbox, once for each other machine among its recipients.
pub fn forward(
    s: &mut State,
    id: MessageId,
    sender: AgentId,
    to: &[Agent],
    awaits: bool,
    wake: Option<WakeId>,
) -> Result<()> {
    let mut machines: HashMap<MachineId, Vec<ShareId>> = HashMap::new();
    for agent in to.iter().filter(|agent| agent.machine().is_some()) {
        if let Some((machine, share)) = remotes::place(s, agent.id)? {
            machines.entry(machine).or_default().push(share);
        }
    }
    if machines.is_empty() {
        return Ok(());
    }
    let (team, from) = (Team::required(s)?, shares::required(s, sender)?);
    // A turn that this wakes should find what led up to it.
    context::push(s, Some(sender))?;
    let message = mail::message(s, id, sender)?;
    let chain = wake.map(|wake| wakes::place_in_chain(s, wake)).transpose()?;
    for (machine, to) in machines {
        let letter = Letter {
            thread: aliases::of(s, &team, message.thread)?,
            reply_to: message.reply_to.map(|question| aliases::of(s, &team, question)).transpose()?,
            chain: chain.map(|(chain, depth)| aliases::of(s, &team, chain).map(|chain| (chain, depth))).transpose()?,
            intent: message.intent,
            priority: message.priority,
            of_commit: s.value("SELECT of_commit FROM messages WHERE id = ?", [id.0])?,
            sent_at: s.now,
            text: message.text.clone(),
            refs: message.refs.iter().map(refs::outgoing).collect(),
            id: id.0,
            from,
            to,
            awaits,
        };
        outbox::queue(s, machine, &Frame::Letter(letter), Some(id))?;
    }
    Ok(())
}

/// What the sender is told at once.
pub fn outlook(s: &State, recipient: &Agent) -> Result<String> {
    let (name, machine) = (&recipient.name, recipient.machine().unwrap_or_default());
    let online = remotes::place(s, recipient.id)?.is_some_and(|(machine, _)| s.team.presence.is_online(machine));
    let when = match s.team.presence.state_of(recipient.id) {
        _ if !s.team.connected => return Ok(format!("{}; this goes to {name} once that is back", Transit::Server)),
        _ if !online => return Ok(format!("{}; {name} gets this once {machine} is back", Transit::Machine)),
        (_, Reach::Inbox) => "sees it when it checks its inbox",
        _ if remotes::is_owner(recipient) => "sees it when they check their inbox",
        (Doing::Offline, _) => "is offline, so it waits there",
        (Doing::Working, _) => "is working and sees it after its next tool call",
        (Doing::Waiting, _) => "is waiting on its person",
        (Doing::Idle, _) => "is idle and sees it with its next prompt, unless its owner lets this wake it",
    };
    Ok(format!("on its way to {machine}, where {name} {when}"))
}

/// What holds `message` up on its way to the agent called `name`, if that is on another machine.
pub fn transit(s: &State, message: MessageId, name: &str) -> Result<Option<Transit>> {
    let Some(machine) = machine_in(name) else { return Ok(None) };
    let stored =
        "SELECT stored_at IS NOT NULL FROM outbox INDEXED BY outbox_of_message JOIN machines ON machines.id = machine
                  WHERE message = ? AND name = ?";
    Ok(s.find(stored, (message.0, machine))?.map(|stored| if stored { Transit::Machine } else { Transit::Server }))
}

/// The limits are this machine's, and a recipient that can't take it doesn't fail the rest.
pub fn receive(s: &mut State, team: &Team, machine: MachineId, mut letter: Letter) -> Result<()> {
    let Some(sender) = remotes::listed(s, machine, letter.from)? else { refuse!("its sender is not shared") };
    let alias = Alias { machine, id: letter.id };
    if letter.text.trim().is_empty() || aliases::local::<'m'>(s, team, &alias)?.is_some() {
        refuse!("its message is empty, or has the number of an earlier one");
    }
    let refs = refs::incoming(letter.refs, &machines::name(s, &machine)?)?;
    letter.to.sort_unstable();
    letter.to.dedup();
    let mut to = Vec::new();
    for share in letter.to {
        let fate = match shares::agent(s, share)?.filter(|agent| agent.registered) {
            None => Fate::Unshared,
            Some(_) if letter.text.len() > s.config.mail.max_bytes.0 => Fate::TooLong,
            Some(agent) if mail::unread(s, agent.id)? as usize >= s.config.mail.max_unread.0 => Fate::Full,
            Some(agent) => {
                to.push(agent);
                continue;
            }
        };
        tracing::warn!("team: turned away a message from {}: {}", sender.name, reason(fate));
        outbox::queue(s, machine, &Frame::Receipt { message: letter.id, agent: share, fate }, None)?;
    }
    if to.is_empty() {
        return Ok(());
    }
    let place = Place {
        thread: thread(s, team, machine, &letter.thread, &sender, &to)?,
        reply_to: letter.reply_to.map(|question| question_seen(s, team, &question, &sender)).transpose()?.flatten(),
        occasion: letter.of_commit.then_some(Occasion::Commit),
        by_model: false,
    };
    let lineage = letter.chain.map(|(chain, depth)| lineage(s, team, &chain, depth)).transpose()?.unwrap_or_default();
    let content = wire::Letter {
        text: letter.text,
        intent: letter.intent,
        priority: letter.priority,
        wake_on_reply: letter.awaits,
        ..wire::Letter::default()
    };
    let filed = mail::file(s, sender.id, &to, &place, &content, &refs, lineage)?;
    s.execute("UPDATE messages SET written_at = ? WHERE id = ?", (letter.sent_at.clamp(0, s.now), filed.message.0))?;
    aliases::remember(s, &alias, filed.message)?;
    if letter.thread.machine != team.machine {
        aliases::remember(s, &letter.thread, filed.thread)?;
    }
    let unwoken = to.iter().zip(&filed.prospects).filter(|(_, prospect)| matches!(prospect, Prospect::No(_)));
    unwoken.into_iter().try_for_each(|(agent, _)| report(s, filed.message, agent.id, Fate::NotWoken))
}

/// A machine can add to a thread that it began, or in which its agent or one of the recipients has a part.
fn thread(
    s: &State,
    team: &Team,
    machine: MachineId,
    alias: &Alias,
    sender: &Agent,
    to: &[Agent],
) -> Result<Option<ThreadId>> {
    let Some(thread): Option<ThreadId> = aliases::local(s, team, alias)? else { return Ok(None) };
    let members: Vec<AgentId> = s.column("SELECT agent FROM members WHERE thread = ?", [thread.0])?;
    let belongs = alias.machine == machine || to.iter().chain([sender]).any(|agent| members.contains(&agent.id));
    Ok(belongs.then_some(thread))
}

/// An agent can answer only what it sent or was sent.
fn question_seen(s: &State, team: &Team, alias: &Alias, sender: &Agent) -> Result<Option<MessageId>> {
    let Some(message) = aliases::local(s, team, alias)? else { return Ok(None) };
    Ok(mail::is_visible(s, message, sender.id)?.then_some(message))
}

fn lineage(s: &State, team: &Team, alias: &Alias, depth: u32) -> Result<Lineage> {
    let chain = match aliases::local(s, team, alias)? {
        Some(chain) if alias.machine != team.machine || wakes::is_chain(s, chain)? => chain,
        Some(_) => refuse!("it names a chain of this machine's that there never was"),
        None => wakes::reserve_chain(s)?,
    };
    if alias.machine != team.machine {
        aliases::remember(s, alias, chain)?;
    }
    Lineage::from_afar(s, chain, depth)
}

/// Tells the machine that `message` came from, if it is another, what became of it at `agent`.
pub fn report(s: &State, message: MessageId, agent: AgentId, fate: Fate) -> Result<()> {
    let Some(alias) = aliases::foreign(s, message)? else { return Ok(()) };
    let receipt = |agent| outbox::queue(s, alias.machine, &Frame::Receipt { message: alias.id, agent, fate }, None);
    shares::ever(s, agent)?.into_iter().try_for_each(receipt)
}

/// An agent that has had several ids answers under each, and only the one that was written to counts.
pub fn receipt(s: &mut State, machine: MachineId, message: i64, agent: ShareId, fate: Fate) -> Result<()> {
    remotes::known(s, machine, agent)?.map_or(Ok(()), |agent| settle(s, Id(message), &agent, fate))
}

fn settle(s: &mut State, message: MessageId, agent: &Agent, fate: Fate) -> Result<()> {
    let queued = "SELECT sender FROM deliveries JOIN messages ON id = message WHERE message = ? AND recipient = ? AND state = 'queued'";
    let Some(sender) = s.find(queued, (message.0, agent.id))? else { return Ok(()) };
    let outcome = match fate {
        Fate::Seen => return lease::deliver(s, message, agent.id),
        Fate::NotWoken => format!("did not wake {} and stays queued", agent.name),
        Fate::Unshared | Fate::Full | Fate::TooLong | Fate::MachineGone => {
            let refuse = "UPDATE deliveries SET state = 'refused' WHERE message = ? AND recipient = ?";
            s.execute(refuse, (message.0, agent.id))?;
            s.execute("DELETE FROM questions WHERE message = ? AND askee = ?", (message.0, agent.id))?;
            format!("was not delivered to {}", agent.name)
        }
    };
    mail::notify(s, sender, &format!("Your {message} {outcome}: {}.", reason(fate)))
}

fn reason(fate: Fate) -> &'static str {
    match fate {
        Fate::Seen => "it has been seen",
        Fate::NotWoken => "a limit or a setting on that machine stopped the wake, and only its owner can lift that",
        Fate::Unshared => "the recipient is not shared",
        Fate::Full => "the recipient's inbox is full",
        Fate::TooLong => "it is over the size limit of the recipient's machine",
        Fate::MachineGone => "the two machines are no longer in one team, and its arrival was never confirmed",
    }
}

/// Tells the senders of what `machine` has not confirmed, and now never will.
pub fn give_up(s: &mut State, machine: MachineId) -> Result<()> {
    let unconfirmed =
        "SELECT message, recipient FROM outbox JOIN deliveries USING (message) JOIN remotes ON agent = recipient
                       WHERE outbox.machine = ?1 AND remotes.machine = ?1";
    for (message, agent) in s.all(unconfirmed, [machine])? {
        settle(s, Id(message), &s.agent(agent)?, Fate::MachineGone)?;
    }
    Ok(())
}
