//! Stand-ins for hosts: a shell under the host's name, whose children are the hooks, commands and MCP
//! servers, with the environment and payloads that the real host gives them.

use std::cell::{Cell, RefCell};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::world::{BIN, Background, Caller, Lines, Run, World, start, until};

/// A process that runs the lines it is given.
pub struct Shell {
    process: RefCell<Background>,
    done: Lines,
    pub pid: u32,
}

impl Shell {
    /// `line` is how it shows in the process table.
    pub fn start(world: &World, line: &str, folder: &str, env: &[(&str, &str)]) -> Rc<Self> {
        let words = shlex::split(line).unwrap();
        let mut command = world.program("/bin/sh");
        command
            .arg0(&words[0])
            .args(["-su", "--"])
            .args(&words[1..])
            .current_dir(world.folder(folder))
            .envs(env.iter().copied());
        let mut child = start(&mut command);
        let done = Lines::of(child.stdout.take().unwrap());
        Rc::new(Self { pid: child.id(), process: RefCell::new(Background(child)), done })
    }

    /// Returns its exit code.
    pub fn run(&self, line: &str) -> i32 {
        writeln!(self.process.borrow_mut().0.stdin.as_mut().unwrap(), "{line}\necho \"exit $?\"").unwrap();
        self.done.with("exit ")[5..].parse().unwrap()
    }

    pub fn kill(&self) {
        let child = &mut self.process.borrow_mut().0;
        child.kill().unwrap();
        child.wait().unwrap();
    }
}

pub struct Session<'a> {
    pub world: &'a World,
    pub shell: Rc<Shell>,
    pub host: &'static str,
    pub id: RefCell<String>,
    pub folder: PathBuf,
    /// Assignments in front of each of its children.
    pub env: RefCell<String>,
    lock: Cell<Option<File>>,
}

/// What a hook printed.
#[derive(Debug)]
pub struct Said(pub Value);

impl Said {
    pub fn context(&self) -> &str {
        self.0["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default()
    }

    pub fn line(&self) -> &str {
        self.0["systemMessage"].as_str().unwrap_or_default()
    }

    /// `block`, `deny`, `ask` or nothing.
    pub fn decision(&self) -> &str {
        self.0["decision"].as_str().or(self.0["hookSpecificOutput"]["permissionDecision"].as_str()).unwrap_or_default()
    }

    pub fn reason(&self) -> &str {
        self.0["reason"]
            .as_str()
            .or(self.0["hookSpecificOutput"]["permissionDecisionReason"].as_str())
            .unwrap_or_default()
    }

    #[track_caller]
    pub fn nothing(&self) {
        assert!(self.0.is_null(), "{self:?}");
    }
}

pub fn fresh_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

fn quoted(text: impl AsRef<std::ffi::OsStr>) -> String {
    shlex::try_quote(text.as_ref().to_str().unwrap()).unwrap().into_owned()
}

impl World {
    /// A Claude Code session that has fired SessionStart.
    pub fn claude(&self, folder: &str) -> Session<'_> {
        self.claude_with(folder, &[]).started("startup")
    }

    /// One that has not.
    pub fn claude_with(&self, folder: &str, env: &[(&str, &str)]) -> Session<'_> {
        Session::new(self, Shell::start(self, "claude", folder, env), "claude", folder)
    }

    /// Codex's shared daemon. `codex queue` notes its arguments in the file `queued`.
    pub fn daemon(&self, env: &[(&str, &str)]) -> Rc<Shell> {
        let codex = self.write("bin/codex", "#!/bin/sh\nprintf '%s\\n' \"$*\" >>\"$HOME/queued\"\n");
        fs::set_permissions(codex, fs::Permissions::from_mode(0o755)).unwrap();
        Shell::start(self, "codex app-server", "", env)
    }

    /// A thread in `daemon` that has had its first turn.
    pub fn codex(&self, daemon: &Rc<Shell>, folder: &str) -> Session<'_> {
        let thread = Session::new(self, daemon.clone(), "codex", folder);
        thread.load();
        thread.started("startup")
    }
}

impl<'a> Session<'a> {
    pub fn new(world: &'a World, shell: Rc<Shell>, host: &'static str, folder: &str) -> Self {
        Self {
            world,
            shell,
            host,
            id: fresh_id().into(),
            folder: world.folder(folder),
            env: RefCell::default(),
            lock: Cell::new(None),
        }
    }

