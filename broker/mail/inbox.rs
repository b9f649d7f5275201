//! Reading mail on purpose, rather than being handed it by a hook.

use anyhow::Result;
use synapse_client::frame;
use synapse_client::wire::{Delivery, Id, Inbox, Mail, Message, MessageId, PART_BYTES};

use super::lease::{self, Parcel};
use crate::agents::{AgentId, Asker};
use crate::refusal::refuse;
use crate::state::State;

/// Of several messages together.
const BYTES_IN_A_HOST: usize = 2 * PART_BYTES;
const BYTES_OUTSIDE: usize = 16 << 20;
const MAX_MESSAGES: u32 = 1_000;
const READ_AGAIN: u32 = 20;

/// Returns whose inbox it is, too.
pub fn inbox(s: &mut State, asker: &Asker, call: &Inbox) -> Result<(AgentId, Mail)> {
    let agent = s.agent(asker.as_reader()?)?;
    if !agent.registered {
        refuse!("{} is unregistered, so it gets no mail. `synapse rename NAME` registers it", agent.name);
    }
    if asker.inside_host && call.wait.is_some_and(|seconds| seconds > 0.0) {
        refuse!(
            "--wait is for scripts outside any agent. Here mail arrives by itself, with prompts and after tool calls, so carry on or end your turn"
        );
    }
    let mut mail = Mail {
        name: agent.name,
        messages: Vec::new(),
        notices: Vec::new(),
        part: None,
        more: 0,
        lease: None,
        broker: s.health(),
    };
    let free = lease::available(s, agent.id, asker.pid)?;
    let (mut parcel, mut in_parts) = (Parcel::default(), 0);
    let mut room = if asker.inside_host { BYTES_IN_A_HOST } else { BYTES_OUTSIDE };
    let longest =
        s.session(agent.id)?.filter(|_| asker.inside_host).map_or(usize::MAX, |session| session.host.longest_result());
    let would_be_cut = |message: &Message| frame::body(message).len() > longest;
    match call.message {
        Some(id) => {
            super::check_visible(s, id, agent.id)?;
            let message = super::message(s, id, agent.id)?;
            let part = call.part.or(would_be_cut(&message).then_some(1));
            parcel.messages.extend(one(message, part, &mut mail)?.filter(|_| free));
        }
        None if free => {
            for queued in super::queue(s, agent.id, MAX_MESSAGES)? {
                let message = super::message(s, queued.message, agent.id)?;
                if would_be_cut(&message) {
                    let Message { id, from, .. } = message;
                    mail.notices.push(format!(
                        "{id} from {from} is too long for one result. Read it in parts: synapse inbox {id} --part 1"
                    ));
                    in_parts += 1;
                    continue;
                }
                if message.text.len() > room && !mail.messages.is_empty() {
                    break;
                }
                room = room.saturating_sub(message.text.len());
                parcel.messages.push(message.id);
                mail.messages.push(message);
            }
            let notices: Vec<String>;
            (parcel.notices, notices) = super::notices(s, agent.id)?.into_iter().unzip();
            mail.notices.extend(notices);
        }
        None => {}
    }
    if call.all {
        let delivered = "SELECT message FROM deliveries INDEXED BY deliveries_to WHERE recipient = ? AND state <> 'queued' ORDER BY message DESC LIMIT ?";
        for id in s.column(delivered, (agent.id, READ_AGAIN))? {
            let mut message = super::message(s, Id(id), agent.id)?;
            super::threads::shorten(&mut message, &mut room);
            mail.messages.insert(0, message);
        }
    }
    mail.more = super::unread(s, agent.id)? - u32::try_from(parcel.messages.len())? - in_parts;
    if !parcel.is_empty() {
        mail.lease = Some(lease::grant(s, agent.id, asker.pid, &parcel)?);
    }
    Ok((agent.id, mail))
}

/// Puts one message, or one part of it, in `mail`. Returns its id if this delivers it.
fn one(mut message: Message, part: Option<usize>, mail: &mut Mail) -> Result<Option<MessageId>> {
    let id = message.id;
    if let Some(part) = part {
        let parts = message.text.len().div_ceil(PART_BYTES);
        if !(1..=parts).contains(&part) {
            refuse!("{id} has parts 1 to {parts}");
        }
        let boundary = |part: usize| message.text.ceil_char_boundary(part * PART_BYTES);
        message.text = message.text[boundary(part - 1)..boundary(part)].to_owned();
        mail.part = Some((part, parts));
    }
    let unread = message.to.iter().any(|recipient| recipient.name == mail.name && recipient.state == Delivery::Queued);
    mail.messages.push(message);
    Ok((unread && mail.part.is_none_or(|(part, parts)| part == parts)).then_some(id))
}
