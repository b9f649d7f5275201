//! Which agent a new session is.

use std::path::Path;
use std::str::FromStr;

use anyhow::Result;

use super::merge::merge;
use super::{Agent, AgentId, Naming, OPERATOR, Session, Sighting, names, select, sessions};
use crate::links::tenure::{self, Tenure};
use crate::state::{Ms, SECOND, State};
use crate::{gates, mail, wakes};

/// A daemon unloads a thread a minute after its terminal left it.
const LINGERING: Ms = 65 * SECOND;

/// How many sessions in a row may have been opened and closed without a word.
const SILENT_HEIRS: u32 = 10;

/// How a session came by its agent.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Origin {
    /// The agent was made for it.
    New,
    /// It found one offline agent in its folder, and has that one's name and mail but not its links.
    Inherited,
    /// By name or by resuming: it has the agent whole.
    Own,
}

impl Origin {
    pub fn word(self) -> &'static str {
        ["new", "inherited", "own"][self as usize]
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(word: &str) -> Result<Self, String> {
        [Self::New, Self::Inherited, Self::Own]
            .into_iter()
            .find(|origin| origin.word() == word)
            .ok_or_else(|| word.into())
    }
}

/// What a session's own evidence says that it is.
enum Claim {
    /// This agent, under a new name if it was launched with one.
    Agent(AgentId, Option<(String, Naming)>),
    /// The agent as it was in this earlier session of the same conversation.
    Resumed(Box<Session>),
    /// A new agent with this name, or the nearest that is free.
    Name(String, Naming),
    Nothing,
}

/// The agent for `seen`, left without a live session. `before` is the last that its process held,
/// or what was made of the same session on weaker evidence.
pub fn place(s: &mut State, seen: &Sighting, before: Option<&Session>) -> Result<(AgentId, Origin)> {
    if let Some(before) = before.filter(|before| before.hooked) {
        let stays = !seen.fork && s.session(before.agent)?.is_none_or(|live| live.id == before.id);
        // `/resume` may open another agent's conversation, which a name chosen for this terminal outranks.
        let chosen = s.agent(before.agent)?.naming == Naming::Given;
        if stays && (chosen || resumed(s, seen)?.is_none_or(|resumed| resumed.agent == before.agent)) {
            let earlier = sessions::latest_by_key(s, seen.host, seen.key.as_deref())?;
            let origin =
                match earlier.filter(|earlier| earlier.agent == before.agent && earlier.tenure != before.tenure) {
                    Some(earlier) => take_up(s, &earlier)?,
                    None => tenure::enter(s, before.agent, before.tenure).map(|()| before.origin)?,
                };
            if !before.ended {
                sessions::close(s, before, true)?;
            }
            return Ok((before.agent, origin));
        }
        sessions::end(s, before)?;
    }
    let guess = before.filter(|before| !before.hooked && !before.ended);
    if let Some(guess) = guess {
        sessions::close(s, guess, false)?;
    }
    let claim = claim(s, seen)?;
    let Some(guess) = guess else { return grant(s, seen, claim) };
    let guessed = s.agent(guess.agent)?;
    match (claim, guess.origin) {
        (Claim::Resumed(earlier), origin) if origin == Origin::New || earlier.agent == guessed.id => {
            // Unless the guess was right, links that were made for it are meant for this conversation.
            if origin == Origin::New || guess.inherited() {
                tenure::correct(s, guessed.id, guess.tenure, earlier.tenure)?;
            }
            if earlier.agent != guessed.id {
                merge(s, guessed.id, earlier.agent)?;
            }
            grant(s, seen, Claim::Resumed(earlier))
        }
        (Claim::Agent(agent, name), _) if agent == guessed.id => {
            let origin = if guess.origin == Origin::New { Origin::New } else { Origin::Own };
            grant(s, seen, Claim::Agent(agent, name)).map(|(agent, _)| (agent, origin))
        }
        // Mail and links may have come to the agent that was made for the guess. They follow.
        (Claim::Agent(agent, name), Origin::New) => {
            merge(s, guessed.id, agent)?;
            grant(s, seen, Claim::Agent(agent, name))
        }
        (Claim::Name(name, naming), Origin::New) => {
            if guessed.naming != Naming::Given {
                take_name(s, &guessed, &name, naming)?;
            }
            Ok((guessed.id, Origin::New))
        }
        (Claim::Nothing, Origin::New) if seen.headless => {
            super::merge::forget_if_blank(s, guessed.id)?;
            grant(s, seen, Claim::Nothing)
        }
        (Claim::Nothing, origin) if origin == Origin::New || !(seen.fork || seen.headless) => Ok((guessed.id, origin)),
        (claim, _) => {
            sessions::go_offline(s, guessed.id)?;
            grant(s, seen, claim)
        }
    }
}

