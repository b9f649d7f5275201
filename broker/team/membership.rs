//! Founding, joining and leaving. Each tries the server before it stores anything, and off the store's thread.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use synapse_client::wire::{Access, CreateTeam, Done, JoinTeam};
use synapse_client::{Home, home, text};

use super::invitations::Invitation;
use super::protocol::{Body, Dismissal};
use super::seal::{self, Key};
use super::server::{self, Server};
use super::{Team, courier, machines, outbox};
use crate::agents::names;
use crate::refusal::refuse;
use crate::state::{State, clock};
use crate::store::Durability::{Synced, Written};
use crate::store::Store;

/// How long a command waits to hear from the server or the founder. What it began goes on afterwards.
const PATIENCE: Duration = Duration::from_secs(7);
const POLL: Duration = Duration::from_millis(25);
const IN_A_TEAM: &str = "this machine is in a team already. `synapse team leave` takes it out";

pub async fn create(store: &Store, call: CreateTeam) -> Result<Done> {
    let Access { url, credential, ca, name } = call.access;
    let ca = ca.as_deref().map(server::certificates).transpose()?;
    let Some(url) = url else { refuse!("say where the server is: --url tls://HOST:PORT") };
    if store.run(Written, |s| Team::current(s)).await?.is_some() {
        refuse!("{IN_A_TEAM}");
    }
    let (key, name) = (Key::generate(), machine_name(name)?);
    let done = format!(
        "Founded a team, in which this machine is {name}. Next: `synapse team invite`, and `synapse team share AGENT`."
    );
    let (id, machine) = (seal::secret(), key.machine);
    let team = Team { id, url, ca, machine, name, founder: machine, invitation: None, ended: None };
    enter(store, team, key, credential, None).await.map(|()| Done { done })
}

pub async fn join(store: &Store, JoinTeam { invitation, mut access }: JoinTeam) -> Result<Done> {
    let invitation = invitation.as_deref().map(Invitation::parse).transpose()?;
    access.ca = access.ca.as_deref().map(server::certificates).transpose()?;
    let member = |s: &mut State| Team::current(s)?.map(|team| Ok((team, secrets(&s.site.home)?))).transpose();
    match (store.run(Written, member).await?, invitation) {
        (Some((team, _)), Some(invitation)) if invitation.team != team.id => refuse!("{IN_A_TEAM}"),
        (Some((team, secrets)), invitation) => rejoin(store, team, secrets, invitation, access).await,
        (None, None) => refuse!("give the invitation that `synapse team invite` printed on the founder's machine"),
        (None, Some(invitation)) => accept(store, invitation, access).await,
    }
}

async fn accept(store: &Store, invitation: Invitation, access: Access) -> Result<Done> {
    if invitation.expires_at < clock() {
        refuse!("that invitation has expired. Ask for a new one");
    }
    let Access { url, credential, ca, name } = access;
    let (key, name, founder) = (Key::generate(), machine_name(name)?, names::checked(&invitation.founder_name)?);
    if names::address(&name) == names::address(&founder) {
        refuse!("{}", reason(Dismissal::Name));
    }
    let team = Team {
        id: invitation.team,
        url: url.unwrap_or(invitation.url),
        ca: ca.or(invitation.ca),
        machine: key.machine,
        name: name.clone(),
        founder: invitation.founder,
        invitation: Some(invitation.secret),
        ended: None,
    };
    enter(store, team, key, credential, Some(founder.clone())).await?;
    let answered = |s: &State| Ok(Team::stored(s)?.filter(|team| team.invitation.is_none() || team.ended.is_some()));
    let done = match wait_for(store, answered).await?.map(|team| team.ended) {
        Some(Some(why)) => refuse!("{founder} did not let this machine in: {why}"),
        Some(None) => format!("Joined as {name}. The team sees nothing here until `synapse team share AGENT`."),
        None => {
            format!("Asked to join as {name}, and waiting for {founder} to come online. See `synapse team status`.")
        }
    };
    Ok(Done { done })
}

fn machine_name(given: Option<String>) -> Result<String> {
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    names::checked(&given.unwrap_or_else(|| names::derived(host.split('.').next().unwrap_or_default())))
}

async fn enter(store: &Store, team: Team, key: Key, credential: Option<String>, founder: Option<String>) -> Result<()> {
    let credential = credential.unwrap_or_default();
    try_server(&team, &credential).await?;
    let save = move |s: &mut State| {
        if Team::current(s)?.is_some() {
            refuse!("{IN_A_TEAM}");
        }
        s.team.dropped = 0;
        s.execute("DELETE FROM team", ())?;
        s.execute(
            "INSERT INTO team (id, url, ca, machine, name, founder, invitation) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (&team.id, &team.url, &team.ca, team.machine, &team.name, team.founder, &team.invitation),
        )?;
        founder.iter().try_for_each(|name| machines::add(s, &team, team.founder, name))?;
        keep_secrets(&s.site.home, &key, &credential)
    };
    store.run(Synced, save).await?;
    connect(store).await
}

