//! A command that has been started: a task drains its output whether or not anyone is watching.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::output::Excerpt;
use crate::protocol::{Outcome, Status};
use crate::sandbox::{Confinement, Ended, Mask, Process};
use crate::tools::Env;

/// How often new output is shown.
const SHOW_EVERY: Duration = Duration::from_millis(50);
const READ_BYTES: usize = 64 << 10;

/// Dropping it ends the command.
pub struct Running {
    pub supervisor: Option<u32>,
    state: Arc<Mutex<State>>,
    stop: DropGuard,
    ended: CancellationToken,
}

#[derive(Default)]
struct State {
    for_model: Excerpt,
    for_screen: Excerpt,
    ending: Option<Result<Ended>>,
}

impl Running {
    pub async fn start(confining: impl Future<Output = Result<Confinement>>) -> Result<Self> {
        // One pipe for both streams keeps their lines in order.
        let (reader, writer) = std::io::pipe()?;
        let starting = async { Process::supervisor(Stdio::null(), writer.try_clone()?.into(), writer.into()) };
        let (confinement, supervisor) = tokio::join!(biased; confining, starting);
        let confinement = confinement?;
        let process = confinement.run_under(supervisor?).await?;
        let (supervisor, state) = (process.id(), Arc::<Mutex<State>>::default());
        let (stop, ended) = (CancellationToken::new(), CancellationToken::new());
        let drain =
            drain(process, Receiver::from_owned_fd(reader.into())?, confinement.mask, state.clone(), stop.clone());
        let on_end = ended.clone().drop_guard();
        tokio::spawn(async move {
            drain.await;
            drop(on_end);
        });
        Ok(Self { supervisor, state, stop: stop.drop_guard(), ended })
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    /// Shows the output until the command ends, the turn is cancelled or the time is up. True if it ended.
    pub async fn watch(&self, limit: Duration, env: &Env) -> bool {
        let show = || Some(self.state.lock().for_screen.take()).filter(|text| !text.is_empty()).map(&*env.output);
        let showing = async {
            while tokio::time::timeout(SHOW_EVERY, self.ended.cancelled()).await.is_err() {
                show();
            }
        };
        tokio::time::timeout(limit, env.cancel.run_until_cancelled(showing)).await.ok();
        show();
        self.has_ended()
    }

    pub async fn stop(&self) {
        self.stop.token().cancel();
        self.ended.cancelled().await;
    }

    /// The output since the last outcome, and how the command ended.
    pub fn outcome(&self) -> Outcome {
        let (status, ending) = match &self.state.lock().ending {
            Some(Ok(Ended { code, .. })) => {
                (if *code == 0 { Status::Done } else { Status::Failed }, format!("exit status {code}"))
            }
            Some(Err(error)) => (Status::Failed, format!("{error:#}")),
            None => (Status::Done, "still running".into()),
        };
        self.outcome_as(status, &ending)
    }

    pub fn outcome_as(&self, status: Status, ending: &str) -> Outcome {
        let state = &mut *self.state.lock();
        let (exit_code, notes) =
            state.ending.iter().flatten().map(|ended| (ended.code, ended.notes.clone())).next().unzip();
        let (text, notes) = (state.for_model.take(), notes.unwrap_or_default());
        let remarks: String = notes.iter().map(|note| format!("[{note}]\n")).collect();
        let text = if text.is_empty() || text.ends_with('\n') { text } else { text + "\n" };
        Outcome { exit_code, notes, ..Outcome::new(status, format!("{text}{remarks}[{ending}]")) }
    }
}

async fn drain(
    mut process: Process,
    mut output: Receiver,
    mut mask: Mask,
    state: Arc<Mutex<State>>,
    stop: CancellationToken,
) {
    let mut keep = |bytes: &[u8], end| {
        let (masked, mut state) = (mask.pass(bytes, end), state.lock());
        state.for_model.push(&masked);
        state.for_screen.push(&masked);
    };
    let (mut buffer, mut stopping) = (vec![0; READ_BYTES], false);
    loop {
        tokio::select! {
            () = stop.cancelled(), if !stopping => {
                stopping = true;
                process.stop().await;
            }
            read = output.read(&mut buffer) => match read {
                Ok(length @ 1..) => keep(&buffer[..length], false),
                _ => break,
            },
            () = process.finished() => break,
        }
    }
    let ending = process.wait().await;
    // Something that outlived the supervisor may hold the pipe open, so only what is there already is read.
    buffer.resize(rustix::io::ioctl_fionread(&output).unwrap_or(0) as usize, 0);
    if let Ok(length) = rustix::io::read(&output, &mut buffer) {
        keep(&buffer[..length], false);
    }
    keep(&[], true);
    state.lock().ending = Some(ending);
}
