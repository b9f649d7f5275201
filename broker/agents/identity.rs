//! Turns a caller's evidence into an agent, for hooks, MCP and the CLI alike.
//!
//! The nearest host among the caller's ancestors decides, and that host's mark says which of its
//! sessions it is. The tree alone is no answer: under a shared daemon it is the same for all sessions.

use std::path::{Path, PathBuf};

use anyhow::Result;
use synapse_client::wire::{self, Caller, Hook, Mark, Moment, Start, What};

use super::sessions::{self, Source};
use super::{AgentId, Asker, Naming, OPERATOR, Session, Sighting, names, succession};
use crate::discovery;
use crate::hosts::{self, HostRef, Role};
use crate::processes::{self, Process, ProcessId};
use crate::state::State;

struct Above {
    host: HostRef,
    process: Process,
    role: Role,
}

pub fn identify(s: &mut State, token: wire::Role, caller: &Caller) -> Result<Asker> {
    let above = match caller.pid {
        Some(pid) => nearest_host(s, pid, &caller.marks)?,
        None => None,
    };
    let inside_host = above.is_some() || !caller.marks.is_empty();
    let mut asker = Asker {
        who: Ok(OPERATOR),
        inside_host,
        subagent: false,
        pid: caller.pid,
        folder: caller.cwd.as_ref().map(PathBuf::from),
    };
    if inside_host {
        let mark = match &above {
            Some(above) => caller.marks.iter().find(|mark| mark.host == above.host.id()),
            None => innermost(s, &caller.marks)?,
        };
        let Some(session) = session_of_call(s, caller, above.as_ref(), mark)? else {
            let host = above.map(|above| above.host).or_else(|| hosts::named(&caller.marks.first()?.host));
            let host = host.map_or("an agent", |host| host.facts().title);
            let advice = "Send the session a prompt, or run `synapse doctor`. If this is a plain terminal, it has inherited an agent's variables";
            return Ok(Asker {
                who: Err(format!("this runs inside {host}, but Synapse can't tell in which session. {advice}")),
                ..asker
            });
        };
        sessions::note_label(s, &session, caller)?;
        let by_subagent =
            |call| s.activity.get(&session.agent).is_some_and(|activity| activity.subagent_calls.contains(call));
        asker.subagent = mark.is_some_and(|mark| mark.subagent || mark.call.as_ref().is_some_and(by_subagent));
        asker.who = Ok(session.agent);
        if caller.mcp {
            asker.folder = s.agent(session.agent)?.workplace().map(PathBuf::from);
        }
    } else if let Some(name) = &caller.agent {
        asker.who = Ok(script(s, name, caller.cwd.as_deref())?);
    } else if token == wire::Role::Agent {
        asker.who = Err(
            "Synapse can't tell who is calling. Outside an agent CLI, set SYNAPSE_AGENT=name to join under that name"
                .into(),
        );
    }
    Ok(asker)
}

/// `None` where the event is about a session that is not there and gives no reason to add it.
pub fn session_of_hook(s: &mut State, caller: &Caller, host: HostRef, hook: &Hook) -> Result<Option<Session>> {
    let mark = &hook.session;
    let known = sessions::live_by_key(s, host, mark.session.as_deref())?;
    let title = if let Moment::Start { title, .. } = &hook.moment { title.clone() } else { None };
    let fork = matches!(hook.moment, Moment::Start { cause: Start::Fork, .. });
    // Only these say which conversation a process is on. Any other event may come late, from the one before.
    let leads = matches!(hook.moment, Moment::Start { .. } | Moment::Prompt(_));

    if let [session] = known.as_slice()
        && session.hooked
        && !matches!(hook.moment, Moment::Start { .. })
        && mark.pid.is_none_or(|pid| session.process.is_none_or(|process| process.pid == pid))
    {
        return sessions::note_transcript(s, session.clone(), hook.transcript.as_deref()).map(Some);
    }
    let above = host_process_of(s, caller, host, Some(mark))?;
    if inside_another(s, caller, host)? || above.is_none() && host.lends_hooks() {
        return Ok(None);
    }
    if matches!(hook.moment, Moment::End) {
        let process = above.map(|above| above.process.id);
        return Ok(known
            .into_iter()
            .find(|session| process.is_none() || session.process.is_none() || session.process == process));
    }
    let seen = sighting(s, caller, host, above.as_ref(), Some(mark))?;
    let seen = Sighting { source: Source::Hook { leads }, transcript: hook.transcript.clone(), title, fork, ..seen };
    let pooled = above.is_some_and(|above| above.role == Role::Pooled);
    match hook.moment {
        // A spare starts like a session, and may never be given work.
        Moment::Start { cause: Start::New, .. } if pooled => Ok(None),
        Moment::Start { cause: Start::Fork, .. } if pooled => succession::bind_moved(s, seen),
        Moment::Start { cause: Start::Cleared, .. } if seen.shared => succession::bind_cleared(s, seen),
        _ => sessions::bind(s, seen),
    }
}

