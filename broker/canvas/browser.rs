//! Opening an address in the person's browser.

use std::collections::BTreeMap;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use synapse_client::Env;
use tokio::process::Command;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
/// An opener either fails at once, or may last as long as the browser that it starts.
const FAILS_WITHIN: Duration = Duration::from_millis(1_500);

/// These say where the screen is, which the broker's scrubbed environment does not. None names a program.
const DESKTOP: [&str; 7] = [
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "XDG_CURRENT_DESKTOP",
    "XDG_SESSION_TYPE",
    "DBUS_SESSION_BUS_ADDRESS",
];

pub struct Browser(Command);

impl Browser {
    /// For the person's own terminal, where `BROWSER` is their choice.
    pub fn of_person(env: &Env) -> Self {
        let chosen = env.var("BROWSER").and_then(|list| shlex::split(list.split(':').next()?)).unwrap_or_default();
        let mut command = Command::new(chosen.first().map_or(OPENER, String::as_str));
        command.args(chosen.iter().skip(1).filter(|word| *word != "%s"));
        Self(command)
    }

    /// For the broker, acting for an agent, which must not choose the program that gets the code.
    pub fn of_desktop(desktop: &BTreeMap<String, String>) -> Self {
        let mut command = Command::new(OPENER);
        command.envs(desktop.iter().filter(|(name, _)| DESKTOP.contains(&name.as_str())));
        Self(command)
    }

    pub fn desktop(env: &Env) -> BTreeMap<String, String> {
        DESKTOP.into_iter().filter_map(|name| Some((name.into(), env.var(name)?.into()))).collect()
    }

    /// The opener's own output is dropped, since it may quote the address.
    pub async fn open(mut self, url: &str) -> Result<()> {
        let program = self.0.as_std().get_program().to_string_lossy().into_owned();
        // In a group of its own, the browser outlives a Ctrl-C in this terminal.
        self.0.arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let mut child = self.0.spawn().with_context(|| format!("cannot run {program}"))?;
        if let Ok(status) = tokio::time::timeout(FAILS_WITHIN, child.wait()).await {
            ensure!(status?.success(), "{program} found no browser to open");
        }
        Ok(())
    }
}
