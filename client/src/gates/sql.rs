//! Database shells. SQL waits if it changes something, or if it is out of sight, as in a file.

use crate::shell::{Args, Command, is_known, listed, program_name};

/// How a statement begins that writes, or that runs a file.
const CHANGES: &str = r"create alter drop truncate rename grant revoke insert update delete merge replace load do call source \. \i \ir \include .read .import .restore";

pub fn changes(program: &str, args: &[String], input: Option<&str>) -> bool {
    match program {
        "psql" => {
            let args = Args::parse(args, "c command f file d h p U v o P F R L T");
            args.has("f file") || any_changes(args.values("c command").chain(input))
        }
        "mysql" | "mariadb" => {
            // The letters of an attached password are no options.
            let args: Vec<String> = args.iter().filter(|arg| !arg.starts_with("-p")).cloned().collect();
            any_changes(Args::parse(&args, "e execute h u P D S").values("e execute").chain(input))
        }
        "sqlite3" => {
            let is_known_word = |arg: &&str| is_known(arg) || arg.contains(' ');
            args.iter().any(|arg| arg.ends_with("-init"))
                || any_changes(args.iter().map(String::as_str).filter(is_known_word).chain(input))
        }
        _ => false,
    }
}

pub fn is_fed_changes(command: &Command) -> bool {
    let Some(((program, args), input)) = command.words.split_first().zip(command.input.as_deref()) else {
        return false;
    };
    changes(&program_name(program), args, Some(input))
}

fn any_changes<'a>(scripts: impl Iterator<Item = &'a str>) -> bool {
    let mut statements = scripts.flat_map(|sql| sql.split([';', '\n'])).flat_map(|line| line.split("*/"));
    statements.any(|statement| {
        let statement = statement.to_ascii_lowercase();
        match statement.split_whitespace().next() {
            None => false,
            Some("with") => statement
                .split(|c: char| c.is_whitespace() || "()".contains(c))
                .any(|word| listed("insert update delete merge", word)),
            Some("copy" | r"\copy") => statement.split_whitespace().all(|word| word != "to"),
            Some(verb) => !is_known(verb) || listed(CHANGES, verb),
        }
    })
}
