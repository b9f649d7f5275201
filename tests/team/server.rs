//! The team's server, and a cable to it for each machine that a test can cut.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use tempfile::TempDir;

use crate::world::Background;

/// Changes with each start, and is `None` in between, when another test's server may have it.
type Port = Arc<Mutex<Option<u16>>>;

pub struct Server {
    process: Mutex<Option<Background>>,
    port: Port,
    folder: TempDir,
}

impl Server {
    pub fn new() -> Self {
        let server = Self { process: Mutex::default(), port: Port::default(), folder: tempfile::tempdir().unwrap() };
        server.start();
        server
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn port(&self) -> u16 {
        self.port.lock().unwrap().unwrap()
    }

    pub fn start(&self) {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/nats-server"));
        command.arg(self.folder.path()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let log = fs::File::create(self.path("log")).unwrap();
        let mut process = Background(command.stdin(Stdio::null()).stderr(log).spawn().unwrap());
        let log = || fs::read_to_string(self.path("log")).unwrap();
        crate::world::until("the server is ready", || {
            assert!(process.0.try_wait().unwrap().is_none(), "the server has ended:\n{}", log());
            log().contains("Server is ready")
        });
        let log = log();
        let port = log.lines().find_map(|line| line.split_once("client connections on 127.0.0.1:")).unwrap().1;
        *self.port.lock().unwrap() = Some(port.parse().unwrap());
        *self.process.lock().unwrap() = Some(process);
    }

    pub fn kill(&self) {
        self.port.lock().unwrap().take();
        self.process.lock().unwrap().take();
    }

    pub fn signal(&self, signal: rustix::process::Signal) {
        crate::world::signal(self.process.lock().unwrap().as_ref().unwrap().0.id(), signal);
    }

    /// As a crash that takes acknowledged writes with it, at its worst.
    pub fn kill_and_lose_everything(&self) {
        self.kill();
        fs::remove_dir_all(self.path("store")).unwrap();
    }

    pub fn cable(&self) -> Cable {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("tls://localhost:{}", listener.local_addr().unwrap().port());
        let cable = Cable { url, sockets: Arc::new(Mutex::new(Some(Vec::new()))) };
        let (port, sockets) = (self.port.clone(), cable.sockets.clone());
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let far = port.lock().unwrap().and_then(|port| TcpStream::connect(("127.0.0.1", port)).ok());
                if let Some((far, sockets)) = far.zip(sockets.lock().unwrap().as_mut()) {
                    relay(&near, &far);
                    relay(&far, &near);
                    sockets.push(near);
                }
            }
        });
        cable
    }
}

fn relay(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    // Either end may be gone at any moment, which is what the tests are about.
    to.set_nodelay(true).ok();
    thread::spawn(move || {
        io::copy(&mut from, &mut to).ok();
        to.shutdown(Shutdown::Both).ok();
    });
}

pub struct Cable {
    pub url: String,
    /// `None` while it is cut.
    sockets: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Cable {
    pub fn cut(&self) {
        for socket in self.sockets.lock().unwrap().take().unwrap_or_default() {
            // It may have closed by itself.
            socket.shutdown(Shutdown::Both).ok();
        }
    }

    pub fn mend(&self) {
        self.sockets.lock().unwrap().get_or_insert_default();
    }
}