/// The process of `host` that the caller runs inside.
pub fn host_process(s: &State, caller: &Caller, host: HostRef) -> Result<Option<Process>> {
    if inside_another(s, caller, host)? {
        return Ok(None);
    }
    let mark = caller.marks.iter().find(|mark| mark.host == host.id());
    if let Some(above) = host_process_of(s, caller, host, mark)? {
        return Ok(Some(above.process));
    }
    let named = sessions::live_by_key(s, host, mark.and_then(|mark| mark.session.as_deref()))?;
    Ok(named.first().and_then(|session| s.site.processes.get(session.process?.pid)))
}

/// Some hosts run the hooks of others, and one that was started from inside `host` passes its variables on.
fn inside_another(s: &State, caller: &Caller, host: HostRef) -> Result<bool> {
    let nearest = caller.pid.map(|pid| nearest_host(s, pid, &caller.marks)).transpose()?.flatten();
    Ok(nearest.is_some_and(|nearest| nearest.host.id() != host.id()))
}

fn host_process_of(s: &State, caller: &Caller, host: HostRef, mark: Option<&Mark>) -> Result<Option<Above>> {
    // A hook is told its host's pid. An MCP server is not, and one in its environment is an outer session's.
    if let Some(process) = mark.filter(|_| !caller.mcp).and_then(|mark| s.site.processes.get(mark.pid?)) {
        return Ok(Some(Above { host, role: host.role(&process).unwrap_or(Role::Terminal), process }));
    }
    let nearest = caller.pid.map(|pid| nearest_host(s, pid, &caller.marks)).transpose()?.flatten();
    let named = || {
        mark.and_then(|mark| s.site.processes.get(mark.pid?)).map(|process| Above {
            host,
            role: Role::Terminal,
            process,
        })
    };
    Ok(nearest.filter(|above| above.host.id() == host.id()).or_else(named))
}

fn nearest_host(s: &State, pid: u32, marks: &[Mark]) -> Result<Option<Above>> {
    for process in s.site.processes.ancestors(pid) {
        if let Some((host, role)) = hosts::classify(&process) {
            return Ok(Some(Above { host, process, role }));
        }
        // A host may run under any name, so a process counts too if a mark or a session points at it.
        let marked =
            marks.iter().find(|mark| mark.pid == Some(process.id.pid)).and_then(|mark| hosts::named(&mark.host));
        if let Some(host) = marked.or(sessions::live_in(s, process.id)?.map(|session| session.host)) {
            return Ok(Some(Above { host, process, role: Role::Terminal }));
        }
    }
    Ok(None)
}

/// Of the marks on a process that has lost its ancestors, the one that no other was started from.
fn innermost<'a>(s: &State, marks: &'a [Mark]) -> Result<Option<&'a Mark>> {
    if let Some(only) = marks.iter().find(|mark| mark.fresh || marks.len() == 1) {
        return Ok(Some(only));
    }
    let sessions =
        marks.iter().map(|mark| marked_session(s, mark, mark.session.as_deref())).collect::<Result<Vec<_>>>()?;
    let is_child = |session: &Session| sessions.iter().flatten().any(|outer| session.parent == Some(outer.agent));
    Ok(marks.iter().zip(&sessions).find(|(_, session)| session.as_ref().is_some_and(is_child)).map(|(mark, _)| mark))
}

/// The live session that `key` names, or that its process has gone on to.
fn marked_session(s: &State, mark: &Mark, key: Option<&str>) -> Result<Option<Session>> {
    let Some(latest) =
        hosts::named(&mark.host).map(|host| sessions::latest_by_key(s, host, key)).transpose()?.flatten()
    else {
        return Ok(None);
    };
    match (latest.ended, latest.process) {
        (false, _) => Ok(Some(latest)),
        (true, Some(process)) if !latest.shared => sessions::live_in(s, process),
        (true, _) => Ok(None),
    }
}

