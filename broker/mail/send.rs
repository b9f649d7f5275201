//! Storing a message, in the right thread, and telling the sender what becomes of it.

use anyhow::Result;
use synapse_client::wire::{
    self, Delivery, Id, Intent, Letter, MessageId, Reach, Receipt, Sent, State as Doing, ThreadId, What,
};

use super::{questions, recipients, refs};
use crate::agents::{self, Agent, AgentId, Asker, OPERATOR};
use crate::refusal::{Refusal, refuse};
use crate::state::State;
use crate::store::Json;
use crate::wakes::{self, Lineage};
use crate::{gates, team};

/// Where a message goes in the conversation.
#[derive(Default)]
pub struct Place {
    pub thread: Option<ThreadId>,
    pub reply_to: Option<MessageId>,
    pub occasion: Option<Occasion>,
    /// A model chose what it replies to, and may have got the id wrong.
    pub by_model: bool,
}

/// A message that has been stored.
pub struct Filed {
    pub message: MessageId,
    pub thread: ThreadId,
    answers: Option<MessageId>,
    /// One for each recipient.
    pub prospects: Vec<wakes::Prospect>,
}

/// Why Synapse writes a message in an agent's name.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Occasion {
    Claim,
    Commit,
    Handoff,
    /// The person asked for it, so it wakes without a subscription.
    OperatorsHandoff,
}

pub fn send(s: &mut State, asker: &Asker, call: wire::Send) -> Result<Sent> {
    let sender = asker.id()?;
    if let Some(sent) = sent_before(s, sender, &call.letter)? {
        return Ok(sent);
    }
    check_text(s, &call.letter.text)?;
    let (to, mut notes) = recipients::resolve(s, asker, &call.to)?;
    let mut place = Place { thread: call.thread, ..Place::default() };
    let by_subagent = asker.subagent || s.activity.get(&sender).is_some_and(|activity| activity.subagent_in_shell);
    match (call.thread, to.as_slice()) {
        (Some(_), _) if call.new_thread => refuse!("give either a thread or new_thread, not both"),
        (Some(thread), _)
            if !s.exists("SELECT 1 FROM members WHERE thread = ? AND agent = ?", (thread.0, sender))? =>
        {
            refuse!("you have no thread {thread}. `synapse threads` lists yours")
        }
        (None, [only]) if !call.new_thread && !call.to.trim_start().starts_with('@') && !by_subagent => {
            match questions::owed(s, sender, only.id, None)?.as_slice() {
                [] => {}
                [(question, thread)] => {
                    place = Place { thread: Some(*thread), reply_to: Some(*question), ..Place::default() }
                }
                several => {
                    let ids: Vec<String> = several.iter().map(|(question, _)| question.to_string()).collect();
                    notes.push(format!(
                        "This answers none of {}'s open questions ({}); use `synapse reply ID`.",
                        only.name,
                        ids.join(", ")
                    ));
                }
            }
        }
        _ => {}
    }
    post(s, asker, &to, place, call.letter, notes)
}

pub fn reply(s: &mut State, asker: &Asker, call: wire::Reply) -> Result<Sent> {
    let sender = asker.id()?;
    if let Some(sent) = sent_before(s, sender, &call.letter)? {
        return Ok(sent);
    }
    check_text(s, &call.letter.text)?;
    super::check_visible(s, call.message, sender)?;
    let (author, thread): (AgentId, i64) =
        s.one("SELECT sender, coalesce(thread, id) FROM messages WHERE id = ?", [call.message.0])?;
    let heir = questions::heir(s, call.message, sender)?.unwrap_or(author);
    // A reply to one's own message adds to it, for those who got it.
    let to = match sender == author || sender == heir {
        true => s.column("SELECT recipient FROM deliveries WHERE message = ? AND NOT inherited", [call.message.0])?,
        false => vec![heir],
    };
    let to = to.into_iter().map(|id| s.agent(id)).collect::<Result<Vec<_>>>()?;
    to.iter().try_for_each(|agent| recipients::check_receives(s, agent))?;
    post(
        s,
        asker,
        &to,
        Place { thread: Some(Id(thread)), reply_to: Some(call.message), ..Place::default() },
        call.letter,
        Vec::new(),
    )
}

/// A message in the person's name that comes of something they did, past any limit on unread mail.
pub fn send_as_operator(s: &mut State, to: AgentId, text: String) -> Result<MessageId> {
    let letter = Letter { text, ..Letter::default() };
    store(s, OPERATOR, &[s.agent(to)?], &Place::default(), &letter, &[]).map(|(message, _)| message)
}

