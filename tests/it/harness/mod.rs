//! A scratch user with a project, the real binary, and a scripted model server.

mod model;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use assent::client::{Client, Frames};
use assent::config::Paths;
use assent::protocol::*;
use serde_json::Value;

pub use self::model::*;

const PATIENCE: Duration = Duration::from_secs(60);

/// Its server is stopped when it is dropped.
pub struct Scene {
    /// `$HOME`.
    pub user: PathBuf,
    /// `$ASSENT_HOME`.
    pub home: PathBuf,
    pub project: PathBuf,
    pub model: ScriptedModel,
    /// The whole environment of the commands that it runs.
    pub env: Vec<(String, String)>,
    _root: tempfile::TempDir,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scene {
    /// The model gives these replies in order, and "Done." after them.
    pub fn new(script: impl IntoIterator<Item = Scripted>) -> Self {
        let root = tempfile::tempdir().unwrap();
        let [user, home, project] = ["user", "assent", "project"].map(|name| {
            std::fs::create_dir(root.path().join(name)).unwrap();
            root.path().join(name).canonicalize().unwrap()
        });
        let model = ScriptedModel::start(script);
        let env = [
            ("HOME", user.display().to_string()),
            ("ASSENT_HOME", home.display().to_string()),
            ("OLLAMA_HOST", model.url.clone()),
            // No test downloads anything: the scripted server knows no such files.
            ("HF_ENDPOINT", model.url.clone()),
            ("ASSENT_PROBE", String::new()),
            ("PATH", std::env::var("PATH").unwrap()),
            ("TERM", "xterm-256color".into()),
            ("LANG", "C.UTF-8".into()),
        ];
        Self { user, home, project, model, env: env.map(|(name, value)| (name.into(), value)).into(), _root: root }
    }

    /// The binary, in the project, with no stdin.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_assent"));
        command.args(arguments).current_dir(&self.project).env_clear().envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn assent(&self, arguments: &[&str]) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Runs after a shell has set `limits`, which a server that it starts has too.
    pub fn limited(&self, limits: &str, arguments: &[&str]) -> Ran {
        let usual = self.command(arguments);
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{limits}; exec \"$@\""), "sh"]).arg(usual.get_program()).args(arguments);
        shell.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Ran::from(shell.current_dir(&self.project).output().unwrap())
    }

    pub fn piped(&self, arguments: &[&str], input: &[u8]) -> Ran {
        let mut child = self.command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).ok();
        child.wait_with_output().unwrap().into()
    }

    /// The stdout of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.assent(arguments).expect(0).stdout
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[arguments, &["--json"]].concat())).unwrap()
    }

    /// Writes a file in the project, or anywhere if the path is absolute.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn configure(&self, yaml: &str) {
        self.write(self.home.join("config.yaml"), yaml);
    }

    /// The events of the latest thread.
    pub fn events(&self) -> Vec<Event> {
        let id = self.json(&["threads", "list"])[0]["id"].clone();
        let thread: Snapshot = serde_json::from_value(self.json(&["threads", "show", id.as_str().unwrap()])).unwrap();
        thread.entries.into_iter().map(|entry| entry.event).collect()
    }

    /// Kills the server as a crash would.
    pub fn kill_server(&self) {
        let Some(pid) = self.json(&["server", "status"])["pid"].as_i64() else { return };
        let pid = rustix::process::Pid::from_raw(pid as i32).unwrap();
        rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
        eventually("the server dies", || self.json(&["server", "status"])["running"] == false);
    }

    /// A protocol client that watches the latest thread, or a new one if there is none.
    pub async fn person(&self, flags: Flags) -> Person {
        self.ok(&["db", "init"]);
        let context = Context { cwd: self.project.clone(), flags, env: self.env.iter().cloned().collect() };
        let (client, frames) = Client::connect_if_running(&Paths::under(&self.home), context).await.unwrap().unwrap();
        let info = match client.call(Request::Thread(ThreadRequest::Latest)).await.unwrap() {
            Some::<ThreadInfo>(info) => info,
            None => client.call(Request::Thread(ThreadRequest::New { title: None, ephemeral: false })).await.unwrap(),
        };
        let before = client.call(Request::Thread(ThreadRequest::Watch { thread: info.id.clone() })).await.unwrap();
        Person { client, frames, thread: info.id, before }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        self.assent(&["server", "stop", "--force"]);
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds `words`.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(printed.contains(words), "{words:?} is not in:\n{printed}");
        self
    }
}

/// Someone at a screen, without the screen.
pub struct Person {
    pub client: Client,
    pub frames: Frames,
    pub thread: ThreadId,
    /// The thread as it was when they came.
    pub before: Snapshot,
}

impl Person {
    pub async fn prompt(&self, text: &str) {
        let request =
            TurnRequest::Prompt { thread: self.thread.clone(), text: text.into(), attendance: Attendance::Screen };
        self.client.call::<()>(Request::Turn(request)).await.unwrap();
    }

    pub async fn decide(&self, proposal: &Proposal, decision: Decision) -> anyhow::Result<()> {
        let request = TurnRequest::Decide { thread: self.thread.clone(), proposal: proposal.id.clone(), decision };
        self.client.call(Request::Turn(request)).await
    }

    /// Skips events until `pick` takes one.
    pub async fn until<T>(&mut self, mut pick: impl FnMut(Event) -> Option<T>) -> T {
        loop {
            let frame = tokio::time::timeout(PATIENCE, self.frames.recv()).await.expect("no event came");
            if let Frame::Recorded { entry, .. } = frame.expect("the server went away")
                && let Some(picked) = pick(entry.event)
            {
                return picked;
            }
        }
    }

    /// The next proposal that waits for a person.
    pub async fn proposal(&mut self) -> (Proposal, Verdict) {
        self.until(|event| match event {
            Event::Proposed { proposal, verdict } if verdict.ruling.asks() => Some((*proposal, verdict)),
            Event::TurnEnded { ending } => panic!("the turn ended without asking: {ending:?}"),
            _ => None,
        })
        .await
    }

    pub async fn ending(&mut self) -> Ending {
        self.until(|event| if let Event::TurnEnded { ending } = event { Some(ending) } else { None }).await
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
