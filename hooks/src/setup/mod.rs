//! Wires Synapse into the hosts' own configuration, and takes it out again.
//!
//! A host's [`Installer`] only drafts edits on a [`Plan`], in memory. Setup writes the drafts, a dry run prints
//! them, and [`inspect`] reports them as faults, so the three cannot disagree.

mod disk;
pub mod hook_table;
mod json;
mod ledger;
mod plan;
mod program;
mod purge;
mod report;
mod run;
mod server_list;
mod toml;

use std::path::Path;

use anyhow::{Result, bail};
use synapse_client::{Env, Home};

pub use disk::same_file;
pub use json::Json;
use ledger::Ledger;
pub use plan::{Document, MARK, Plan};
pub use program::Program;
pub use report::Report;
use run::Run;
pub use server_list::ServerList;
pub use toml::Toml;

/// The verbs that an agent may use without asking, as tools and as commands.
pub const APPROVED: &[&str] = &[
    "peers",
    "status",
    "send",
    "reply",
    "inbox",
    "threads",
    "search",
    "rename",
    "unregister",
    "unlink",
    "read",
    "unsubscribe",
    "claim",
    "release",
    "handoff",
    "digest",
];

/// The verbs that widen what an agent sees or may be woken by, so the host asks the person first.
pub const PROMPTED: &[&str] = &["link", "subscribe", "create-agent"];

pub const SKILL: &str = include_str!("SKILL.md");

/// The MCP tool behind a verb of the CLI.
pub fn tool(verb: &str) -> String {
    format!("synapse_{}", verb.replace('-', "_"))
}

pub trait Installer: Sync {
    /// The host's name in `--only` and `synapse hook`.
    fn id(&self) -> &'static str;

    fn title(&self) -> &'static str;

    fn present(&self, env: &Env) -> bool;

    /// Drafts whatever is missing or stale, and nothing once all is in place.
    fn install(&self, plan: &mut Plan);

    /// Drafts the removal of all that `install` adds.
    fn remove(&self, plan: &mut Plan);

    /// The commands as configured, and the obstacles that only the user can clear.
    fn check(&self, plan: &mut Plan) -> Inspection;
}

#[derive(Debug, clap::Args)]
pub struct Setup {
    /// Set up these hosts, rather than all that are found
    #[arg(long, value_name = "HOST,...", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Show what would change, and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Debug, clap::Args)]
pub struct Uninstall {
    /// Also delete Synapse's messages, settings, backups and program
    #[arg(long)]
    pub purge: bool,
}

#[derive(Debug, Default)]
pub struct Inspection {
    pub faults: Vec<Fault>,
    /// The command line of the prompt hook, exactly as the host would run it.
    pub hook: Option<Vec<String>>,
    /// The command line of the MCP server, unless it is missing or another product's.
    pub mcp: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub problem: String,
    pub fix: String,
}

impl Fault {
    pub fn new(problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { problem: problem.into(), fix: fix.into() }
    }

    pub fn switched_off(path: &Path, key: &str) -> Self {
        Self::new(format!("`{key}` in {} keeps Synapse from running", path.display()), "change that setting")
    }