/// The inner error is why the recipient can't take it.
pub fn report(
    s: &mut State,
    sender: AgentId,
    to: AgentId,
    letter: Letter,
    occasion: Occasion,
) -> Result<Result<Sent, String>> {
    let to = s.agent(to)?;
    if let Err(error) = recipients::check_receives(s, &to).and_then(|()| check_text(s, &letter.text)) {
        return Ok(Err(error.downcast::<Refusal>()?.to_string()));
    }
    let asker = Asker::on_behalf_of(sender);
    post(s, &asker, &[to], Place { occasion: Some(occasion), ..Place::default() }, letter, Vec::new()).map(Ok)
}

fn check_text(s: &State, text: &str) -> Result<()> {
    let (size, limit) = (text.len(), s.config.mail.max_bytes.0);
    if size > limit {
        refuse!(
            "the message is {size} bytes, over the limit of {limit}. Put it in a file and pass that with --ref, or raise max_bytes under [mail] in config.toml"
        );
    }
    if text.trim().is_empty() {
        refuse!("the message is empty; nothing was sent");
    }
    Ok(())
}

fn post(
    s: &mut State,
    asker: &Asker,
    to: &[Agent],
    place: Place,
    mut letter: Letter,
    mut notes: Vec<String>,
) -> Result<Sent> {
    let sender = asker.id()?;
    let refs = refs::resolve(s, asker, &letter.refs)?;
    notes.extend(
        refs.iter()
            .filter(|file| file.missing)
            .map(|file| format!("{} does not exist; the recipient is told so.", file.path)),
    );
    if (letter.intent.wants_answer() || letter.wake_on_reply) && !s.agent(sender)?.registered {
        letter.wake_on_reply = false;
        letter.intent = if letter.intent.wants_answer() { Intent::Inform } else { letter.intent };
        notes.push("No answer can reach you, since you are unregistered, so this asks for none. `synapse rename NAME` registers you.".into());
    }
    let parent = gates::guard(s, sender)?.wake.filter(|_| place.occasion != Some(Occasion::OperatorsHandoff));
    if letter.wake_on_reply && parent.is_some() {
        letter.wake_on_reply = false;
        notes.push("The answer won't wake you, since this turn was itself woken; only a subscription can.".into());
    }
    // A script is never woken, so its answer goes on with the chain that asked.
    let parent = match to {
        [asked] if place.thread.is_some() && sender != OPERATOR && s.agent(sender)?.script => {
            gates::guard(s, asked.id)?.wake
        }
        _ => parent,
    };
    let place = Place { by_model: asker.inside_host, ..place };
    let Filed { message, thread, answers, prospects } =
        file(s, sender, to, &place, &letter, &refs, Lineage::of(parent))?;
    team::forward(s, message, sender, to, letter.wake_on_reply, parent)?;
    let receipts = to.iter().zip(&prospects).map(|(to, prospect)| receipt(s, to, Delivery::Queued, prospect));
    Ok(Sent { message, thread, answers, receipts: receipts.collect::<Result<_>>()?, notes })
}

/// Stores a message that has passed its checks, with the questions that it asks and answers and the wakes that it is due.
pub fn file(
    s: &mut State,
    sender: AgentId,
    to: &[Agent],
    place: &Place,
    letter: &Letter,
    refs: &[wire::Ref],
    lineage: Lineage,
) -> Result<Filed> {
    let (message, thread) = store(s, sender, to, place, letter, refs)?;
    let mut answers = None;
    let mut prospects = Vec::new();
    for recipient in to {
        // In a thread, a message answers the one question that its recipient has open there.
        let question = match (place.reply_to, place.thread) {
            (Some(question), _) => Some(question),
            (None, Some(thread)) => Some(questions::owed(s, sender, recipient.id, Some(thread))?)
                .filter(|owed| owed.len() == 1)
                .map(|owed| owed[0].0),
            (None, None) => None,
        };
        let answered = question
            .map(|question| questions::answer(s, question, sender, recipient.id, message, place.by_model))
            .transpose()?
            .flatten();
        answers = answers.or(answered.as_ref().and(question));
        if letter.intent.wants_answer() || letter.wake_on_reply {
            questions::open(s, message, thread, sender, recipient.id, letter.wake_on_reply)?;
        }
        let news = wakes::News {
            message,
            sender,
            lineage,
            occasion: place.occasion,
            wake_on_reply: answered.is_some_and(|answered| answered.wakes),
        };
        prospects.push(match recipient.machine() {
            None => wakes::on_mail(s, recipient.id, &news)?,
            // Its own machine decides.
            Some(_) => wakes::Prospect::NotDue,
        });
    }
    Ok(Filed { message, thread, answers, prospects })
}

