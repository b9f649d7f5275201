//! Tasks and scripts. What they do is out of sight, so their names have to tell.

use super::{DEPLOY, MIGRATE, PUBLISH};
use crate::shell::{Args, listed};

/// Words that make `test-deploy` or `db:migrate:status` something other than the act itself.
const LOOKS_ONLY: &str = "test tests spec check lint validate verify status info list show plan diff dry dryrun help \
    generate create make new notes";

/// Whether each operand of this program is a task.
pub fn takes_many(program: &str) -> bool {
    listed("make gmake just task rake gradle gradlew mvn mvnw sbt invoke inv fab mage turbo grunt gulp", program)
}

pub fn holding(path: &str, program: &str, args: &[String]) -> Option<&'static str> {
    if takes_many(program) {
        let (valued, rehearsal) = match program {
            "make" | "gmake" | "rake" => ("C directory f file I r o W", "n dry-run just-print help"),
            "just" => ("f justfile d working-directory s show", "n dry-run help"),
            "gradle" | "gradlew" => ("D P p project-dir x exclude-task tests", "m dry-run help"),
            "mvn" | "mvnw" => ("D P f file", "help"),
            "task" | "turbo" => ("d dir t taskfile F filter", "dry dry-run help"),
            _ => ("", ""),
        };
        let all = Args::parse(args, valued);
        // `just` hands the options after a recipe to the recipe.
        let rehearses =
            if program == "just" { Args::leading(args, valued).0.has(rehearsal) } else { all.has(rehearsal) };
        let mut tasks = all.operands.iter().filter(|operand| !operand.contains(['=', '/']));
        return tasks.find_map(|task| named(task)).filter(|_| !rehearses);
    }
    if listed("npm pnpm yarn bun deno composer mise nx lerna poe pdm hatch pipenv rails mix", program) {
        let valued = if program == "npm" { "w workspace prefix" } else { "F filter C dir cwd t target" };
        let args = Args::parse(args, valued);
        let task = match args.operands[..] {
            ["workspace", _, "run", task, ..] | ["workspace", _, task, ..] => task,
            ["run" | "run-script" | "task", task, ..] => task,
            ["run-many" | "affected", ..] => return args.values("t target").find_map(named),
            // The catalogue knows these commands, with their dry runs.
            ["publish" | "hex.publish", ..] => return None,
            [task, ..] if listed("pnpm yarn bun composer nx poe rails mix", program) => task,
            _ => return None,
        };
        // Elsewhere `release` is mostly an optimised build.
        let releases = listed("npm pnpm yarn bun", program) && task == "release";
        return named(task).or(releases.then_some(PUBLISH));
    }
    let is_script = match program.rsplit_once('.') {
        Some((_, extension)) => listed("sh bash zsh py js mjs cjs ts rb php", extension),
        None => path.contains('/') && program != "migrate",
    };
    is_script.then(|| named(program))?
}

fn named(task: &str) -> Option<&'static str> {
    let mut spaced = String::new();
    for (previous, c) in " ".chars().chain(task.chars()).zip(task.chars()) {
        if c.is_ascii_uppercase() && previous.is_ascii_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { ' ' });
    }
    let has = |list| spaced.split(' ').any(|word| listed(list, word));
    if has(LOOKS_ONLY) && !has("and") {
        None
    } else if has("deploy redeploy") && !has("migrate prisma db") {
        Some(DEPLOY)
    } else if has("publish") && !has("local") {
        Some(PUBLISH)
    } else if has("migrate")
        || has("migration migrations") && has("run up down apply revert")
        || has("db ecto prisma") && has("deploy push rollback reset drop load setup prepare")
    {
        Some(MIGRATE)
    } else {
        None
    }
}
