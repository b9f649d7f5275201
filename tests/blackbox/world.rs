//! A scratch machine, and ways to run Synapse on it.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use synapse_client::Home;
use synapse_client::address::Address;
use tempfile::TempDir;

pub const BIN: &str = env!("CARGO_BIN_EXE_synapse");
pub const DEADLINE: Duration = Duration::from_secs(60);

pub struct World {
    _dir: TempDir,
    pub home: PathBuf,
    /// Synapse sees only what descends from this process.
    pub root: AtomicU32,
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{self:?}");
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn fails(self, why: &str) {
        assert!(self.code != 0 && self.err.contains(why), "expected a failure with {why:?}: {self:?}");
    }
}

/// Anything that can run a `synapse` command line.
pub trait Caller {
    fn run_with(&self, args: &[&str], input: &[u8]) -> Run;

    fn run(&self, line: &str) -> Run {
        let args = shlex::split(line).unwrap();
        self.run_with(&args.iter().map(String::as_str).collect::<Vec<_>>(), b"")
    }

    #[track_caller]
    fn ok(&self, line: &str) -> String {
        self.run(line).ok()
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        self.run(&format!("--json {line}")).json()
    }

    #[track_caller]
    fn name(&self) -> String {
        self.json("status")["name"].as_str().unwrap().to_owned()
    }

    /// The texts of the unread mail, which this reads.
    #[track_caller]
    fn mail(&self) -> Vec<String> {
        texts(&self.json("inbox")["messages"], "text")
    }
}

pub fn texts(list: &Value, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap().to_owned()).collect()
}

impl World {
    pub fn new() -> Self {
        Self::with("")
    }

