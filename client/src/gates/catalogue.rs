//! The well-known tools, and which of their subcommands wait.

use super::{DEPLOY, MIGRATE, NETWORK, PUBLISH, PUSH};
use crate::shell::{Args, after_subcommand, git_options, is_known, is_switch, listed};

/// Programs; their gated subcommands, parted by commas; and the options with which those do nothing.
///
/// In a subcommand, `a|b` is either word and `a*` any that begins so. An option there must be present, anywhere. An
/// empty subcommand is every use of the program, `.` is a use with no subcommand, and `* a` has `a` anywhere.
type Row = (&'static str, &'static str, &'static str);

const HELP: &str = "--help -h";
const DRY: &str = "--help -h --dry-run";

const PUSHES: &[Row] = &[
    ("git", "send-pack|http-push", "--help -h --dry-run -n"),
    ("git", "lfs push, svn dcommit|set-tree, p4 submit, flow feature|release|hotfix publish", "--help --dry-run"),
    ("git-lfs", "push", DRY),
    ("git-push", "", DRY),
    ("hg sl bzr brz pijul darcs dolt", "push", HELP),
    ("fossil", "push|sync", "--help"),
    ("jj", "git push", DRY),
    ("svn", "commit|ci|import", HELP),
    ("p4", "submit", ""),
    ("gt", "submit|ss, stack submit", DRY),
    ("gh", "pr merge|create|new|update-branch, repo sync, repo create --push", "--help"),
    ("glab", "mr merge|accept|create|new", "--help"),
];

const DEPLOYS: &[Row] = &[
    ("kubectl oc", "apply|create|replace|patch|delete|scale|set|run|expose|drain|label|annotate|autoscale|taint", DRY),
    ("kubectl oc", "edit|cordon|uncordon, rollout restart|undo|pause|resume", HELP),
    ("helm", "install|upgrade|rollback|uninstall|delete", DRY),
    ("helmfile", "apply|sync|destroy", HELP),
    ("terraform tofu terragrunt", "apply|destroy, run-all|run apply|destroy", "-help --help -h"),
    ("pulumi", "up|update|destroy", HELP),
    ("cdk aws-cdk cdktf serverless sls sst sam", "deploy|destroy|remove|delete|sync", "--help"),
    ("ansible-playbook", "", "--help --version --syntax-check --list-tasks --list-hosts --list-tags"),
    ("vercel vc", "., deploy|redeploy|promote|rollback|remove|rm|./*|/*", "--help -h --version -v"),
    ("netlify netlify-cli ntl firebase firebase-tools eb kamal dokku balena", "deploy|redeploy|rollback", "--help"),
    ("wrangler", "deploy|publish|rollback|delete, pages|versions deploy", DRY),
    ("fly flyctl", "deploy|launch", HELP),
    ("railway", "up|redeploy", HELP),
    ("heroku", "container:push|container:release|releases:rollback|rollback|pipelines:promote", "--help"),
    ("gcloud", "app|run|functions deploy, alpha|beta app|run|functions deploy, run jobs deploy, builds submit", HELP),
    ("gcloud", "run services update|replace|update-traffic|delete", HELP),
    ("aws", "cloudformation deploy|create-stack|update-stack|delete-stack|execute-change-set", ""),
    ("aws", "lambda update-function-*|create-function, ecs update-service|deploy, deploy create-deployment|push", ""),
    ("az", "webapp|containerapp|functionapp up|deploy, deployment group|sub create", HELP),
    ("azd", "up|deploy|provision|down", HELP),
    ("docker", "stack deploy, service create|update", "--help"),
    ("skaffold", "run|deploy|apply|dev", HELP),
    ("argocd", "app sync|rollback", DRY),
    ("flux", "bootstrap|reconcile", HELP),
    ("nomad", "run, job run", "-help"),
    ("supabase", "functions deploy", HELP),
    ("cap", "* deploy|deploy:rollback", DRY),
    ("deno deployctl modal convex docusaurus hugo", "deploy", "--help"),
    ("mkdocs", "gh-deploy", HELP),
    ("gh-pages surge", "", "--help --version"),
    ("gh", "workflow run", "--help"),
];

const PUBLISHES: &[Row] = &[
    ("npm pnpm bun deno jsr cargo poetry uv", "publish", DRY),
    ("npm pnpm", "unpublish|deprecate, dist-tag add|rm", HELP),
    ("yarn", "publish, npm publish", HELP),
    ("lerna changeset @changesets/cli vsce @vscode/vsce ovsx flit hatch pdm rye maturin", "publish", "--help"),
    ("semantic-release release-it", "", "--help --version --dry-run"),
    ("cargo", "yank, release --execute|-x, workspaces|ws publish", HELP),
    ("twine maturin setup.py cabal stack luarocks conan anaconda", "upload", "--help"),
    ("setup.py", "sdist|bdist* upload, sdist bdist* upload", "--help"),
    ("gem", "push|yank", HELP),
    ("rake", "release", DRY),
    ("mvn mvnw", "release:prepare|release:perform", HELP),
    ("dotnet", "nuget push|delete", HELP),
    ("nuget choco oras crane helm buf", "push", "--help"),
    ("dart flutter", "pub publish", "--help -h --dry-run -n"),
    ("mix", "hex.publish", "--dry-run"),
    ("pod", "trunk push", "--help"),
    (
        "docker podman buildah nerdctl docker-compose",
        "push, image|manifest|compose push, build|buildx --push",
        "--help",
    ),
    ("goreleaser", "., release|publish", "--help -h --version --snapshot"),
    ("gh glab", "release create|upload|edit|delete", "--help"),
    ("eas eas-cli", "submit|update", "--help"),
    ("fastlane", "deliver|pilot|supply|release|beta", "--help"),
];

const MIGRATIONS: &[Row] = &[
    ("prisma", "migrate deploy|reset|resolve, db push|execute", HELP),
    ("prisma", "migrate dev", "--help -h --create-only"),
    ("drizzle-kit", "migrate|push*", HELP),
    ("knex", "migrate:latest|migrate:up|migrate:down|migrate:rollback", HELP),
    ("sequelize sequelize-cli", "db:migrate|db:migrate:undo*|db:drop", "--help"),
    (
        "typeorm typeorm-ts-node-* mikro-orm",
        "migration:run|migration:revert|migration:up|migration:down|schema:sync|schema:drop",
        "--help",
    ),
    ("manage.py django-admin django", "migrate|flush", "--help -h --plan --check"),
    ("alembic aerich", "upgrade|downgrade|stamp", "--help -h --sql"),
    ("flask", "db upgrade|downgrade|stamp", "--help --sql"),
    ("artisan", "migrate|migrate:fresh|migrate:refresh|migrate:reset|migrate:rollback|db:wipe", "--help -h --pretend"),
    ("console", "doctrine:migrations:migrate|doctrine:migrations:execute|d:m:m, doctrine:schema:update --force", DRY),
    ("diesel", "migration run|revert|redo, database reset|setup, setup", HELP),
    ("sqlx", "migrate run|revert, database|db reset|drop|setup", DRY),
    ("cargo", "sqlx migrate run|revert, sqlx database|db reset|drop|setup", DRY),
    ("sea-orm-cli", "migrate up|down|fresh|refresh|reset", HELP),
    ("flyway", "migrate|clean|undo|repair|baseline", ""),
    ("liquibase", "update|update-count|update-to-tag|rollback|rollback-count|drop-all|dropAll", "--help"),
    ("migrate dbmate sql-migrate db-migrate node-pg-migrate", "up|down|drop|goto|force|migrate|rollback|redo", ""),
    ("goose", "* up|up-*|down|down-*|redo|reset", ""),
    ("atlas hasura", "migrate|schema apply", DRY),
    ("sqitch", "deploy|revert|rebase", "--help"),
    ("supabase", "db push|reset, migration up|down", DRY),
    ("wrangler", "d1 migrations apply, d1 execute --remote", HELP),
    ("pg_restore", "-d*|--dbname", "--help"),
    ("dotnet", "ef database update|drop", HELP),
    ("dotnet-ef", "database update|drop", HELP),
    ("mvn mvnw", "liquibase:update|liquibase:rollback", HELP),
];

const UPLOADS: &[Row] = &[
    ("gh glab", "gist|snippet create|new|edit, issue|pr|mr comment|note|review|edit, issue create|new", "--help"),
    ("gh glab", "issue|pr|mr close|reopen|delete|transfer|lock|unlock|ready|update|approve", "--help"),
    ("gh glab", "repo create|new|edit|update|delete|rename|archive|unarchive|fork|transfer", "--help"),
    ("gh glab", "secret|variable set|delete|remove, ssh-key|gpg-key add|delete, repo deploy-key add|delete", "--help"),
    ("gh glab", "label create|edit|delete, gist delete|rename", "--help"),
    ("wrangler", "secret put|bulk|delete, pages|versions secret put|bulk|delete", HELP),
    ("wrangler", "kv|r2 key|bulk|object put|delete", "--help -h --local"),
    ("fly flyctl supabase", "secrets set|unset|import", HELP),
    ("vercel vc", "env add|update|rm|remove", HELP),
    ("heroku netlify netlify-cli ntl", "config:set|config:unset|env:set|env:unset|env:import", "--help"),
    ("git", "send-email|imap-send", DRY),
    ("aws", "s3api put-object|upload-part, ses|sesv2 send-*, sns publish, sqs send-*", ""),
    ("az", "storage blob|file upload*|sync", HELP),
    ("gcloud", "compute scp|ssh", HELP),
    ("kubectl oc", "cp", HELP),
    ("hf huggingface-cli b2", "upload*, file upload", HELP),
    ("s3cmd", "put", DRY),
    ("croc wormhole", "send", HELP),
    ("ngrok", "http|tcp|tls|start", HELP),
    ("cloudflared", "tunnel run, tunnel --url", HELP),
    ("mail mailx mutt neomutt sendmail msmtp swaks pastebinit ssh-copy-id", "", "--help --version"),
];

const GATES: [(&str, &[Row]); 5] =
    [(PUSH, PUSHES), (DEPLOY, DEPLOYS), (PUBLISH, PUBLISHES), (MIGRATE, MIGRATIONS), (NETWORK, UPLOADS)];

/// The tools of GitHub's MCP server that do what a gated `git` or `gh` command does.
const GITHUB_TOOLS: [(&str, &str); 2] = [
    (
        PUSH,
        "push_files create_or_update_file delete_file create_branch create_pull_request merge_pull_request \
        update_pull_request_branch",
    ),
    (
        NETWORK,
        "create_issue update_issue issue_write add_issue_comment update_pull_request create_pull_request_review \
        pull_request_review_write create_gist update_gist create_repository fork_repository",
    ),
];

/// The user names a server, and each host joins that name to the tool's in its own way.
pub fn holding_tool(name: &str) -> Option<&'static str> {
    let (gate, _) = GITHUB_TOOLS.iter().find(|(_, tools)| tools.split(' ').any(|tool| name.ends_with(tool)))?;
    name.to_ascii_lowercase().contains("github").then_some(gate)
}

