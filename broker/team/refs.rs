//! Refs between machines: a repository's origin and a path within it, which the reader's machine looks for in
//! its own checkouts.

use std::path::{Component, Path};

use anyhow::Result;
use synapse_client::wire::Ref;

use super::protocol::FarRef;
use crate::agents::{AgentId, MAX_PATH_BYTES};
use crate::mail::refs::{MAX_REFS, is_lines};
use crate::projects;
use crate::refusal::refuse;
use crate::state::State;

pub fn outgoing(file: &Ref) -> FarRef {
    let inside = file.worktree.as_ref().and_then(|top| Path::new(&file.path).strip_prefix(top).ok());
    FarRef {
        origin: file.worktree.as_ref().and_then(|top| projects::origin(Path::new(top))),
        path: inside.map_or_else(|| file.path.clone(), |path| path.to_string_lossy().into_owned()),
        lines: file.lines.clone(),
        missing: file.missing,
    }
}

/// They are stored as they came, since the reader may get a checkout later.
pub fn incoming(refs: Vec<FarRef>, machine: &str) -> Result<Vec<Ref>> {
    let too_long = |file: &FarRef| {
        file.origin.iter().chain(&file.lines).chain([&file.path]).any(|text| text.len() > MAX_PATH_BYTES)
    };
    if refs.len() > MAX_REFS || refs.iter().any(too_long) {
        refuse!("its refs are over the limits");
    }
    let convert = |FarRef { origin, path, lines, missing }: FarRef| {
        // Any other path could lead out of the checkout, and is shown as the far machine's own.
        let stays_inside = Path::new(&path).components().all(|part| matches!(part, Component::Normal(_)));
        let (origin, lines) = (origin.filter(|_| stays_inside), lines.filter(|lines| is_lines(lines)));
        Ref { path, lines, origin, missing, machine: Some(machine.into()), ..Ref::default() }
    };
    Ok(refs.into_iter().map(convert).collect())
}

/// Points each of another machine's refs at the reader's checkout of that repository, or else at another agent's.
pub fn locate(s: &State, reader: AgentId, refs: &mut [Ref]) -> Result<()> {
    if refs.iter().all(|file| file.origin.is_none()) {
        return Ok(());
    }
    let nearest = "SELECT checkout, project FROM agents WHERE checkout IS NOT NULL AND (address IS NOT NULL OR id = ?1)
                   GROUP BY checkout ORDER BY max(id = ?1) DESC, max(id) DESC";
    let checkouts = s.all::<(String, String)>(nearest, [reader])?.into_iter();
    let checkouts: Vec<_> =
        checkouts.filter_map(|(top, repository)| Some((projects::origin(Path::new(&top))?, top, repository))).collect();
    for file in refs {
        if let Some((_, top, repository)) = checkouts.iter().find(|(origin, ..)| file.origin.as_ref() == Some(origin)) {
            file.path = Path::new(top).join(&file.path).to_string_lossy().into_owned();
            (file.machine, file.worktree, file.repository) = (None, Some(top.clone()), Some(repository.clone()));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_could_leave_the_checkout_is_never_looked_for() {
        for (path, looked_for) in
            [("src/a.rs", true), ("../a.rs", false), ("src/../../a", false), ("/etc/hosts", false)]
        {
            let far = FarRef {
                origin: Some("git.example/api".into()),
                path: path.into(),
                lines: Some("x y".into()),
                missing: false,
            };
            let file = incoming(vec![far], "build").unwrap().remove(0);
            assert_eq!((file.origin.is_some(), file.lines), (looked_for, None), "{path}");
        }
    }
}