    /// Another product's `what` has the name that Synapse needs.
    pub fn clash(path: &Path, what: &str) -> Self {
        Self::new(
            format!("name clash: {} holds another product's {what} called `synapse`, which is kept", path.display()),
            "rename or remove it, then run `synapse setup`",
        )
    }
}

/// The command line with which a host runs a configured shell command.
pub fn in_shell(command: &serde_json::Value) -> Option<Vec<String>> {
    Some(["sh", "-c", command.as_str()?].map(str::to_owned).into())
}

pub fn on_path(env: &Env, command: &str) -> bool {
    which::which_in(command, env.var_os("PATH"), &env.user_home).is_ok()
}

pub fn setup(args: &Setup, installers: &[&dyn Installer], env: &Env) -> Result<Report> {
    let known = installers.iter().map(|installer| installer.id()).collect::<Vec<_>>().join(", ");
    if let Some(unknown) = args.only.iter().find(|id| installers.iter().all(|installer| installer.id() != *id)) {
        bail!("unknown host `{unknown}`; --only takes {known}");
    }
    let wanted = |installer: &dyn Installer| match args.only.as_slice() {
        [] => installer.present(env),
        only => only.iter().any(|id| id == installer.id()),
    };
    let chosen: Vec<_> = installers.iter().copied().filter(|installer| wanted(*installer)).collect();

    let mut run = Run::start(env, args.dry_run)?;
    run.install_program()?;
    for installer in &chosen {
        run.install(*installer);
    }
    if chosen.is_empty() {
        run.report.leave(format!("No agent CLI was found ({known}). Install one, then run `synapse setup` again."));
    }
    let bin = Home::of(env).root().join("bin");
    if !bin.starts_with(env.user_home.join(".synapse")) {
        run.report.leave(format!(
            "Put {} first on your PATH, or export SYNAPSE_HOME, in your shell's profile. Otherwise `synapse` commands use ~/.synapse.",
            bin.display()
        ));
    } else if !on_path(env, "synapse") {
        run.report
            .leave(format!("`synapse` is not on your PATH. Add {} to it in your shell's profile.", bin.display()));
    }
    Ok(run.finish())
}

pub fn uninstall(args: &Uninstall, installers: &[&dyn Installer], env: &Env) -> Result<Report> {
    let home = Home::of(env);
    if args.purge {
        purge::check(&home)?;
    }
    let had_home = home.root().exists();
    let mut run = Run::start(env, false)?;
    // Absent hosts too: a CLI that was deleted leaves its configuration behind.
    for installer in installers {
        run.remove(*installer);
    }
    let complete = run.close_ledger()?;
    if args.purge && complete {
        return Ok(run.finish_with(purge::purge(&home, env)?));
    }
    if args.purge {
        let problem = format!("{} is kept, because a host may still run the program in it", home.root().display());
        run.report.fault(&Fault::new(problem, "see to the files named here, then run `synapse uninstall --purge`"));
    } else if had_home {
        run.report.line(format!("\nYour data stays in {}; --purge deletes it.", home.root().display()));
    }
    Ok(run.finish())
}

/// Checks a host's files, and changes none.
pub fn inspect(installer: &dyn Installer, env: &Env) -> Inspection {
    let home = Home::of(env);
    let loaded = Ledger::load(&home).and_then(|ledger| Ok((Program::new(&home, &ledger)?, ledger)));
    let (program, ledger) = match loaded {
        Ok(loaded) => loaded,
        Err(error) => {
            let fault = Fault::new(format!("{error:#}"), "then run `synapse setup`");
            return Inspection { faults: vec![fault], ..Inspection::default() };
        }
    };
    let mut inspection = installer.check(&mut Plan::new(env, &program, &ledger));
    let mut plan = Plan::new(env, &program, &ledger);
    installer.install(&mut plan);

    let fix = format!("run `synapse setup --only {}`", installer.id());
    let mut faults = Vec::new();
    if !home.binary().is_file() {
        faults.push(Fault::new(format!("{} is missing", program.path), &fix));
    }
    let outcome = plan.outcome();
    if inspection.hook.is_none() && inspection.mcp.is_none() && !outcome.changes.is_empty() {
        let not_set_up = Fault::new("Synapse is not set up there", &fix);
        return Inspection { faults: [not_set_up].into_iter().chain(outcome.faults).collect(), ..inspection };
    }
    for change in outcome.changes {
        faults.push(Fault::new(format!("missing or stale in {}: {}", change.path.display(), change.what()), &fix));
    }
    inspection.faults.splice(..0, faults.into_iter().chain(outcome.faults));
    inspection
}