pub fn holding(program: &str, mut args: &[String]) -> Option<&'static str> {
    if program == "git" {
        // Git is common enough to be read exactly, and to wait when its subcommand is computed.
        args = git_options(args).1;
        let (subcommand, rest) = args.split_first()?;
        let subtree_push = subcommand == "subtree" && runs(rest, "push");
        if subtree_push || !is_known(subcommand) || subcommand == "push" && git_pushes(rest) {
            return Some(PUSH);
        }
    }
    let holds = |&(programs, subcommands, harmless): &Row| {
        listed(programs, program)
            && subcommands.split(", ").any(|subcommand| runs(args, subcommand))
            && !rehearses(args, harmless)
    };
    GATES.iter().find(|(_, rows)| rows.iter().any(holds)).map(|(gate, _)| *gate)
}

/// Git takes any unambiguous start of an option's name for it.
fn git_pushes(args: &[String]) -> bool {
    let args = Args::parse(args, "o pu* rep* rec* e*");
    !args.has("n dry-run h help") || args.has("no-dr*")
}

fn runs(args: &[String], subcommand: &str) -> bool {
    if let Some(step) = subcommand.strip_prefix("* ") {
        return args.iter().any(|arg| listed(step, arg));
    } else if subcommand == "." {
        let is_value = |previous: &String| previous.starts_with('-') && !is_switch(previous);
        let is_operand =
            |at: usize| !args[at].starts_with('-') && args[at] != "." && !args[..at].last().is_some_and(is_value);
        return !(0..args.len()).any(is_operand);
    }
    let steps = |options: bool| subcommand.split_whitespace().filter(move |step| step.starts_with('-') == options);
    after_subcommand(args, steps(false), |step, word| !word.starts_with('-') && listed(step, word)).is_some()
        && steps(true).all(|option| args.iter().any(|arg| listed(option, arg.split('=').next().unwrap_or(arg))))
}

/// Whether one of the `harmless` options is surely in force: neither another option's value nor taken back.
fn rehearses(args: &[String], harmless: &str) -> bool {
    let options = args.split(|arg| arg == "--").next().unwrap_or(args);
    let takes_back = |arg: &String| listed("--no-dry-run --dry-run=none --dry-run=false false", arg);
    !options.iter().any(takes_back)
        && options.iter().enumerate().any(|(at, arg)| {
            let name = arg
                .split_once('=')
                .filter(|(_, value)| listed("true client server", value))
                .map_or(&**arg, |(name, _)| name);
            listed(harmless, name)
                && options[..at].last().is_none_or(|before| !before.starts_with('-') || is_switch(before))
        })
}
