//! The page's files, embedded.

use std::borrow::Cow;
use std::path::Path;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/static");
/// Inter, under the SIL Open Font License 1.1, whose notice the font itself carries.
const FONT: &str = "inter.ttf";

macro_rules! embedded {
    ($($path:literal,)*) => {
        &[$(($path, include_bytes!(concat!("../../static/", $path))),)*]
    };
}

/// Listed one by one, so that Cargo notices every change.
static FILES: &[(&str, &[u8])] = embedded![
    "actions.js",
    "api.js",
    "approvals.js",
    "bar.js",
    "dom.js",
    "format.js",
    "fuzzy.js",
    "icon.svg",
    "index.html",
    "keys.js",
    "main.js",
    "model.js",
    "pace.js",
    "panels/agent.js",
    "panels/chart.js",
    "panels/conversation.js",
    "panels/digest.js",
    "panels/inbox.js",
    "panels/limits.js",
    "panels/link.js",
    "panels/markdown.js",
    "panels/panel.js",
    "panels/parts.js",
    "panels/threads.js",
    "panels/timeline.js",
    "panels/work.js",
    "search.js",
    "stage/arrows.js",
    "stage/camera.js",
    "stage/contests.js",
    "stage/frames.js",
    "stage/geometry.js",
    "stage/layout.js",
    "stage/nodes.js",
    "stage/packets.js",
    "stage/places.js",
    "stage/pointer.js",
    "stage/rename.js",
    "stage/routes.js",
    "stage/scene.js",
    "stream.js",
    "styles/bar.css",
    "styles/base.css",
    "styles/nodes.css",
    "styles/page.css",
    "styles/panels.css",
    "styles/records.css",
    "styles/shadings.css",
    "styles/stage.css",
    "sync.js",
    "theme.js",
    "toast.js",
    "wire.js",
];

/// The media type and contents of the file at `path` in `static/`.
pub fn file(path: &str) -> Option<(&'static str, Cow<'static, [u8]>)> {
    if path == FONT {
        return Some(("font/ttf", damascene_fonts_inter::INTER_VARIABLE.into()));
    }
    let (path, embedded) = FILES.iter().find(|(known, _)| *known == path)?;
    let media_type = match path.rsplit('.').next()? {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "js" => "text/javascript; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => return None,
    };
    // A debug build follows the checkout while there is one, so that an edit needs only a reload.
    let edited = cfg!(debug_assertions).then(|| std::fs::read(Path::new(FOLDER).join(path)).ok()).flatten();
    Some((media_type, edited.map_or(Cow::Borrowed(*embedded), Cow::Owned)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_in_the_folder_is_served() {
        let mut unseen = vec![Path::new(FOLDER).to_owned()];
        while let Some(path) = unseen.pop() {
            match path.read_dir() {
                Ok(entries) => unseen.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => assert!(file(path.strip_prefix(FOLDER).unwrap().to_str().unwrap()).is_some(), "{path:?}"),
            }
        }
    }

    #[test]
    fn nothing_else_is() {
        for path in ["", "../Cargo.toml", "/etc/passwd", "stage", "stage/../main.js"] {
            assert!(file(path).is_none(), "{path}");
        }
    }
}