/// By rank: the launch name, the conversation that is resumed, a created agent's folder, the host's title.
fn claim(s: &mut State, seen: &Sighting) -> Result<Claim> {
    let resumed = resumed(s, seen)?;
    let inherited = seen.parent.as_ref().is_some_and(|parent| parent.launch_name == seen.launch_name);
    // The same variable as at its last launch must not undo a rename since.
    let unchanged = resumed.as_ref().is_some_and(|resumed| resumed.launch_name == seen.launch_name);
    let launch_name = seen.launch_name.as_ref().filter(|_| !(seen.shared || inherited || unchanged));
    if let Some(name) = launch_name {
        return match (by_name(s, seen, name, Naming::Given)?, resumed) {
            (Claim::Name(name, naming), Some(resumed)) if s.holder(&name)?.is_none() => {
                take_up(s, &resumed)?;
                Ok(Claim::Agent(resumed.agent, Some((name, naming))))
            }
            (claim, _) => Ok(claim),
        };
    }
    if let Some(resumed) = resumed {
        return Ok(Claim::Resumed(Box::new(resumed)));
    }
    if let Some(created) =
        s.first::<Agent>(select!("home = ?"), [&seen.folder])?.filter(|_| !seen.headless && seen.parent.is_none())
    {
        let free = !seen.fork && vacate(s, created.id)?;
        return Ok(if free { Claim::Agent(created.id, None) } else { Claim::Name(created.name, Naming::Folder) });
    }
    // A fork starts with its original's title.
    match seen.title.as_ref().filter(|_| !seen.fork) {
        Some(title) => by_name(s, seen, title, Naming::Title),
        None => Ok(Claim::Nothing),
    }
}

fn by_name(s: &mut State, seen: &Sighting, wanted: &str, naming: Naming) -> Result<Claim> {
    let name = names::checked(wanted).unwrap_or_else(|_| names::derived(wanted));
    Ok(match s.holder(&name)? {
        Some(holder) if holder.id != OPERATOR && !seen.fork && vacate(s, holder.id)? => {
            Claim::Agent(holder.id, Some((name, if holder.naming > naming { holder.naming } else { naming })))
        }
        _ => Claim::Name(name, naming),
    })
}

/// The earlier session of the same conversation, if its agent is free to be this one's.
fn resumed(s: &mut State, seen: &Sighting) -> Result<Option<Session>> {
    let earlier = sessions::latest_by_key(s, seen.host, seen.key.as_deref())?
        .filter(|earlier| !(seen.headless || seen.fork || earlier.headless));
    let Some(earlier) = earlier else { return Ok(None) };
    Ok(vacate(s, earlier.agent)?.then_some(earlier))
}

/// Whether `agent` has no session, once one that merely guessed at it has made way. Discovery finds that one again.
fn vacate(s: &mut State, agent: AgentId) -> Result<bool> {
    match s.running_session(agent)? {
        Some(session) if session.hooked || session.origin != Origin::Inherited => Ok(false),
        Some(guess) => sessions::close(s, &guess, false).map(|()| true),
        None => Ok(true),
    }
}