    /// Tests share one process, so the scan would find the hosts of the others.
    pub fn with(config: &str) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let world = Self { home: dir.path().canonicalize().unwrap(), _dir: dir, root: std::process::id().into() };
        world.configure(config);
        world
    }

    pub fn configure(&self, config: &str) {
        // The broker must never see the file half written.
        let draft = self.write(".synapse/config.new", &format!("{config}\n[discovery]\nscan = false\n"));
        fs::rename(draft, self.path(".synapse/config.toml")).unwrap();
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.join(relative)
    }

    pub fn folder(&self, relative: &str) -> PathBuf {
        fs::create_dir_all(self.path(relative)).unwrap();
        self.path(relative)
    }

    pub fn write(&self, relative: &str, text: &str) -> PathBuf {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().current_dir(&self.home).env("HOME", &self.home).env("TZ", "UTC");
        command.env("PATH", format!("{}/bin:/usr/local/bin:/usr/bin:/bin", self.home.display()));
        command.env("SYNAPSE_PORT", "0").env("SYNAPSE_PROCESS_ROOT", self.root.load(Ordering::Relaxed).to_string());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BIN);
        command.args(args);
        command
    }

    /// A repository in `folder` with one commit.
    pub fn repository(&self, folder: &str) -> PathBuf {
        self.write(&format!("./{folder}/README"), "hello\n");
        for line in ["init -q -b main", "add .", "commit -q -m first"] {
            self.git(folder, line);
        }
        self.path(folder)
    }

    pub fn git(&self, folder: &str, line: &str) -> String {
        self.write(".gitconfig", "[user]\nname = Test\nemail = test@example.invalid\n");
        let mut git = self.program("git");
        finish(
            git.current_dir(self.path(folder)).env("GIT_CONFIG_NOSYSTEM", "1").args(shlex::split(line).unwrap()),
            b"",
        )
        .ok()
    }

    /// A script that has joined under `name`.
    pub fn script(&self, name: &str) -> Script<'_> {
        self.script_in(name, "")
    }

    pub fn script_in(&self, name: &str, folder: &str) -> Script<'_> {
        let script = Script { world: self, name: name.into(), folder: self.folder(folder) };
        script.ok("status");
        script
    }

    pub fn broker(&self) -> Option<Address> {
        Address::find(&Home::at(self.path(".synapse")))
    }

    pub fn kill_broker(&self) {
        let broker = self.broker().unwrap();
        signal(broker.pid, Signal::KILL);
        until("the broker has gone", || self.broker().is_none_or(|next| next.pid != broker.pid));
    }

    /// The listed agent called `name`, or null.
    pub fn peer(&self, name: &str) -> Value {
        let agents = self.json("peers --all")["agents"].take();
        agents.as_array().unwrap().iter().find(|agent| agent["name"] == name).cloned().unwrap_or_default()
    }

    pub fn live(&self) -> Vec<String> {
        let mut agents = self.json("peers")["agents"].take();
        agents.as_array_mut().unwrap().retain(|agent| agent["state"] != "offline");
        texts(&agents, "name")
    }

    /// Sends a request with exactly these headers, and leaves the connection open.
    pub fn request(&self, start: &str, headers: &[String], body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.authority()).unwrap();
        socket.set_read_timeout(Some(DEADLINE)).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        // A refusal may come, and close the connection, before all of a large body is out.
        write!(
            socket,
            "{start} HTTP/1.1\r\n{headers}Connection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .ok();
        socket
    }

    pub fn authority(&self) -> String {
        self.broker().unwrap().url.replace("http://", "")
    }

    /// The headers of a script called `agent`.
    pub fn headers(&self, agent: &str) -> Vec<String> {
        let token = format!("Authorization: Bearer {}", self.read(".synapse/token"));
        vec![format!("Host: {}", self.authority()), token, format!("Synapse-Caller: {{\"agent\":\"{agent}\"}}")]
    }

    /// The status and body of a response.
    pub fn http(&self, start: &str, headers: &[String], body: &str) -> (u16, String) {
        let mut response = Vec::new();
        // The same early close can reset the connection after the response.
        self.request(start, headers, body).read_to_end(&mut response).ok();
        let response = String::from_utf8(response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}

/// As the operator.
impl Caller for World {
    fn run_with(&self, args: &[&str], input: &[u8]) -> Run {
        finish(&mut self.command(args), input)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        // The marker keeps any stream that is still closing from starting another.
        fs::write(self.path(".synapse/stopped"), "").ok();
        if std::thread::panicking() {
            eprintln!("{}", self.read(".synapse/broker.log"));
        }
        if let Some(broker) = self.broker() {
            signal(broker.pid, Signal::KILL);
        }
    }
}

pub struct Script<'a> {
    world: &'a World,
    name: String,
    folder: PathBuf,
}

impl Script<'_> {
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.world.command(args);
        command.env("SYNAPSE_AGENT", &self.name).current_dir(&self.folder);
        command
    }
}

impl Caller for Script<'_> {
    fn run_with(&self, args: &[&str], input: &[u8]) -> Run {
        finish(&mut self.command(args), input)
    }
}

pub fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn finish(command: &mut Command, input: &[u8]) -> Run {
    let mut child = start(command);
    // The program may refuse its input before it has read all of it.
    child.stdin.take().unwrap().write_all(input).ok();
    outcome(child)
}

pub fn outcome(child: Child) -> Run {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
}

pub fn signal(pid: u32, signal: Signal) {
    // It may have ended by itself.
    kill_process(Pid::from_raw(pid.try_into().unwrap()).unwrap(), signal).ok();
}

/// A child that is killed when the test ends, however it ends.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// Lines that can be awaited with a deadline.
pub struct Lines(mpsc::Receiver<String>);

impl Lines {
    pub fn of(source: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(source).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self(receiver)
    }

    /// The next line that has `text` in it.
    #[track_caller]
    pub fn with(&self, text: &str) -> String {
        let end = Instant::now() + DEADLINE;
        let mut lines = std::iter::from_fn(|| self.0.recv_timeout(end.saturating_duration_since(Instant::now())).ok());
        lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no line with {text:?} came"))
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let end = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < end, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} is in:\n{text}");
}
