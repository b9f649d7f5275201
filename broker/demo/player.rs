//! One made-up agent. It tells the broker what a host's hooks would, and obeys the answers. It runs nothing.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use synapse_client::wire::{
    Action, Caller, Claim, EntryKind, Hook, Letter, Mark, Moment, Prompt, Send, Start, Status, Tool, Verdict,
};
use synapse_client::{Client, Error};
use tokio::process::Child;
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::{Instant, sleep, sleep_until};

use super::cast::{Part, ROUND, Step};
use super::stand_ins;
use super::transcript::Transcript;
use crate::hosts::{self, HostRef};

const BEAT: Duration = Duration::from_millis(900);
const CLAIM_FOR: &str = "25s";

/// A client for each part, which can ask what the person has renamed that agent to.
pub type Colleagues = HashMap<&'static str, Client>;

pub struct Player {
    part: &'static Part,
    host: HostRef,
    client: Client,
    mark: Mark,
    home: PathBuf,
    transcript: Transcript,
    _process: Option<Child>,
}

impl Player {
    pub async fn enter(part: &'static Part, operator: &Client, home: &Path) -> Result<Self> {
        let host = hosts::named(part.host.id()).context("the demo imitates a host that the broker doesn't know")?;
        let process = stand_ins::process(host)?;
        let mark = Mark {
            host: host.id().into(),
            session: Some(format!("{:032x}", rand::random::<u128>())),
            pid: process.as_ref().and_then(Child::id),
            folder: Some(home.join(part.project).to_string_lossy().into_owned()),
            ..Mark::default()
        };
        let mut client = operator.clone().as_agent();
        client.caller = Caller {
            name: Some(part.name.into()),
            cwd: mark.folder.clone(),
            marks: vec![mark.clone()],
            ..Caller::default()
        };
        let transcript = Transcript { host: part.host, path: home.join(format!("{}.jsonl", part.name)) };
        let player = Self { part, host, client, mark, home: home.into(), transcript, _process: process };
        player.hook(Moment::Start { cause: Start::New, title: None, barred: None }).await?;
        Ok(player)
    }

    pub fn card(&self) -> (&'static str, Client) {
        (self.part.name, self.client.clone())
    }

    pub async fn play(self, colleagues: Colleagues) -> Result<()> {
        let (bell, rings) = mpsc::unbounded_channel();
        let key = self.mark.session.as_deref().unwrap_or_default();
        tokio::select! {
            failure = stand_ins::listen(self.host, key, &self.client, &self.home, bell) => failure,
            left = self.take_turns(rings, &colleagues) => left,
        }
    }

    async fn take_turns(&self, mut rings: UnboundedReceiver<String>, colleagues: &Colleagues) -> Result<()> {
        let mut typed_at = Instant::now() + Duration::from_secs(self.part.begins_after);
        loop {
            let (prompt, mut steps) = tokio::select! {
                Some(ticket) = rings.recv() => (Prompt::Wake { ticket }, self.part.woken),
                () = sleep_until(typed_at), if !self.part.typed.is_empty() => {
                    typed_at = Instant::now() + ROUND;
                    (Prompt::Person, self.part.typed)
                }
            };
            if self.hook(Moment::Prompt(prompt)).await?.is_some() {
                continue;
            }
            loop {
                for step in steps {
                    if !self.take(step, colleagues).await? {
                        break;
                    }
                }
                if matches!(steps.last(), Some(Step::Quit)) {
                    return self.hook(Moment::End).await.map(drop);
                }
                if self.hook(Moment::TurnEnd { can_continue: true, barred: None }).await?.is_none() {
                    break;
                }
                steps = self.part.woken;
            }
        }
    }

    /// Whether the turn goes on.
    async fn take(&self, step: &Step, colleagues: &Colleagues) -> Result<bool> {
        match *step {
            Step::Hear(text) => self.transcript.add(EntryKind::Prompt, text)?,
            Step::Say(text) => self.transcript.add(EntryKind::Reply, text)?,
            Step::Run(command) => {
                return self.use_tool(EntryKind::Command, command, Action::Command { command: command.into() }).await;
            }
            Step::Claim(path, reason) => {
                let claim =
                    Claim { paths: vec![path.into()], reason: Some(reason.into()), expires: Some(CLAIM_FOR.into()) };
                allowing_refusal(self.client.call(&claim).await)?;
            }
            Step::Edit(path) => {
                let file = self.home.join(self.part.project).join(path);
                fs::create_dir_all(file.parent().unwrap_or(&self.home))?;
                fs::write(file, format!("A made-up change by {}.\n", self.part.name))?;
                return self.use_tool(EntryKind::Edit, path, Action::Edit { paths: vec![path.into()] }).await;
            }
            Step::Tell(part, intent, text) => {
                let colleague = colleagues.get(part).context("the cast has no such part")?;
                // One that has quit can't say its name, and is tried under the one that it had.
                let to = colleague.call(&Status {}).await?.name.unwrap_or_else(|| part.into());
                let letter = Letter { text: text.into(), intent, ..Letter::default() };
                allowing_refusal(self.client.call(&Send { to, letter, ..Send::default() }).await)?;
                sleep(BEAT).await;
            }
            Step::Think(seconds) => sleep(Duration::from_secs(seconds)).await,
            Step::AskThePerson(seconds) => {
                self.hook(Moment::Waiting).await?;
                sleep(Duration::from_secs(seconds)).await;
            }
            Step::Quit => return Ok(false),
        }
        Ok(true)
    }

    async fn use_tool(&self, kind: EntryKind, text: &str, action: Action) -> Result<bool> {
        let tool = Tool { name: self.part.host.tool(kind).into(), action };
        let is_stopped = async || self.hook(Moment::BeforeTool(tool.clone())).await.map(|verdict| verdict.is_some());
        // A collision stops an edit only once. A gate stops it until the person answers.
        if is_stopped().await? && is_stopped().await? {
            self.transcript.add(EntryKind::Reply, &format!("Synapse held `{text}`, so I'm stopping here."))?;
            return Ok(false);
        }
        sleep(BEAT).await;
        self.transcript.add(kind, text)?;
        self.hook(Moment::AfterTool(tool)).await.map(|_| true)
    }

    async fn hook(&self, moment: Moment) -> Result<Option<Verdict>> {
        let hook = Hook {
            session: Mark { fresh: true, ..self.mark.clone() },
            cwd: self.mark.folder.clone(),
            transcript: Some(self.transcript.path.to_string_lossy().into_owned()),
            subagent_transcript: None,
            input: None,
            budget: None,
            moment,
        };
        let answer = self.client.call(&hook).await?;
        self.client.confirm(answer.lease).await?;
        Ok(answer.verdict)
    }
}

/// The person is free to change the scene, and an inbox can fill up.
fn allowing_refusal<T>(outcome: Result<T, Error>) -> Result<()> {
    match outcome {
        Ok(_) | Err(Error::Refused(_)) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