/// A resumed conversation has the links that it had.
fn take_up(s: &mut State, earlier: &Session) -> Result<Origin> {
    if sessions::recent(s, earlier.agent, 1)?.iter().any(|latest| latest.tenure != earlier.tenure) {
        gates::withdraw(s, earlier.agent)?;
    }
    tenure::enter(s, earlier.agent, earlier.tenure)?;
    Ok(if earlier.inherited() { Origin::Inherited } else { Origin::Own })
}

/// What the person allowed another session does not pass to this one.
fn inherit(s: &mut State, agent: AgentId) -> Result<Tenure> {
    let tenure = Tenure::fresh();
    gates::withdraw(s, agent)?;
    wakes::forget_wake_on_reply(s, agent)?;
    tenure::enter(s, agent, tenure).map(|()| tenure)
}

/// For an agent that has gone offline. An heir that never said anything leaves the links as it found them.
pub fn fall_back(s: &mut State, agent: AgentId) -> Result<()> {
    let has_spoken = |session: &Session| {
        let last = |path: &String| session.host.facts().transcript.page(Path::new(path), None, 1).ok();
        session.transcript.as_ref().and_then(last).is_some_and(|page| !page.entries.is_empty())
    };
    for session in sessions::recent(s, agent, SILENT_HEIRS)? {
        if !session.inherited() || has_spoken(&session) || tenure::has_links(s, agent, session.tenure)? {
            return tenure::enter(s, agent, session.tenure);
        }
    }
    Ok(())
}

fn grant(s: &mut State, seen: &Sighting, claim: Claim) -> Result<(AgentId, Origin)> {
    let generated = seen.folder.as_deref().map_or_else(|| seen.host.id().into(), names::of_folder);
    match claim {
        Claim::Resumed(earlier) => {
            let agent = s.agent(earlier.agent)?;
            if !agent.listed {
                names::give(s, &agent, &names::free(s, &agent.generated, None)?, Naming::Folder)?;
            }
            Ok((agent.id, take_up(s, &earlier)?))
        }
        Claim::Agent(id, name) => {
            if let Some((name, naming)) = name {
                names::give(s, &s.agent(id)?, &name, naming)?;
            }
            tenure::take_whole(s, id)?;
            Ok((id, Origin::Own))
        }
        Claim::Name(wanted, naming) => {
            let name = names::free(s, &wanted, None)?;
            let id = super::add(s, &name, &generated, naming)?;
            tell_of_clash(s, id, &wanted, &name)?;
            Ok((id, Origin::New))
        }
        Claim::Nothing if seen.headless => {
            let name = names::free(s, &format!("{generated}-run-{:04x}", rand::random::<u16>()), None)?;
            let id = super::add(s, &name, &generated, Naming::Folder)?;
            s.execute("UPDATE agents SET registered = 0 WHERE id = ?", [id])?;
            Ok((id, Origin::New))
        }
        Claim::Nothing => match vacant_here(s, seen)? {
            Some(id) => inherit(s, id).map(|_| (id, Origin::Inherited)),
            None => Ok((super::add(s, &names::free(s, &generated, None)?, &generated, Naming::Folder)?, Origin::New)),
        },
    }
}