fn session_of_call(
    s: &mut State,
    caller: &Caller,
    above: Option<&Above>,
    mark: Option<&Mark>,
) -> Result<Option<Session>> {
    let Some(host) = above.map(|above| above.host).or_else(|| hosts::named(&mark?.host)) else { return Ok(None) };
    let named = match above {
        Some(_) => None,
        None => host_process_of(s, caller, host, mark)?,
    };
    let above = above.or(named.as_ref());
    // An id in the environment goes stale with `/clear`; a process that holds one session does not.
    let known = match (above.filter(|above| above.role != Role::Daemon), mark) {
        (Some(own), _) => sessions::live_in(s, own.process.id)?,
        (None, Some(mark)) => marked_session(s, mark, mark.session.as_deref())?,
        (None, None) => None,
    };
    if known.as_ref().is_some_and(|session| session.hooked || caller.name.is_none() || session.shared) {
        return Ok(known);
    }
    let seen = sighting(s, caller, host, above, mark)?;
    let evident = match above.map(|above| above.role) {
        Some(Role::Utility | Role::Pooled) => false,
        Some(Role::Daemon) => seen.key.is_some(),
        Some(Role::Terminal | Role::Headless) => true,
        None => known.is_some() || seen.lock.is_some() || mark.is_some_and(|mark| mark.fresh),
    };
    let key = known.and_then(|session| session.key).or(seen.key.clone());
    if evident { sessions::bind(s, Sighting { source: Source::Call, key, ..seen }) } else { Ok(None) }
}

fn sighting(s: &State, caller: &Caller, host: HostRef, above: Option<&Above>, mark: Option<&Mark>) -> Result<Sighting> {
    let role = above.map(|above| above.role);
    let key = mark.and_then(|mark| mark.session.clone());
    let (variable, default) = host.facts().root;
    let root = mark
        .and_then(|mark| mark.root.clone())
        .unwrap_or_else(|| s.site.env.folder(variable, default).to_string_lossy().into_owned());
    let lock = key.as_ref().and_then(|key| host.lock(Path::new(&root), key)).filter(|lock| processes::is_locked(lock));
    let own_folder = || {
        above.filter(|above| above.role != Role::Daemon).and_then(|above| discovery::folder_of(host, &above.process))
    };
    let process = above.map(|above| above.process.id);
    let (shared, pooled) = (role == Some(Role::Daemon), role == Some(Role::Pooled));
    Ok(Sighting {
        // The daemon's environment and ancestors are those of whichever terminal started it.
        parent: if shared { None } else { parent(s, process.filter(|_| !pooled), key.as_deref(), &caller.marks)? },
        key,
        process,
        shared,
        lock: lock.map(|lock| lock.to_string_lossy().into_owned()),
        folder: mark.and_then(|mark| mark.folder.clone()).or_else(own_folder).or_else(|| caller.cwd.clone()),
        root: Some(root),
        launch_name: caller.name.clone().filter(|_| !pooled),
        headless: !pooled && mark.is_some_and(|mark| mark.headless)
            || matches!(role, Some(Role::Headless | Role::Utility)),
        ..Sighting::of(host)
    })
}

/// The session from inside which the one in `process` was started.
fn parent(s: &State, process: Option<ProcessId>, key: Option<&str>, marks: &[Mark]) -> Result<Option<Session>> {
    let mut outer = process;
    while let Some(above) = outer.map(|inner| nearest_host(s, inner.pid, &[])).transpose()?.flatten() {
        if above.role == Role::Daemon {
            break;
        }
        match sessions::live_in(s, above.process.id)? {
            Some(session) => return Ok(Some(session)),
            None => outer = Some(above.process.id),
        }
    }
    // Under a daemon, or once detached, only what it inherited tells.
    for mark in marks {
        for inherited in
            mark.session.iter().chain(mark.launched_by.iter().rev()).filter(|inherited| Some(inherited.as_str()) != key)
        {
            if let Some(session) = marked_session(s, mark, Some(inherited))?
                .filter(|session| process.is_none() || session.process != process)
            {
                return Ok(Some(session));
            }
        }
    }
    Ok(None)
}

/// The agent that `SYNAPSE_AGENT` names, made if there is none.
fn script(s: &mut State, name: &str, cwd: Option<&str>) -> Result<AgentId> {
    let name = names::checked(name)?;
    let known = s.holder(&name)?;
    let id = match &known {
        Some(agent) => agent.id,
        None => {
            let id = super::add(s, &name, &name, Naming::Given)?;
            s.execute("UPDATE agents SET script = 1 WHERE id = ?", [id])?;
            s.record(&[id], What::Online { agent: name })?;
            id
        }
    };
    if let Some(cwd) = cwd.filter(|cwd| known.is_none_or(|agent| agent.script && agent.folder.as_deref() != Some(cwd)))
    {
        super::settle_in(s, id, &processes::real(cwd).to_string_lossy())?;
    }
    Ok(id)
}