/// For a machine that takes itself for a member. It may have been removed while it could not connect.
async fn rejoin(
    store: &Store,
    team: Team,
    (key, credential): (Key, String),
    invitation: Option<Invitation>,
    access: Access,
) -> Result<Done> {
    if access.name.is_some_and(|name| name != team.name) {
        refuse!("this machine is in the team as {}. To change that, leave and join with a new invitation", team.name);
    }
    let credential = access.credential.unwrap_or(credential);
    let team = Team { url: access.url.unwrap_or(team.url), ca: access.ca.or(team.ca), ..team };
    let renewed = renew(store, team.clone(), key, credential.clone()).await;
    // The founder greets only members, and tells any other that it is out.
    let answered = |s: &State| {
        let greeted = |team: Team| team.founder == team.machine || s.team.presence.is_online(team.founder);
        Ok(Team::current(s)?.is_none_or(greeted).then_some(()))
    };
    let unsure = renewed.is_ok() && invitation.is_some() && wait_for(store, answered).await?.is_none();
    let Team { name, url, ca, .. } = team;
    match (store.run(Written, |s| Team::stored(s)).await?.and_then(|team| team.ended), invitation) {
        (Some(_), Some(invitation)) => {
            accept(store, invitation, Access { url: Some(url), credential: Some(credential), ca, name: Some(name) })
                .await
        }
        (Some(why), None) => refuse!("this machine is not in the team: {why}. Ask for a new invitation"),
        (None, _) if unsure => refuse!(
            "the credential is stored, but the founder's machine has not said whether this one is in the team. Run this again once it is online"
        ),
        (None, _) => renewed.map(|()| Done {
            done: format!("This machine stays {name}, and now connects to {url} with that credential."),
        }),
    }
}

/// A member keeps its key and name, and with them its mail and links.
async fn renew(store: &Store, team: Team, key: Key, credential: String) -> Result<()> {
    try_server(&team, &credential).await?;
    let save = move |s: &mut State| {
        if s.execute(
            "UPDATE team SET url = ?, ca = ? WHERE machine = ? AND ended IS NULL",
            (team.url, team.ca, team.machine),
        )? == 0
        {
            refuse!("this machine has left the team meanwhile");
        }
        keep_secrets(&s.site.home, &key, &credential)
    };
    store.run(Synced, save).await?;
    connect(store).await
}

async fn try_server(team: &Team, credential: &str) -> Result<()> {
    server::address(&team.url)?;
    let (url, team, credential) = (text::line(&team.url, 200), team.clone(), credential.to_owned());
    let attempt = move || server::apart(async { Server::connect(&team, &credential).await.map(drop) });
    if let Err(error) = tokio::task::spawn_blocking(attempt).await? {
        let why = text::line(&format!("{error:#}"), 300);
        refuse!("cannot use the server at {url}: {why}. Check --url, --ca and --credentials; nothing was changed");
    }
    Ok(())
}

/// Gives the courier a moment, so that the next command finds it connected.
async fn connect(store: &Store) -> Result<()> {
    courier::start(store).await?;
    let settled =
        |s: &State| Ok((s.team.connected || s.team.problem.is_some() || Team::current(s)?.is_none()).then_some(()));
    wait_for(store, settled).await.map(drop)
}

async fn wait_for<T: Send + 'static>(store: &Store, look: fn(&State) -> Result<Option<T>>) -> Result<Option<T>> {
    let began = Instant::now();
    loop {
        let found = store.run(Written, move |s| look(s)).await?;
        if found.is_some() || began.elapsed() > PATIENCE {
            return Ok(found);
        }
        tokio::time::sleep(POLL).await;
    }
}

pub async fn leave(store: &Store) -> Result<Done> {
    let farewell = |s: &mut State| {
        if Team::stored(s)?.is_none() {
            Team::required(s)?;
        }
        machines::members(s)?.into_iter().try_for_each(|machine| outbox::post(s, machine, &Body::Left))
    };
    store.run(Written, farewell).await?;
    let flushed = |s: &State| {
        let all_stored = !s.exists("SELECT 1 FROM outbox WHERE stored_at IS NULL", ())?;
        Ok((all_stored || !s.team.connected).then_some(all_stored))
    };
    let told = wait_for(store, flushed).await? == Some(true);
    store.run(Synced, |s| dissolve(s).and_then(|()| s.execute("DELETE FROM team", ()))).await?;
    let others =
        if told { "" } else { " The server was out of reach, so ask the founder to run `synapse team remove`." };
    Ok(Done { done: format!("Left the team, and deleted this machine's key and credential.{others}") })
}

pub fn dismissed(s: &mut State, why: Dismissal) -> Result<()> {
    tracing::warn!("team: this machine is out: {}", reason(why));
    s.execute("UPDATE team SET ended = ?", [reason(why)])?;
    dissolve(s)
}

fn reason(why: Dismissal) -> &'static str {
    match why {
        Dismissal::Invitation => "the invitation has been used or has expired",
        Dismissal::Name => "another machine has that name; choose one with --name",
        Dismissal::Removed => "the founder removed it",
    }
}

/// Mail that has come or gone stays in its threads.
fn dissolve(s: &mut State) -> Result<()> {
    machines::members(s)?.into_iter().try_for_each(|machine| machines::retire(s, machine))?;
    for table in ["machines", "invitations", "outbox", "shares", "remotes", "aliases"] {
        s.execute(&format!("DELETE FROM {table}"), ())?;
    }
    courier::dismiss(s);
    [s.site.home.team_key(), s.site.home.team_credential()].iter().try_for_each(|path| Ok(home::remove(path)?))
}

fn keep_secrets(home: &Home, key: &Key, credential: &str) -> Result<()> {
    for (path, secret) in [(home.team_key(), key.secret().as_str()), (home.team_credential(), credential.trim())] {
        home.write(&path, secret.as_bytes())?;
        File::open(&path)?.sync_all()?;
    }
    Ok(())
}

pub fn secrets(home: &Home) -> Result<(Key, String)> {
    let read = || {
        anyhow::Ok((Key::parse(&fs::read_to_string(home.team_key())?)?, fs::read_to_string(home.team_credential())?))
    };
    read().context("this machine's team-key or team-credential is damaged; leave the team and join it again")
}