/// The one offline agent in the folder. Among several, mail and links could be any conversation's, so
/// only an agent that has nothing but a generated name will do: otherwise suffixes would grow with each start.
fn vacant_here(s: &mut State, seen: &Sighting) -> Result<Option<AgentId>> {
    if seen.fork || seen.parent.is_some() {
        return Ok(None);
    }
    let here =
        "SELECT id FROM agents WHERE folder = ? AND address IS NOT NULL AND host = ? AND registered AND NOT script
                ORDER BY length(name), name";
    let mut offline = Vec::new();
    for agent in s.column(here, (&seen.folder, seen.host.id()))? {
        // Ending one session can merge two agents, so the list is checked as it is walked.
        if s.running_session(agent)?.is_none() && s.exists("SELECT 1 FROM agents WHERE id = ?", [agent])? {
            offline.push(agent);
        }
    }
    if let [only] = offline[..] {
        return Ok(Some(only));
    }
    let bare = "SELECT 1 FROM agents WHERE id = ?1 AND naming = 'folder'
                AND NOT EXISTS (SELECT 1 FROM open_links WHERE source = ?1 OR reader = ?1)
                AND NOT EXISTS (SELECT 1 FROM questions WHERE asker = ?1 OR askee = ?1)";
    for agent in offline {
        if s.exists(bare, [agent])? && mail::unread(s, agent)? == 0 {
            return Ok(Some(agent));
        }
    }
    Ok(None)
}

fn take_name(s: &mut State, agent: &Agent, wanted: &str, naming: Naming) -> Result<()> {
    let name = names::free(s, wanted, Some(agent.id))?;
    names::give(s, agent, &name, naming)?;
    tell_of_clash(s, agent.id, wanted, &name)
}

fn tell_of_clash(s: &mut State, agent: AgentId, wanted: &str, name: &str) -> Result<()> {
    if name == wanted {
        Ok(())
    } else {
        mail::notify(s, agent, &format!("The name {wanted} is in use, so you are {name}."))
    }
}

/// Follows a session's new name in its host, unless the agent was given one in Synapse. Returns its agent.
pub fn retitle(s: &mut State, agent: AgentId, title: &str) -> Result<AgentId> {
    let (agent, name) = (s.agent(agent)?, names::derived(title));
    if agent.naming == Naming::Given || !agent.registered {
        return Ok(agent.id);
    }
    match s.holder(&name)? {
        Some(holder) if holder.id != agent.id && !s.is_live(&holder)? => {
            merge(s, agent.id, holder.id)?;
            tenure::take_whole(s, holder.id).map(|()| holder.id)
        }
        _ => take_name(s, &agent, &name, Naming::Title).map(|()| agent.id),
    }
}

/// Passes an unloaded thread's name and mail to the one session that began in its folder while it lingered.
pub fn bequeath(s: &mut State, gone: &Session) -> Result<bool> {
    let agent = s.agent(gone.agent)?;
    let last_active = s.activity.get(&agent.id).map_or(0, |activity| activity.since);
    let meanwhile = |heir: &Session| {
        heir.id > gone.id
            && heir.began_at >= last_active.max(s.now - LINGERING)
            && !heir.headless
            && heir.parent.is_none()
    };
    let heirs: Vec<Session> =
        sessions::live_in_folder(s, gone.host, agent.folder.as_deref())?.into_iter().filter(meanwhile).collect();
    let [heir] = heirs.as_slice() else { return Ok(false) };
    if !agent.registered
        || heir.origin != Origin::New
        || s.agent(heir.agent)?.naming != Naming::Folder
        || !heir.still_runs()
    {
        return Ok(false);
    }
    // In a created agent's folder the name is the session's by right, links and all.
    let (origin, tenure) = match (agent.home, sessions::earlier(s, heir, agent.id)?) {
        (Some(_), _) => tenure::take_whole(s, agent.id).map(|()| (Origin::Own, Tenure::OWN))?,
        // It was resumed while the thread that it came from still had the name.
        (None, Some(earlier)) => (take_up(s, &earlier)?, earlier.tenure),
        (None, None) => (Origin::Inherited, inherit(s, agent.id)?),
    };
    tenure::correct(s, heir.agent, heir.tenure, tenure)?;
    s.execute("UPDATE sessions SET origin = ? WHERE id = ?", (origin.word(), heir.id))?;
    crate::claims::lapse(s, agent.id)?;
    merge(s, heir.agent, agent.id)?;
    Ok(true)
}
