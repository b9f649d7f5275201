//! The first page of `--help`: the commands by task, with examples.

use clap::Command;

const GROUPS: &[(&str, &[&str])] = &[
    ("Get started", &["setup", "doctor", "ui", "demo", "uninstall"]),
    ("See the agents", &["peers", "status", "digest", "rename", "unregister", "create-agent"]),
    ("Message", &["send", "reply", "inbox", "threads", "search"]),
    ("Share context", &["link", "unlink", "read"]),
    ("Work together", &["claim", "release", "handoff", "team"]),
    ("Wake, within bounds", &["subscribe", "unsubscribe", "pause", "resume", "approvals", "approve", "deny", "log"]),
    ("Run Synapse", &["broker", "token", "events", "completions", "version"]),
    ("For hosts", &["hook", "mcp", "statusline"]),
];

const EXAMPLES: &str = "\
Examples:
  synapse send api 'Is the schema final?' --intent ask
  synapse link api api-review --wake
  synapse subscribe api-review --from api --on commit --paths 'src/**'
  synapse read api --changes
  synapse digest --since 8h

`synapse COMMAND --help` says more. Every command that reports takes --json.
";

pub fn page(root: &Command) -> String {
    let about = |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut page = format!("{}.\n\nUsage: synapse COMMAND [--json]\n", about(root));
    for (title, names) in GROUPS {
        page += &format!("\n{title}:\n");
        page.extend(
            names.iter().filter_map(|name| Some(format!("  {name:<14}{}\n", about(root.find_subcommand(name)?)))),
        );
    }
    page + "\n" + EXAMPLES
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::command_line::Arguments;

    #[test]
    fn it_lists_every_command_and_its_examples_parse() {
        let root = Arguments::command();
        let mut commands: Vec<&str> =
            root.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name).collect();
        commands.retain(|name| !page(&root).contains(&format!("\n  {name} ")));
        assert_eq!(commands, [""; 0]);
        for example in EXAMPLES.lines().filter(|line| line.starts_with("  synapse")) {
            Arguments::command().try_get_matches_from(shlex::split(example).unwrap()).unwrap();
        }
    }
}