    pub fn started(self, source: &str) -> Self {
        self.hook("SessionStart", json!({"source": source}));
        self
    }

    pub fn resuming(self, other: &Session) -> Self {
        self.id.replace(other.id.borrow().clone());
        self
    }

    /// `/clear`: the same process goes on under a new id.
    pub fn clear(&self) -> Said {
        self.hook("SessionEnd", json!({"reason": "clear"}));
        self.id.replace(fresh_id());
        self.hook("SessionStart", json!({"source": "clear"}))
    }

    pub fn load(&self) {
        let lock =
            File::open(self.world.write(&format!(".codex/thread-writer-locks/{}.lock", self.id.borrow()), "")).unwrap();
        lock.lock().unwrap();
        self.lock.set(Some(lock));
    }

    pub fn unload(&self) {
        self.lock.take().unwrap().unlock().unwrap();
    }

    pub fn transcript(&self) -> PathBuf {
        self.world.folder("transcripts").join(format!("{}.jsonl", self.id.borrow()))
    }

    pub fn append(&self, mut record: Value) {
        record["timestamp"] = jiff::Timestamp::now().to_string().into();
        let mut file = File::options().create(true).append(true).open(self.transcript()).unwrap();
        file.write_all(format!("{record}\n").as_bytes()).unwrap();
    }

    /// Adds what the person typed to the transcript.
    pub fn typed(&self, text: &str) {
        self.append(match self.host {
            "claude" => json!({"type": "user", "promptSource": "typed", "origin": {"kind": "human"}, "message": {"role": "user", "content": text}}),
            _ => json!({"type": "event_msg", "payload": {"type": "item_completed", "item": {"type": "UserMessage", "content": [{"type": "text", "text": text}]}}}),
        });
    }

    /// Adds a reply that cost `tokens` to the transcript.
    pub fn replied(&self, text: &str, tokens: u64) {
        let usage = json!({"input_tokens": tokens, "output_tokens": 0});
        if self.host == "claude" {
            let message = json!({"id": fresh_id(), "role": "assistant", "content": [{"type": "text", "text": text}], "usage": usage});
            return self.append(json!({"type": "assistant", "message": message}));
        }
        let item = json!({"type": "AgentMessage", "content": [{"type": "Text", "text": text}]});
        self.append(json!({"type": "event_msg", "payload": {"type": "item_completed", "item": item}}));
        self.append(json!({"type": "token_usage_record", "payload": {"response_id": fresh_id(), "usage": usage}}));
    }

    /// The shell line that runs `synapse` as one of this session's children. A hook gets no Codex id.
    pub fn line(&self, args: &[&str]) -> String {
        let (id, folder) = (self.id.borrow(), quoted(&self.folder));
        let marks = match (self.host, args[0]) {
            ("claude", "mcp") => format!("CLAUDE_CODE_SESSION_ID={id} CLAUDE_PROJECT_DIR={folder}"),
            ("claude", _) => format!("CLAUDE_PID=$$ CLAUDE_CODE_SESSION_ID={id} CLAUDE_PROJECT_DIR={folder}"),
            (_, "hook" | "mcp") => String::new(),
            _ => format!("CODEX_SESSION_ID={id} CODEX_THREAD_ID={id}"),
        };
        let args: Vec<String> = args.iter().map(quoted).collect();
        format!("cd {folder}; {marks} {} {} {}", self.env.borrow(), quoted(BIN), args.join(" "))
    }

    pub fn payload(&self, event: &str, fields: Value) -> String {
        let mut payload = json!({"session_id": *self.id.borrow(), "cwd": self.folder, "transcript_path": self.transcript(), "hook_event_name": event});
        payload.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        payload.to_string()
    }

    #[track_caller]
    pub fn hook(&self, event: &str, fields: Value) -> Said {
        let run = self.run_with(&["hook", self.host], self.payload(event, fields).as_bytes());
        assert_eq!((run.code, run.err.as_str()), (0, ""));
        Said(if run.out.is_empty() { Value::Null } else { serde_json::from_str(&run.out).unwrap() })
    }

    pub fn prompt(&self, text: &str) -> Said {
        self.hook("UserPromptSubmit", json!({"prompt": text}))
    }

