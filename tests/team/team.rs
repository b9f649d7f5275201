//! Machines, and a team of them.

use std::ops::Deref;

use serde_json::Value;

use crate::server::{Cable, Server};
use crate::world::*;

/// Each machine's name, and its person's user on the server. The first founds the team.
const MACHINES: [(&str, &str); 3] = [("laptop", "first"), ("build", "second"), ("container", "third")];

pub struct Machine {
    world: World,
    pub name: &'static str,
    pub cable: Cable,
}

impl Deref for Machine {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Machine {
    /// One that is in no team yet, with its credential in the file `credential`.
    pub fn new(server: &Server, index: usize, config: &str) -> Self {
        let (name, user) = MACHINES[index];
        let machine = Self { world: World::with(config), name, cable: server.cable() };
        machine.write("credential", &format!("{user}:{user}-password\n"));
        machine
    }

    pub fn access(&self) -> String {
        format!("--name {} --url {} --credentials credential", self.name, self.cable.url)
    }

    pub fn invite(&self) -> String {
        self.json("team invite")["invitation"].as_str().unwrap().to_owned()
    }

    pub fn operator_headers(&self) -> [String; 2] {
        [
            format!("Host: {}", self.authority()),
            format!("Authorization: Bearer {}", self.read(".synapse/operator-token")),
        ]
    }

    pub fn team(&self) -> Value {
        self.json("team status")
    }

    /// Its row for `machine` in `team status`, or null.
    pub fn view_of(&self, machine: &str) -> Value {
        let machines = self.team()["machines"].take();
        machines.as_array().unwrap().iter().find(|row| row["name"] == machine).cloned().unwrap_or_default()
    }

    /// Shares an agent, and waits until each of `others` sees it running.
    pub fn share(&self, agent: &str, others: &[&Machine]) {
        self.ok(&format!("team share {agent}"));
        for other in others {
            let state = || other.peer(&format!("{agent}@{}", self.name))["state"].take();
            until("the agent is listed", || state().as_str().is_some_and(|state| state != "offline"));
        }
    }

    pub fn shared_script(&self, agent: &str, others: &[&Machine]) -> Script<'_> {
        let script = self.script(agent);
        self.share(agent, others);
        script
    }

    /// Waits for a request to link, and answers it.
    pub fn answer(&self, verb: &str) {
        let waiting = || texts(&self.json("approvals")["approvals"], "id");
        until("a link waits for approval", || !waiting().is_empty());
        self.ok(&format!("{verb} {}", waiting()[0]));
    }

    pub fn await_log(&self, text: &str) {
        until(&format!("the log of {} says {text:?}", self.name), || self.read(".synapse/broker.log").contains(text));
    }

    /// Waits until `other` has applied all that this machine has sent it.
    pub fn await_confirmation(&self, other: &Machine) {
        let unconfirmed = format!("SELECT count(*) FROM outbox WHERE machine = '{}'", other.key());
        until("the outbox is empty", || self.number(&unconfirmed) == 0);
    }

    /// Waits until it is connected, and the server has all that it has sent.
    pub fn await_server(&self) {
        let unstored = || self.number("SELECT count(*) FROM outbox WHERE stored_at IS NULL");
        until("the server has it all", || self.team()["connected"] == true && unstored() == 0);
    }

    /// It then publishes again all that is unconfirmed.
    pub fn restart(&self) {
        self.ok("broker stop");
        self.await_server();
    }

    pub fn key(&self) -> String {
        self.view_of(self.name)["key"].as_str().unwrap().to_owned()
    }

    pub fn number(&self, query: &str) -> i64 {
        rusqlite::Connection::open(self.path(".synapse/synapse.db"))
            .unwrap()
            .query_row(query, (), |row| row.get(0))
            .unwrap()
    }
}

/// A server, and machines that have all joined and see each other.
pub fn team<const N: usize>(config: &str) -> (Server, [Machine; N]) {
    let server = Server::new();
    let machines: [Machine; N] = std::array::from_fn(|index| Machine::new(&server, index, config));
    let founder = &machines[0];
    founder.ok(&format!("team create {} --ca {}", founder.access(), server.path("ca.pem").display()));
    for machine in &machines[1..] {
        machine.ok(&format!("team join {} {}", founder.invite(), machine.access()));
    }
    for machine in &machines {
        until("all are online", || {
            let team = machine.team();
            let online = team["machines"].as_array().unwrap().iter().filter(|row| row["online"] == true);
            team["membership"] == "member" && online.count() == N
        });
    }
    (server, machines)
}

/// Reads until there have been `count` messages.
#[track_caller]
pub fn await_mail(reader: &impl Caller, count: usize) -> Vec<Value> {
    let mut messages = Vec::new();
    until("the mail has come", || {
        messages.append(reader.json("inbox")["messages"].as_array_mut().unwrap());
        messages.len() >= count
    });
    assert_eq!(messages.len(), count, "{messages:?}");
    messages
}

#[track_caller]
pub fn await_text(caller: &impl Caller, line: &str, text: &str) {
    until(&format!("`{line}` says {text:?}"), || caller.ok(line).contains(text));
}