fn store(
    s: &mut State,
    sender: AgentId,
    to: &[Agent],
    place: &Place,
    letter: &Letter,
    refs: &[wire::Ref],
) -> Result<(MessageId, ThreadId)> {
    let id = s.insert(
        "INSERT INTO messages (thread, sender, intent, priority, reply_to, sent_at, request_id, refs, text, of_commit) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            place.thread.map(|thread| thread.0), sender, letter.intent.word(), letter.priority.word(), place.reply_to.map(|message| message.0),
            s.now, request_key(sender, letter), Json(refs), &letter.text, place.occasion == Some(Occasion::Commit),
        ),
    )?;
    let thread = place.thread.unwrap_or(Id(id));
    for recipient in to {
        s.execute(
            "INSERT INTO deliveries (message, recipient, priority) VALUES (?, ?, ?)",
            (id, recipient.id, letter.priority.word()),
        )?;
    }
    let parties: Vec<AgentId> = to.iter().map(|agent| agent.id).chain([sender]).collect();
    for member in parties.iter().chain([&OPERATOR]) {
        s.execute(
            "INSERT INTO members VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET last = excluded.last",
            (thread.0, member, id),
        )?;
    }
    let to = to.iter().map(|agent| agent.name.clone()).collect();
    s.record(&parties, What::Message { id: Id(id), thread, from: s.name(sender)?, to, intent: letter.intent })?;
    Ok((Id(id), thread))
}

/// Two senders may pick the same id.
fn request_key(sender: AgentId, letter: &Letter) -> Option<String> {
    letter.request_id.as_ref().map(|id| format!("{id}/{}", sender.0))
}

/// The answer to a retry.
pub fn sent_before(s: &mut State, sender: AgentId, letter: &Letter) -> Result<Option<Sent>> {
    let Some(id) = s.find("SELECT id FROM messages WHERE request_id = ?", [request_key(sender, letter)])? else {
        return Ok(None);
    };
    let message = super::message(s, Id(id), sender)?;
    let mut receipts = Vec::new();
    for recipient in &message.to {
        let agent = s.named(&recipient.name)?;
        receipts.push(receipt(s, &agent, recipient.state, &wakes::Prospect::NotDue)?);
    }
    let answers = s.value::<Option<i64>>("SELECT max(answers) FROM deliveries WHERE message = ?", [id])?.map(Id);
    Ok(Some(Sent { message: message.id, thread: message.thread, answers, receipts, notes: Vec::new() }))
}

fn receipt(s: &mut State, recipient: &Agent, state: Delivery, prospect: &wakes::Prospect) -> Result<Receipt> {
    use wakes::Prospect::{Later, No, NotDue, Now};
    let session = s.running_session(recipient.id)?;
    let name = &recipient.name;
    let outlook = match (agents::state_of(s, recipient, session.as_ref()), prospect) {
        _ if state == Delivery::Refused => format!("{name}'s machine did not take this"),
        _ if state != Delivery::Queued => format!("{name} has seen this"),
        _ if recipient.machine().is_some() => team::outlook(s, recipient)?,
        (_, Now) => format!("{name} is being woken"),
        ((Doing::Offline, _), _) => format!("{name} is offline; the message waits until it is back"),
        ((_, Reach::Inbox), _) if session.as_ref().is_none_or(|session| !session.host.facts().delivers()) => {
            format!("{name} sees this when it checks its inbox")
        }
        ((_, Reach::Inbox), _) => format!(
            "no hook of {name}'s has run yet; it sees this with its next prompt if they do, or when it checks its inbox"
        ),
        ((Doing::Working, _), _) => format!("{name} is working; it sees this after its next tool call"),
        ((Doing::Waiting, _), _) => format!("{name} is waiting on the person; it sees this once they have answered"),
        ((Doing::Idle, _), NotDue) => format!("{name} is idle; it sees this with its next prompt"),
        ((Doing::Idle, _), Later(when)) => format!("{name} is idle; it is woken {when}"),
        ((Doing::Idle, _), No(why)) => {
            format!("{name} is idle and can't be woken, so it sees this with its next prompt: {why}")
        }
    };
    Ok(Receipt { to: name.clone(), state, outlook })
}