    pub fn before(&self, command: &str) -> Said {
        self.hook("PreToolUse", shell_call(command))
    }

    pub fn after(&self, command: &str) -> Said {
        self.hook("PostToolUse", shell_call(command))
    }

    pub fn stop(&self) -> Said {
        self.hook("Stop", json!({}))
    }

    /// Starts `synapse mcp` as this session's child.
    pub fn mcp(&self) -> Mcp {
        let [input, output, pid] =
            ["in", "out", "pid"].map(|end| self.world.folder("io").join(format!("{}.{end}", fresh_id())));
        let (from, to) = (quoted(&input), quoted(&output));
        assert_eq!(
            self.shell.run(&format!(
                "mkfifo {from} {to}; {} <{from} >{to} & echo $! >{}",
                self.line(&["mcp"]),
                quoted(&pid)
            )),
            0
        );
        let input = File::options().write(true).open(input).unwrap();
        let meta = if self.host == "codex" {
            json!({"sessionId": *self.id.borrow(), "threadId": *self.id.borrow()})
        } else {
            json!({})
        };
        let pid = fs::read_to_string(pid).unwrap().trim().parse().unwrap();
        Mcp::new(input, Lines::of(File::open(output).unwrap()), pid, meta).initialized()
    }
}

/// Submits the notice that `codex queue` was given for this thread.
#[track_caller]
pub fn answer(thread: &Session) -> Said {
    let wakes = thread.world.json(&format!("log --agent {}", thread.name()))["wakes"].take();
    let rung = wakes
        .as_array()
        .unwrap()
        .iter()
        .rfind(|wake| wake["agent"] == thread.name() && wake["route"] == "doorbell")
        .unwrap();
    let command = format!("queue --thread {} --message ", thread.id.borrow());
    let notice = || {
        Some(thread.world.read("queued").lines().filter_map(|line| line.strip_prefix(&command)).next_back()?.to_owned())
    };
    until("codex queue has run", || {
        notice().is_some_and(|notice| notice.starts_with(&format!("synapse: wake {}-", rung["id"].as_str().unwrap())))
    });
    thread.prompt(&notice().unwrap())
}

pub fn shell_call(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": "call", "tool_response": "done"})
}

/// As the model, through its shell tool.
impl Caller for Session<'_> {
    fn run_with(&self, args: &[&str], input: &[u8]) -> Run {
        let [input_file, out, err] =
            ["in", "out", "err"].map(|end| self.world.folder("io").join(format!("{}.{end}", self.shell.pid)));
        fs::write(&input_file, input).unwrap();
        let code = self.shell.run(&format!(
            "{} <{} >{} 2>{}",
            self.line(args),
            quoted(input_file),
            quoted(&out),
            quoted(&err)
        ));
        Run { code, out: fs::read_to_string(out).unwrap(), err: fs::read_to_string(err).unwrap() }
    }
}

/// The host's end of an MCP server.
pub struct Mcp {
    input: RefCell<Box<dyn Write>>,
    pub output: Lines,
    pub pid: u32,
    meta: Value,
}

impl Mcp {
    pub fn new(input: impl Write + 'static, output: Lines, pid: u32, meta: Value) -> Self {
        Self { input: RefCell::new(Box::new(input)), output, pid, meta }
    }

    pub fn initialized(self) -> Self {
        self.initialize();
        self
    }

    pub fn initialize(&self) -> Value {
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
        let answer = self.request("initialize", hello);
        writeln!(self.input.borrow_mut(), "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .unwrap();
        answer
    }

    pub fn request(&self, method: &str, params: Value) -> Value {
        let id = fresh_id();
        writeln!(
            self.input.borrow_mut(),
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
        )
        .unwrap();
        serde_json::from_str::<Value>(&self.output.with(&id)).unwrap()["result"].take()
    }

    /// The text of the result, behind `error: ` if it is one.
    pub fn call_as(&self, meta: &Value, verb: &str, arguments: Value) -> String {
        let result = self
            .request("tools/call", json!({"name": format!("synapse_{verb}"), "arguments": arguments, "_meta": meta}));
        format!(
            "{}{}",
            if result["isError"] == true { "error: " } else { "" },
            result["content"][0]["text"].as_str().unwrap()
        )
    }

    pub fn call(&self, verb: &str, arguments: Value) -> String {
        self.call_as(&self.meta, verb, arguments)
    }
}
