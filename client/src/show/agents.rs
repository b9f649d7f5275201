use jiff::Timestamp;

use super::{Show, table};
use crate::frame::inline;
use crate::text::{amount, count, harmless, line, span};
use crate::wire::{Agent, Broker, Created, OPERATOR, Reach, Renamed, Roster, Standing, State, Subscription};

fn agents(agents: &[Agent], you: Option<&str>) -> String {
    let rows = agents.iter().map(|agent| {
        let reach = match agent.reach {
            Reach::Wake => "hooks, wakes",
            Reach::Hooks => "hooks",
            Reach::Inbox => "inbox only",
            Reach::Later => "mail waits",
        };
        let text = |field: &Option<String>| field.clone().unwrap_or_default();
        [
            if you == Some(&agent.name) { format!("{} (you)", agent.name) } else { agent.name.clone() },
            text(&agent.host) + &agent.label.as_ref().map(|label| format!(" in {label}")).unwrap_or_default(),
            if agent.state == State::Waiting { "waiting on the person".into() } else { agent.state.to_string() },
            agent.unread.to_string(),
            reach.into(),
            links(agent),
            text(&agent.branch),
            text(&agent.folder),
            line(agent.doing.as_ref().or(agent.description.as_ref()).map_or("", String::as_str), 60),
        ]
    });
    table(["NAME", "HOST", "STATE", "UNREAD", "REACH", "LINKS", "BRANCH", "FOLDER", "DOING"], rows)
}

fn links(agent: &Agent) -> String {
    let reads =
        agent.reads.iter().map(|name| format!("{} {name}", if agent.shares.contains(name) { '⇄' } else { '⇠' }));
    let shares = agent.shares.iter().filter(|name| !agent.reads.contains(name)).map(|name| format!("⇢ {name}"));
    line(&reads.chain(shares).collect::<Vec<_>>().join(" "), 60)
}

impl Show for Roster {
    fn show(&self, _: Timestamp) -> String {
        let mut text = match self.agents.is_empty() {
            true => "No agents are running. Run `synapse setup` once, then start your agents as usual.\n".into(),
            false => agents(&self.agents, self.you.as_deref()),
        };
        if self.hidden > 0 {
            text += &format!("{} more offline: synapse peers --all\n", self.hidden);
        }
        text
    }
}

impl Show for Broker {
    fn show(&self, _: Timestamp) -> String {
        let health = &self.health;
        let uptime = span(health.uptime_seconds);
        let mut text = format!(
            "address  {}\npid      {}\nversion  {}\nuptime   {uptime}\n",
            health.url, health.pid, health.version
        );
        text.extend(health.problems.iter().map(|problem| format!("problem  {}\n", harmless(problem))));
        match self.agents.is_empty() {
            true => text + "agents   none\n",
            false => text + "\n" + &agents(&self.agents, None),
        }
    }
}

impl Show for Standing {
    fn show(&self, now: Timestamp) -> String {
        let mut lines = Vec::new();
        match (&self.name, &self.agent) {
            (_, Some(agent)) => {
                let about: Vec<_> = agent.host.iter().chain(&agent.folder).map(|part| line(part, 200)).collect();
                let about = if about.is_empty() { String::new() } else { format!(" ({})", about.join(", ")) };
                lines.push(format!("You are {}{about}.", agent.name));
                lines.extend((!agent.reads.is_empty()).then(|| format!("⇠ reads {}", agent.reads.join(", "))));
                lines.extend((!agent.shares.is_empty()).then(|| format!("⇢ shares with {}", agent.shares.join(", "))));
            }
            (Some(name), None) if name == OPERATOR => lines.push(format!("You are the {name}.")),
            (_, None) => {}
        }
        lines.extend(self.note.iter().map(|note| harmless(note).into_owned()));
        if self.unread > 0 {
            lines.push(format!(
                "✉ {} from {}: synapse inbox",
                count(self.unread, "unread message"),
                self.unread_from.join(", ")
            ));
        }
        lines.extend(
            (self.notices > 0).then(|| format!("{} from Synapse: synapse inbox", count(self.notices, "notice"))),
        );
        lines.extend(
            (self.approvals > 0).then(|| format!("{} waiting: synapse approvals", count(self.approvals, "approval"))),
        );
        lines.extend(self.armed.then(|| "Gated actions, such as pushing, wait for the person in this turn.".into()));
        lines.extend(self.subscriptions.iter().map(|Subscription { agent, from, on, paths }| {
            let on: Vec<_> = on.iter().map(|kind| kind.word()).collect();
            let paths = if paths.is_empty() { String::new() } else { format!(", for {}", paths.join(" ")) };
            format!("{from} wakes {agent} on {}{}.", on.join(", "), inline(&paths, 200))
        }));
        lines.extend(self.held.iter().map(|why| format!("No wakes now: {why}.")));
        lines.extend(self.budgets.iter().map(|budget| {
            let wakes = budget.max_wakes.saturating_sub(budget.wakes);
            let tokens = amount(budget.max_tokens.saturating_sub(budget.tokens));
            let (scope, max_wakes, max_tokens) = (&budget.scope, budget.max_wakes, amount(budget.max_tokens));
            format!("left for {scope}: {wakes} of {max_wakes} wakes, {tokens} of {max_tokens} tokens")
        }));
        lines.into_iter().map(|line| line + "\n").collect::<String>() + &self.broker.show(now)
    }
}

impl Show for Renamed {
    fn show(&self, _: Timestamp) -> String {
        let adopted = match self.adopted {
            true => format!(
                " It took over that agent's links and history, and has {}.",
                count(self.unread, "unread message")
            ),
            false => String::new(),
        };
        format!("{} is now {}.{adopted}\n", self.was, self.name)
    }
}

impl Show for Created {
    fn show(&self, _: Timestamp) -> String {
        let mut text = format!("Created {} in {}. Mail for it waits until it is opened.\n", self.name, self.folder);
        text.extend(self.wrote.iter().map(|file| format!("  wrote {file}\n")));
        text.extend(self.kept.iter().map(|file| format!("  kept {file}, which was there already\n")));
        text += "Open it with one of:\n";
        text.extend(self.open.iter().map(|command| format!("  {command}\n")));
        harmless(&text).into_owned()
    }
}
