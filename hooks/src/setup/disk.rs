//! Reads and replaces files that belong to the user.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// The real path behind `path`, through every symlink, even where it doesn't exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            let parent = resolve(parent)?;
            let path = parent.join(name);
            if path.is_symlink() { resolve(&parent.join(fs::read_link(path)?)) } else { Ok(path) }
        }
        (resolved, ..) => resolved,
    }
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    matches!((resolve(a), resolve(b)), (Ok(a), Ok(b)) if a == b)
}

pub fn read(path: &Path) -> io::Result<Option<String>> {
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some),
    }
}

/// Takes the real path `target` from `before` to `after` in one step, keeping its mode and owner.
pub fn replace(target: &Path, before: Option<&str>, after: Option<&str>) -> io::Result<()> {
    // A running host writes its own files, and its update must not be lost.
    let unchanged = || match read(target)?.as_deref() == before {
        true => Ok(()),
        false => Err(io::Error::other("another program changed it meanwhile")),
    };
    let Some(after) = after else {
        return unchanged().and_then(|()| fs::remove_file(target));
    };
    let folder = target.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(after.as_bytes())?;
    if before.is_some() {
        let old = fs::metadata(target)?;
        // Only root may give a file away; anyone else's copy is theirs, as it would be from an editor.
        fchown(draft.as_file(), Some(old.uid()), Some(old.gid())).ok();
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    unchanged()?;
    draft.persist(target)?;
    Ok(())
}
