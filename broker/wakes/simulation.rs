//! The whole wake engine under a supplied clock: random sends, turns, restarts, rule changes and time
//! steps. The limits are checked against the simulation's own record, not the broker's sums.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use synapse_client::wire::{self, Caller, Hook, Intent, Kind, Letter, Mark, Moment, Prompt, Start, Verdict};

use crate::agents::{self, Asker};
use crate::config::{Config, ConfigFile};
use crate::hosts::{self, Waking};

use crate::state::{DAY, Effect, MINUTE, Ms, SECOND, State, timestamp};
use crate::{links, mail, turns};

const AGENTS: usize = 3;
const NOON: Ms = 1_800_014_400_000;

#[derive(Debug, Clone)]
enum Step {
    Send {
        from: usize,
        to: usize,
        intent: Intent,
        wake_on_reply: bool,
    },
    /// Answers the doorbell, if it has rung, and asks the next agent something.
    Answer(usize),
    Type(usize),
    /// Ends the turn, which has cost this many tokens.
    Stop(usize, u64),
    Interrupt(usize),
    /// A hook that takes the mail and dies.
    Crash(usize),
    Subscribe {
        reader: usize,
        source: usize,
        on: bool,
    },
    Rename(usize),
    Pause(bool),
    Limits(u64, bool),
    Restart,
    Wait(Ms),
}

fn step() -> impl Strategy<Value = Step> {
    let agent = || 0..AGENTS;
    prop_oneof![
        8 => (agent(), agent(), prop::sample::select(Intent::ALL), any::<bool>())
            .prop_map(|(from, to, intent, wake_on_reply)| Step::Send { from, to, intent, wake_on_reply }),
        16 => agent().prop_map(Step::Answer),
        1 => agent().prop_map(Step::Type),
        14 => (agent(), 0..400u64).prop_map(|(agent, tokens)| Step::Stop(agent, tokens)),
        1 => prop_oneof![agent().prop_map(Step::Interrupt), agent().prop_map(Step::Crash), agent().prop_map(Step::Rename)],
        1 => (agent(), agent(), prop::bool::weighted(0.7)).prop_map(|(reader, source, on)| Step::Subscribe { reader, source, on }),
        1 => prop_oneof![prop::bool::weighted(0.2).prop_map(Step::Pause), (1..5u64, any::<bool>()).prop_map(|(scale, quiet)| Step::Limits(scale, quiet))],
        1 => Just(Step::Restart),
        6 => prop_oneof![6 => 0..5 * SECOND, 2 => 0..2 * MINUTE, 1 => 0..DAY].prop_map(Step::Wait),
    ]
}

fn limits(scale: u64, quiet: bool) -> Config {
    let wakes = format!(
        "chain_depth = {}\nper_chain = {}\nper_minute = {scale}\nper_link = {}\nper_agent = {}\nper_day = {}",
        scale + 1,
        scale + 3,
        3 * scale,
        4 * scale,
        9 * scale
    );
    let tokens = format!(
        "per_chain = {}\nper_link = {}\nper_agent = {}\nper_day = {}",
        500 * scale,
        600 * scale,
        800 * scale,
        1_800 * scale
    );
    Config::parse(&format!(
        "[wakes]\n{wakes}\n{}\n[tokens]\n{tokens}",
        if quiet { "quiet_hours = '22:00-07:00'" } else { "" }
    ))
    .unwrap()
}

/// A turn that Synapse really started.
struct Woken {
    at: Ms,
    agent: usize,
    source: usize,
    chain: usize,
    depth: u32,
    tokens: u64,
}

struct Simulation {
    s: State,
    dir: tempfile::TempDir,
    paused: bool,
    halted: [bool; AGENTS],
    ticket: [Option<String>; AGENTS],
    /// The entry of `woken` that each agent's turns belong to.
    wake: [Option<usize>; AGENTS],
    woken: Vec<Woken>,
    /// By message id: its sender and the sender's wake, and its recipient.
    sent: BTreeMap<i64, (usize, Option<usize>, usize)>,
    received: BTreeSet<i64>,
}

