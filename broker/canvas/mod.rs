//! The broker's side of the page in `static/`, which is otherwise a client like any other.

mod browser;
mod codes;
mod command;
mod files;
mod frames;
mod limits;
mod markdown;
mod places;
mod snapshot;
mod spend;

pub use self::browser::Browser;
pub use self::codes::Codes;
pub use self::command::{Opening, open};
pub use self::files::file;
pub use self::limits::set_limits;
pub use self::markdown::render;
pub use self::places::place;
pub use self::snapshot::snapshot;
