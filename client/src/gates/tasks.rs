//! Tasks and scripts. What they do is out of sight, so their names have to tell.

use super::{DEPLOY, MIGRATE, PUBLISH, PUSH};
use crate::shell::{Args, CONTAINER_OPTIONS, after_subcommand, listed};

/// Words that make `test-deploy` or `db:migrate:status` something other than the act itself.
const LOOKS_ONLY: &str = "test tests spec check lint validate verify status info list show plan diff dry dryrun help \
    generate create make new notes";
/// Words beside which `release` is a kind of build.
const RELEASE_BUILDS: &str = "build assemble bundle compile install package run start clean";
/// The catalogue knows these commands, with their dry runs.
const CATALOGUED: &str = "publish hex.publish release-it semantic-release";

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
        // With these, a release is mostly an optimised build.
        let is_build = |task: &str| listed("make gmake", program) && task == "release";
        return tasks.find_map(|task| named(task).filter(|_| !is_build(task))).filter(|_| !rehearses);
    }
    if listed("npm pnpm yarn bun deno composer mise nx lerna poe pdm hatch pipenv rails mix", program) {
        let valued = if program == "npm" { "w workspace prefix" } else { "F filter C dir cwd t target" };
        let args = Args::parse(args, valued);
        let task = match args.operands[..] {
            ["workspace", _, "run", task, ..] | ["workspace", _, task, ..] => task,
            ["run" | "run-script" | "task", task, ..] => task,
            ["run-many" | "affected", ..] => return args.values("t target").find_map(named),
            [command, ..] if listed(CATALOGUED, command) => return None,
            // Nx's own `migrate` updates packages.
            ["migrate", ..] if program == "nx" => return None,
            ["release", ..] if program == "nx" && args.has("d dry-run help") => return None,
            [task, ..] if listed("pnpm yarn bun composer nx poe rails mix", program) => task,
            _ => return None,
        };
        // Mix calls an optimised build a release.
        return named(task).filter(|_| program != "mix" || task != "release");
    }
    if let Some(gate) = from_source(program, args).or_else(|| service(program, args)) {
        return Some(gate);
    }
    let is_script = match program.rsplit_once('.') {
        Some((_, extension)) => listed("sh bash zsh py js mjs cjs ts rb php", extension),
        None => path.contains('/') && !listed("migrate release-it semantic-release", program),
    };
    is_script.then(|| named(program))?
}

/// One of the project's own programs, run by its language's tool.
fn from_source(program: &str, args: &[String]) -> Option<&'static str> {
    match program {
        "cargo" => {
            let args =
                Args::parse(after(args, "run|r|xtask|make")?, "bin p package F features profile target manifest-path");
            let name = args.values("bin").chain(args.values("p package")).next();
            invoked(name.unwrap_or_default(), args.operands.first().copied())
        }
        "go" => {
            let mut words =
                after(args, "run")?.iter().map(String::as_str).skip_while(|word| !word.contains(['/', '.']));
            let package = words.next()?.trim_end_matches("/main.go").trim_end_matches('/');
            invoked(package.rsplit('/').next()?, words.next())
        }
        "python" => {
            let (options, rest) = Args::leading(args, "W X c m");
            let module = options.values("m").next()?;
            // A module without a dot is mostly a tool, such as pytest, whose operands are its own affair.
            invoked(module, rest.first().map(String::as_str).filter(|_| module.contains('.')))
        }
        _ => None,
    }
}

/// A service of a Compose file.
fn service(program: &str, args: &[String]) -> Option<&'static str> {
    let args = match program {
        "docker-compose" | "podman-compose" => args,
        "docker" | "podman" | "nerdctl" => after(args, "compose")?,
        _ => return None,
    };
    if let Some(rest) = after(args, "run") {
        let (name, command) = Args::leading(rest, CONTAINER_OPTIONS).1.split_first()?;
        return invoked(name, command.first().map(String::as_str));
    }
    Args::parse(after(args, "up")?, "").operands.into_iter().find_map(named)
}

fn after<'a>(args: &'a [String], verbs: &str) -> Option<&'a [String]> {
    after_subcommand(args, [verbs], |verbs, word| listed(verbs, word))
}

/// A program by its name, or by the subcommand that it is given.
fn invoked(name: &str, subcommand: Option<&str>) -> Option<&'static str> {
    match subcommand.filter(|word| !word.starts_with('-') && !word.contains(['/', '.', ' '])) {
        Some(word) if listed("status version list create new help", word) => None,
        Some(word) => named(name).or_else(|| named(word)).or_else(|| named(&format!("{name} {word}"))),
        None => named(name),
    }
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
    let (first, last) = (spaced.split(' ').next()?, spaced.rsplit(' ').next()?);
    // `build-deploy-image` builds a thing, where `build-deploy` may do both.
    let only_builds = first == "build" && listed("image images bundle package artifact", last) && !has("push publish");
    if (has(LOOKS_ONLY) || only_builds) && !has("and") {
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
    } else if has("release") && (has("and") || !has(RELEASE_BUILDS)) {
        Some(PUBLISH)
    } else if has("push") && !has("pre notification notifications server worker gateway array") {
        Some(if has("docker image images container chart registry") { PUBLISH } else { PUSH })
    } else {
        None
    }
}
