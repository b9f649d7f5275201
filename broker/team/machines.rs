//! The other machines of the team, as the founder names them.

use anyhow::Result;
use synapse_client::text;
use synapse_client::wire::{Done, RemoveMachine};

use super::protocol::{Body, Dismissal, Frame};
use super::seal::MachineId;
use super::{Team, letters, outbox, presence, remotes, shares};
use crate::agents::{Asker, names};
use crate::refusal::refuse;
use crate::state::State;

pub fn members(s: &State) -> Result<Vec<MachineId>> {
    s.column("SELECT id FROM machines WHERE member", ())
}

/// By name.
pub fn roll(s: &State) -> Result<Vec<(MachineId, String)>> {
    s.all("SELECT id, name FROM machines WHERE member ORDER BY name", ())
}

pub fn name(s: &State, machine: &MachineId) -> Result<String> {
    s.value("SELECT name FROM machines WHERE id = ?", [machine])
}

fn named(s: &State, name: &str) -> Result<Option<MachineId>> {
    let wanted = names::address(name);
    Ok(roll(s)?.into_iter().find(|(_, name)| names::address(name) == wanted).map(|(machine, _)| machine))
}

/// Whether a new machine can be called exactly this.
pub fn is_free(s: &State, team: &Team, name: &str) -> Result<bool> {
    Ok(names::checked(name).is_ok_and(|checked| checked == name)
        && names::address(name) != names::address(&team.name)
        && named(s, name)?.is_none())
}

pub fn add(s: &mut State, team: &Team, machine: MachineId, name: &str) -> Result<()> {
    if machine == team.machine || !is_free(s, team, name)? {
        refuse!("a machine can't be called {:?} here", text::line(name, 80));
    }
    s.execute("INSERT INTO machines (id, name) VALUES (?, ?)", (machine, name))?;
    remotes::add_owner(s, machine)?;
    shares::introduce(s, machine)
}

/// Nothing more is sealed for it, and nothing more is taken from it.
pub fn retire(s: &mut State, machine: MachineId) -> Result<()> {
    if s.execute("UPDATE machines SET member = 0 WHERE id = ? AND member", [machine])? == 0 {
        return Ok(());
    }
    letters::give_up(s, machine)?;
    s.execute("DELETE FROM outbox WHERE machine = ?", [machine])?;
    s.execute("DELETE FROM early WHERE machine = ?", [machine])?;
    presence::lose(s, machine);
    remotes::withdraw_all(s, machine)
}

/// Retires it here, and if this is the founder's machine, everywhere.
pub fn expel(s: &mut State, team: &Team, machine: MachineId) -> Result<()> {
    retire(s, machine)?;
    if team.founder == team.machine { outbox::broadcast(s, &Frame::Removed { machine }) } else { Ok(()) }
}

pub fn remove(s: &mut State, asker: &Asker, call: RemoveMachine) -> Result<Done> {
    asker.as_operator("remove a machine")?;
    let (team, name) = (Team::as_founder(s, "remove a machine")?, text::line(&call.machine, 80));
    let Some(machine) = named(s, &name)? else {
        refuse!(
            "no other machine is called {name:?}. `synapse team status` lists them, and `synapse team leave` takes this one out"
        )
    };
    expel(s, &team, machine)?;
    outbox::post(s, machine, &Body::Dismissal(Dismissal::Removed))?;
    let when = if s.team.connected { "as they connect" } else { "once this machine reaches the server" };
    Ok(Done {
        done: format!("Removed {name}. The other machines learn of it {when}. Take its credential off the server too."),
    })
}
