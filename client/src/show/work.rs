use std::path::Path;

use jiff::Timestamp;

use super::{Show, table};
use crate::frame::inline;
use crate::text::{ago, amount, count, seconds_since, span};
use crate::wire::{AgentStory, Approval, Claims, Collision, CollisionOutcome, ProjectStory, Story};

/// Of each kind of line, so that the digest stays on one screen.
const LINES: usize = 6;
const LINE_CHARS: usize = 200;

impl Show for Claims {
    fn show(&self, now: Timestamp) -> String {
        let left = |expires_at| span(seconds_since(now, expires_at) + 1);
        let mut text = match (self.made, self.claims.as_slice()) {
            (_, []) => "Nothing is claimed.\n".into(),
            (true, claims) => {
                let paths: Vec<&str> = claims.iter().map(|claim| claim.path.as_str()).collect();
                format!(
                    "Claimed for {}, or until released: {}\n",
                    left(claims[0].expires_at),
                    inline(&paths.join(", "), 600)
                )
            }
            (false, claims) => table(
                ["AGENT", "PATH", "LEFT", "REASON"],
                claims.iter().map(|claim| {
                    let reason = claim.reason.as_ref().map(|reason| format!("> {reason}")).unwrap_or_default();
                    [claim.agent.clone(), claim.path.clone(), left(claim.expires_at), reason]
                }),
            ),
        };
        text.extend(
            self.contested.iter().map(|contest| format!("contested: {}\n", inline(&collision(contest, ""), 600))),
        );
        text.extend(self.notes.iter().map(|note| inline(note, 600) + "\n"));
        text
    }
}

fn collision(collision: &Collision, project: &str) -> String {
    let path = Path::new(&collision.path);
    let (agent, path) = (&collision.agent, path.strip_prefix(project).unwrap_or(path).display());
    let cause = format!("which {} {}", collision.other, if collision.claimed { "had claimed" } else { "was editing" });
    match collision.outcome {
        CollisionOutcome::Stopped => format!("{agent} was stopped from editing {path}, {cause}"),
        CollisionOutcome::Overridden => format!("{agent} was stopped, then edited {path}, {cause}"),
        CollisionOutcome::Noted => format!("{agent} edited {path}, {cause} in another worktree"),
    }
}

/// Lines under one label.
fn section(label: &str, lines: impl IntoIterator<Item = String>, total: usize) -> String {
    let mut lines: Vec<String> = lines.into_iter().take(LINES).map(|line| inline(&line, LINE_CHARS)).collect();
    lines.extend((total > lines.len()).then(|| format!("and {} more", total - lines.len())));
    lines
        .iter()
        .enumerate()
        .map(|(index, line)| format!("  {:<11}{line}\n", if index == 0 { label } else { "" }))
        .collect()
}

impl Show for Story {
    fn show(&self, now: Timestamp) -> String {
        let paused = self.paused.then(|| "nothing is woken until `synapse resume`".into());
        let stranded =
            self.stranded.iter().map(|each| format!("{} has mail and can't be woken: {}", each.agent, each.why));
        let limits =
            self.limits.iter().map(|hit| format!("{}: {} ({})", hit.agent, hit.limit, count(hit.times, "time")));
        let unanswered = self.unanswered.iter().map(|question| {
            format!(
                "{} {} → {}, {} > {}",
                question.message,
                question.from,
                question.to,
                ago(question.sent_at, now),
                question.excerpt
            )
        });
        let unread = (self.unread > 0).then(|| format!("{}: synapse inbox", count(self.unread, "unread message")));
        let needs = [
            section("approval", self.approvals.iter().map(approval), self.approvals.len()),
            section("waiting", self.waiting.iter().map(|name| format!("{name}, in its terminal")), self.waiting.len()),
            section("paused", paused, 0),
            section("stranded", stranded, self.stranded.len()),
            section("limit", limits, self.limits.len()),
            section("unanswered", unanswered, self.unanswered_count as usize),
            section("mail", unread, 0),
        ]
        .concat();
        let mut text = if needs.is_empty() { "Nothing needs you.\n".into() } else { format!("Needs you\n{needs}") };
        let period = span(seconds_since(self.since, now));
        text.extend(self.projects.iter().map(|story| project(story, &period)));
        if self.projects.is_empty() {
            text += &format!("No agent sent, edited or committed anything in the last {period}.\n");
        }
        text
    }
}

/// A person must not approve what they can't see, so only an action that shows as it is comes with that command.
fn approval(approval: &Approval) -> String {
    let line =
        |answer: &str| format!("{}, gate {} ({answer}) > {}", approval.agent, approval.gate, approval.action.trim());
    match line(&format!("synapse approve {}", approval.id)) {
        _ if approval.dialog => line("in its terminal"),
        whole if inline(&whole, LINE_CHARS) == whole => whole,
        _ => line("see all of it: synapse approvals"),
    }
}

fn project(story: &ProjectStory, period: &str) -> String {
    let spent =
        if story.tokens > 0 { format!(" · {} tokens in woken turns", amount(story.tokens)) } else { String::new() };
    let wakes = story
        .wakes
        .iter()
        .map(|wake| format!("{} woke {} {} ({})", wake.from, wake.to, count(wake.times, "time"), wake.rule));
    let commits = story.commits.iter().skip(story.commits.len().saturating_sub(LINES)).map(|commit| {
        let (hash, branch) =
            (commit.hash.get(..8).unwrap_or(&commit.hash), commit.branch.as_deref().unwrap_or("a detached HEAD"));
        format!("{hash} by {} on {branch}, {} > {}", commit.agent, count(commit.files, "file"), commit.subject)
    });
    let committed: u32 = story.agents.iter().map(|agent| agent.commits).sum();
    [
        format!("\n{} · last {period}{spent}\n", inline(&story.project, 200)),
        section("agents", story.agents.iter().map(agent), story.agents.len()),
        section("wakes", wakes, story.wakes.len()),
        section("commits", commits, committed as usize),
        section(
            "collisions",
            story.collisions.iter().map(|each| collision(each, &story.project)),
            story.collisions.len(),
        ),
    ]
    .concat()
}

fn agent(agent: &AgentStory) -> String {
    let more = if agent.files.len() < agent.file_count as usize { ", …" } else { "" };
    let deeds = [
        (agent.file_count > 0)
            .then(|| format!("edited {} ({}{more})", count(agent.file_count, "file"), agent.files.join(", "))),
        (agent.commits > 0).then(|| count(agent.commits, "commit")),
        (agent.messages > 0).then(|| format!("sent {}", count(agent.messages, "message"))),
        (agent.tokens > 0).then(|| format!("{} tokens", amount(agent.tokens))),
        agent.last_said.as_ref().map(|said| format!("last said > {said}")),
    ];
    let deeds: Vec<String> = deeds.into_iter().flatten().collect();
    format!("{}: {}", agent.name, if deeds.is_empty() { "nothing of note".into() } else { deeds.join(" · ") })
}