impl Simulation {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let s = State::for_test(dir.path(), limits(3, false), NOON);
        let (paused, halted, ticket, wake, woken, sent, received) = Default::default();
        let mut simulation = Self { s, dir, paused, halted, ticket, wake, woken, sent, received };
        for agent in 0..AGENTS {
            simulation.hook(agent, Moment::Start { cause: Start::New, title: None, barred: None });
        }
        for (a, b) in [(0, 1), (1, 2), (2, 0)] {
            let call = wire::Link {
                from: Some(simulation.name(a)),
                agent: simulation.name(b),
                wake: true,
                ..Default::default()
            };
            simulation.ask(None, links::link, call).unwrap();
        }
        simulation
    }

    fn mark(agent: usize) -> Mark {
        let host = hosts::ALL.iter().find(|host| matches!(host.facts().waking, Waking::Command(_))).unwrap();
        Mark {
            host: host.id().into(),
            session: Some(agent.to_string()),
            folder: Some(format!("/nowhere/a{agent}")),
            fresh: true,
            ..Mark::default()
        }
    }

    fn ask<C, R>(
        &mut self,
        agent: Option<usize>,
        operation: fn(&mut State, &Asker, C) -> anyhow::Result<R>,
        call: C,
    ) -> anyhow::Result<R> {
        let caller = Caller { marks: agent.map(Self::mark).into_iter().collect(), ..Caller::default() };
        let asker = agents::identify(&mut self.s, wire::Role::Operator, &caller)?;
        operation(&mut self.s, &asker, call)
    }

    fn name(&mut self, agent: usize) -> String {
        self.ask(Some(agent), agents::status, wire::Status {}).unwrap().name.unwrap()
    }

    fn transcript(&self, agent: usize) -> std::path::PathBuf {
        self.dir.path().join(format!("{agent}.jsonl"))
    }

    fn hook(&mut self, agent: usize, moment: Moment) -> wire::Answer {
        let transcript = Some(self.transcript(agent).to_string_lossy().into_owned());
        let hook = Hook {
            session: Self::mark(agent),
            moment,
            cwd: None,
            transcript,
            subagent_transcript: None,
            input: None,
            budget: None,
        };
        turns::hook(&mut self.s, &Caller::default(), hook).unwrap()
    }

    fn take(&mut self, agent: usize, answer: &wire::Answer) {
        for id in answer
            .context
            .iter()
            .flat_map(|text| text.lines())
            .filter_map(|line| line.strip_prefix("[m")?.split(' ').next()?.parse().ok())
        {
            assert_eq!(self.sent[&id].2, agent);
            assert!(self.received.insert(id), "m{id} came twice");
        }
        answer.lease.iter().for_each(|lease| mail::lease::confirm(&mut self.s, lease).unwrap());
    }

    fn send(&mut self, from: usize, to: usize, intent: Intent, wake_on_reply: bool) {
        let call = wire::Send {
            to: self.name(to),
            letter: Letter { text: "text".into(), intent, wake_on_reply, ..Letter::default() },
            ..Default::default()
        };
        // A message to oneself or to a full inbox is refused, and so not owed to anyone.
        if let Ok(sent) = self.ask(Some(from), mail::send, call) {
            self.sent.insert(sent.message.0, (from, self.wake[from], to));
        }
    }

    /// Checks a turn that has just been started against every limit in force.
    fn woke(&mut self, agent: usize) {
        let (message, at): (i64, Ms) = self.s.one("SELECT message, at FROM wakes WHERE outcome = 'running' ORDER BY moved_at DESC, agent = ? DESC, id DESC", [agent as i64 + 2]).unwrap();
        let (source, parent, _) = self.sent[&message];
        let (chain, depth) =
            parent.map_or((self.woken.len(), 1), |parent| (self.woken[parent].chain, self.woken[parent].depth + 1));
        let (wakes, tokens, now) = (&self.s.config.wakes, &self.s.config.tokens, self.s.now);
        let today = |woken: &Woken| woken.at > now - DAY;
        let check = |counts: &dyn Fn(&Woken) -> bool, max_wakes: u64, max_tokens: u64| {
            let before: Vec<&Woken> = self.woken.iter().filter(|woken| counts(woken)).collect();
            assert!((before.len() as u64) < max_wakes, "over {max_wakes} wakes");
            assert!(before.iter().map(|woken| woken.tokens).sum::<u64>() < max_tokens, "over {max_tokens} tokens");
        };
        check(&|woken| woken.chain == chain, wakes.per_chain, tokens.per_chain);
        check(&|woken| today(woken) && (woken.source, woken.agent) == (source, agent), wakes.per_link, tokens.per_link);
        check(&|woken| today(woken) && woken.agent == agent, wakes.per_agent, tokens.per_agent);
        check(&today, wakes.per_day, tokens.per_day);
        check(&|woken| woken.at > now - MINUTE && woken.agent == agent, wakes.per_minute.0 as u64, u64::MAX);
        assert!(depth <= wakes.chain_depth && !self.paused && !self.halted[agent]);
        assert!(wakes.quiet_hours.is_none() || (7..22).contains(&TimeZone::UTC.to_datetime(timestamp(now)).hour()));
        self.wake[agent] = Some(self.woken.len());
        self.woken.push(Woken { at, agent, source, chain, depth, tokens: 0 });
    }

    fn play(&mut self, step: Step) {
        match step {
            Step::Send { from, to, intent, wake_on_reply } => self.send(from, to, intent, wake_on_reply),
            Step::Answer(agent) => {
                let Some(ticket) = self.ticket[agent].take() else { return };
                let answer = self.hook(agent, Moment::Prompt(Prompt::Wake { ticket }));
                if answer.verdict.is_none() {
                    self.woke(agent);
                    self.take(agent, &answer);
                    self.send(agent, (agent + 1) % AGENTS, Intent::Ask, false);
                }
            }
            Step::Type(agent) => {
                (self.wake[agent], self.halted[agent]) = (None, false);
                let answer = self.hook(agent, Moment::Prompt(Prompt::Person));
                self.take(agent, &answer);
            }
            Step::Stop(agent, tokens) => {
                let usage = serde_json::json!({"type": "token_usage_record", "payload": {"usage": {"input_tokens": tokens, "output_tokens": 0}}});
                writeln!(
                    std::fs::File::options().create(true).append(true).open(self.transcript(agent)).unwrap(),
                    "{usage}"
                )
                .unwrap();
                self.wake[agent].into_iter().for_each(|wake| self.woken[wake].tokens += tokens);
                let answer = self.hook(agent, Moment::TurnEnd { can_continue: true, barred: None });
                if answer.verdict == Some(Verdict::Continue) {
                    self.woke(agent);
                    self.take(agent, &answer);
                    self.send(agent, (agent + 2) % AGENTS, Intent::Request, false);
                }
            }
            Step::Interrupt(agent) => {
                self.halted[agent] = true;
                self.hook(agent, Moment::Interrupt);
            }
            Step::Crash(agent) => drop(self.hook(agent, Moment::Prompt(Prompt::Machine))),
            Step::Subscribe { reader, source, .. } if reader == source => {}
            Step::Subscribe { reader, source, on } => {
                let call = wire::Subscribe {
                    agent: None,
                    from: self.name(source),
                    on: if on { Kind::ALL.into() } else { vec![Kind::Warn] },
                    paths: Vec::new(),
                };
                self.ask(Some(reader), links::subscribe, call).unwrap();
            }
            Step::Rename(agent) => drop(
                self.ask(
                    Some(agent),
                    agents::rename,
                    wire::Rename { agent: None, name: format!("a{agent}-{}", self.s.now) },
                )
                .unwrap(),
            ),
            Step::Pause(paused) => {
                self.paused = paused;
                if paused {
                    self.ask(None, super::pause, wire::Pause {})
                } else {
                    self.ask(None, super::resume, wire::Resume {})
                }
                .unwrap();
            }
            Step::Limits(scale, quiet) => self.s.config = limits(scale, quiet),
            Step::Restart => {
                let db = std::mem::replace(&mut self.s.db, rusqlite::Connection::open_in_memory().unwrap());
                let config_file = ConfigFile::open(self.s.site.home.config()).unwrap().0;
                self.s = State {
                    now: self.s.now,
                    ..State::new(db, self.s.config.clone(), config_file, self.s.site.clone())
                };
            }
            Step::Wait(ms) => {
                self.s.now += ms;
                super::tick(&mut self.s).unwrap();
            }
        }
        for effect in std::mem::take(&mut self.s.effects) {
            if let Effect::Run { commands, ticket } = effect {
                let agent: usize = commands[0].get_args().find_map(|arg| arg.to_str()?.parse().ok()).unwrap();
                self.ticket[agent] = Some(ticket);
            }
        }
    }

    /// Every message that was acknowledged is still to be had.
    fn drain(&mut self) {
        self.s.now += MINUTE;
        for agent in (0..AGENTS).cycle().take(4 * AGENTS) {
            self.play(Step::Type(agent));
        }
        assert_eq!(self.received, self.sent.keys().copied().collect());
    }
}

#[test]
fn no_limit_is_ever_exceeded_and_no_message_is_lost() {
    let config = ProptestConfig {
        cases: 64,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let rules = std::cell::RefCell::new(String::new());
    proptest!(config, |(steps in prop::collection::vec(step(), 250))| {
        let mut simulation = Simulation::new();
        steps.into_iter().for_each(|step| simulation.play(step));
        simulation.drain();
        rules.borrow_mut().extend(simulation.s.column::<String>("SELECT DISTINCT rule || '\n' FROM wakes", ()).unwrap());
    });
    // The runs must have met every limit, or they show nothing about it.
    for limit in [
        "depth",
        "wakes a chain",
        "wakes a link",
        "wakes an agent",
        "wakes in all",
        "a minute",
        "tokens a chain",
        "tokens a link",
        "tokens an agent",
        "tokens in all",
        "quiet",
        "paused",
    ] {
        assert!(rules.borrow().contains(limit), "no run met the limit on {limit}");
    }
}
