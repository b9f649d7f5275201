//! `synapse ui`.

use anyhow::{Result, bail};
use synapse_client::Env;
use synapse_client::cli::{Terminal, print};
use synapse_client::wire::{Invitation, Ui};

use super::Browser;

#[derive(Clone, Copy, clap::Args)]
pub struct Opening {
    /// Print the address instead of opening a browser
    #[arg(long)]
    no_open: bool,
}

pub async fn open(terminal: &Terminal, env: &Env, Opening { no_open }: Opening) -> Result<()> {
    let mut invitation = terminal.client.call(&Ui { open: !no_open, desktop: Browser::desktop(env) }).await?;
    if invitation.admits && !no_open {
        invitation.problem = Browser::of_person(env).open(&invitation.url).await.err().map(|why| format!("{why:#}"));
        invitation.opened = invitation.problem.is_none();
    }
    if let (false, Some(problem)) = (invitation.admits, &invitation.problem) {
        bail!("{problem}. Ask the person to run `synapse ui` in a terminal of their own");
    }
    Ok(print(&if terminal.json { serde_json::to_string(&invitation)? + "\n" } else { describe(&invitation) })?)
}

fn describe(Invitation { url, admits, opened, problem }: &Invitation) -> String {
    let no_browser = problem.as_ref().map(|problem| format!("No browser opened: {problem}.\n")).unwrap_or_default();
    match (admits, opened) {
        (true, true) => format!("Opened the canvas. If no window came up, this address works once:\n{url}\n"),
        (true, false) => format!("{no_browser}Open this address. It works once, within five minutes:\n{url}\n"),
        (false, true) => format!("Opened the canvas, {url}, in the person's browser.\n"),
        (false, false) => format!(
            "The canvas is at {url}\nA browser that has not been there needs a code, which no agent is shown. \
             Leave out --no-open, or ask the person to run `synapse ui` in a terminal of their own.\n"
        ),
    }
}
