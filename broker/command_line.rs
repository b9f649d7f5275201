//! Hands each command to the crate that runs it.

use std::io::{self, IsTerminal, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use synapse_client::cli::{self, Terminal, print};
use synapse_client::text::harmless;
use synapse_client::{Env, mcp};
use synapse_hooks::{AllHosts, band, doctor, hook, installers, setup, statusline};

use crate::{canvas, demo, help, hosts, life};

/// Connects the coding agents on this machine. Run `synapse setup` once, then start them as usual.
#[derive(Parser)]
#[command(name = "synapse", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Wire Synapse into the agent CLIs on this machine
    Setup(setup::Setup),
    /// Check the broker and each host's wiring, and name each fix
    Doctor,
    /// Take Synapse out of the agent CLIs again
    Uninstall(setup::Uninstall),
    /// Open the canvas: every agent on one live page
    Ui(canvas::Opening),
    /// Show the canvas with made-up agents, apart from all that is yours
    Demo(canvas::Opening),
    #[command(flatten)]
    Call(cli::Command),
    /// Connect this machine's agents with those of others
    Team {
        #[command(subcommand)]
        command: cli::TeamCommand,
    },
    /// Start, stop or inspect the broker
    #[command(subcommand)]
    Broker(BrokerCommand),
    /// Print the version
    Version,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Handle one hook event; run by hosts
    Hook { host: String, event: Option<String> },
    /// Serve MCP on standard input and output; run by hosts
    Mcp,
    /// Print the status line; run by hosts
    Statusline,
    /// Print what the band above the prompt is to show; run by hosts
    #[command(hide = true)]
    Band,
}

#[derive(Subcommand)]
enum BrokerCommand {
    #[command(flatten)]
    Call(cli::BrokerCommand),
    /// Run the broker in the foreground
    Run {
        /// Leave the caller's session, and say on standard output whether the start worked
        #[arg(long, hide = true)]
        detached: bool,
    },
}

pub fn main() -> ExitCode {
    // Hooks run around every tool call. They skip the parser, and no failure of theirs may stop the agent.
    let words: Vec<String> =
        std::env::args_os().skip(1).take(3).map(|word| word.to_string_lossy().into_owned()).collect();
    if let [verb, host, event @ ..] = words.as_slice()
        && verb == "hook"
        && !host.starts_with('-')
    {
        let command = Command::Hook { host: host.clone(), event: event.first().cloned() };
        // The panic has been printed, and there is nothing else to do about it.
        catch_unwind(AssertUnwindSafe(|| conclude(run(Arguments { command, json: false })))).ok();
        return ExitCode::SUCCESS;
    }
    // A host that ignores a hook's arguments runs this, and would take the page for a malformed answer.
    if words.is_empty() && !io::stdin().is_terminal() {
        return conclude(
            write!(io::stderr(), "{}", help::page(&Arguments::command())).map(|()| true).map_err(Into::into),
        );
    }
    if matches!(words.iter().map(String::as_str).collect::<Vec<_>>()[..], [] | ["help" | "-h" | "--help"]) {
        return conclude(print(&help::page(&Arguments::command())).map(|()| true).map_err(Into::into));
    }
    conclude(run(Arguments::parse()))
}

fn conclude(outcome: Result<bool>) -> ExitCode {
    match outcome {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) => {}
        // With standard error gone too, the exit code is all that is left.
        Err(error) => drop(writeln!(io::stderr(), "synapse: {}", harmless(&format!("{error:#}")))),
    }
    ExitCode::FAILURE
}

/// `Ok(false)` is a failure that has been reported already.
fn run(arguments: Arguments) -> Result<bool> {
    let env = Env::read()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(dispatch(arguments, env));
    // A read of standard input may still be pending.
    runtime.shutdown_background();
    outcome
}

/// Rare commands are boxed, since every command would otherwise copy and fault in a future of their size.
async fn dispatch(Arguments { command, json }: Arguments, env: Env) -> Result<bool> {
    let terminal = || anyhow::Ok(Terminal::new(&env, &AllHosts, json)?);
    match command {
        Command::Hook { host, event } => hook::run(&host, event.as_deref(), &env).await?,
        Command::Call(command) => terminal()?.run(command).await?,
        Command::Team { command } => Box::pin(terminal()?.team(command, &env)).await?,
        Command::Broker(BrokerCommand::Call(command)) => terminal()?.broker(command).await?,
        Command::Broker(BrokerCommand::Run { detached }) => Box::pin(life::run(&env, detached)).await?,
        Command::Ui(opening) => Box::pin(canvas::open(&terminal()?, &env, opening)).await?,
        Command::Demo(opening) => Box::pin(demo::run(&env, opening, json)).await?,
        Command::Mcp => Box::pin(mcp::serve(env, &AllHosts, hosts::inside_channel())).await?,
        Command::Band => Box::pin(band::run(&env)).await?,
        Command::Statusline => statusline::run(&env).await?,
        Command::Setup(arguments) => return report(setup::setup(&arguments, &installers(), &env)?, json),
        Command::Uninstall(arguments) => {
            cli::stop(&terminal()?.client).await?;
            return report(setup::uninstall(&arguments, &installers(), &env)?, json);
        }
        Command::Doctor => {
            let terminal = terminal()?;
            let checkup = Box::pin(doctor::run(&terminal.client, &env)).await;
            terminal.show(&checkup)?;
            return Ok(checkup.healthy);
        }
        Command::Version if json => print(&format!("{}\n", serde_json::json!({"version": synapse_client::version()})))?,
        Command::Version => print(&format!("synapse {}\n", synapse_client::version()))?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "synapse", &mut script);
            print(&String::from_utf8(script)?)?;
        }
    }
    Ok(true)
}

fn report(report: setup::Report, json: bool) -> Result<bool> {
    print(&if json {
        format!("{}\n", serde_json::json!({"ok": !report.failed, "report": report.text}))
    } else {
        report.text
    })?;
    Ok(!report.failed)
}
