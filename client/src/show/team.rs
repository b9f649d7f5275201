use jiff::Timestamp;

use super::{Show, table};
use crate::text::{count, line, seconds_since, span};
use crate::wire::{Machine, Membership, Team, TeamInvitation, Transit};

/// Enough of a key for two people to compare.
const KEY_CHARS: usize = 16;

impl Show for TeamInvitation {
    fn show(&self, now: Timestamp) -> String {
        format!(
            "This lets one machine join within {}. Pass it on privately, and run there:\n\n\
             synapse team join --credentials FILE {}\n",
            span(seconds_since(now, self.expires_at) + 1),
            self.invitation
        )
    }
}

impl Show for Team {
    fn show(&self, _: Timestamp) -> String {
        let [name, url, problem] =
            [&self.name, &self.url, &self.problem].map(|text| line(text.as_deref().unwrap_or_default(), 400));
        let mut text = match self.membership {
            Membership::None => {
                return "This machine is in no team. See `synapse team create` and `synapse team join`.\n".into();
            }
            Membership::Ended => {
                return format!("This machine is not in the team: {problem}. Ask for a new invitation.\n");
            }
            Membership::Joining => format!("This machine is joining as {name}, once the founder's machine answers.\n"),
            Membership::Member => format!("This machine is {name}.\n"),
        };
        text += &match (self.connected, &self.problem) {
            (true, _) => format!("Connected to {url}.\n"),
            (false, None) => format!("Connecting to {url}.\n"),
            (false, Some(_)) => format!("Waiting for the server at {url}: {problem}.\n"),
        };
        if self.dropped > 0 {
            text += &format!("Dropped {} that failed a check; broker.log says why.\n", count(self.dropped, "payload"));
        }
        text + "\n" + &table(["MACHINE", "STATE", "KEY", "SHARES", "MAIL"], self.machines.iter().map(row))
    }
}

fn row(machine: &Machine) -> [String; 5] {
    let waiting = [(machine.waiting_for_server, Transit::Server), (machine.waiting_for_machine, Transit::Machine)];
    let waiting = waiting.iter().filter(|(messages, _)| *messages > 0).map(|(messages, on)| format!("{messages} {on}"));
    [
        if machine.founder { format!("{} (founder)", machine.name) } else { machine.name.clone() },
        if machine.online { "online" } else { "offline" }.into(),
        machine.key.chars().take(KEY_CHARS).collect(),
        line(&machine.agents.join(", "), 60),
        waiting.collect::<Vec<_>>().join(", "),
    ]
}
