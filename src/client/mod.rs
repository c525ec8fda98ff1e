//! A connection to the server: send requests, take their answers, follow threads.

mod launch;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};

use crate::config::Paths;
use crate::protocol::{Answer, Call, Context, Flags, Frame, Request};

const GONE: &str = "The Assent server went away. Nothing that it had recorded is lost; try again";

/// Frames that answer no request: progress, and the events of watched threads. It ends when the server goes.
pub type Frames = mpsc::UnboundedReceiver<Frame>;

/// A handle on one connection, which closes when the last clone is dropped.
#[derive(Clone)]
pub struct Client {
    /// Sent with each request; change its flags to change model or mode.
    pub context: Context,
    lines: mpsc::UnboundedSender<Vec<u8>>,
    unanswered: Arc<Mutex<Unanswered>>,
}

#[derive(Default)]
struct Unanswered {
    last_id: u64,
    closed: bool,
    askers: HashMap<u64, oneshot::Sender<Result<Answer, String>>>,
}

/// This process's folder and environment, with these flags.
pub fn context(flags: Flags) -> Result<Context> {
    let cwd = std::env::current_dir().context("The current folder cannot be used")?;
    let env =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Ok(Context { cwd, flags, env: env.collect() })
}

impl Client {
    /// Connects, starting the server if there is none.
    pub async fn connect(paths: &Paths, context: Context) -> Result<(Self, Frames)> {
        Ok(Self::over(launch::reach_or_start(paths).await?, context))
    }

    /// Connects only if a server is running.
    pub async fn connect_if_running(paths: &Paths, context: Context) -> Result<Option<(Self, Frames)>> {
        Ok(launch::reach(paths).await?.map(|link| Self::over(link, context)))
    }

    fn over(link: launch::Link, context: Context) -> (Self, Frames) {
        let launch::Link { mut reader, mut writer, .. } = link;
        let (lines, mut outgoing) = mpsc::unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(line) = outgoing.recv().await
                && writer.write_all(&line).await.is_ok()
            {}
        });
        let (frames, incoming) = mpsc::unbounded_channel();
        let client = Self { context, lines, unanswered: Arc::default() };
        let unanswered = client.unanswered.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = reader.next_line().await {
                let (id, answer) = match Answer::from_line(line).map_err(|line| serde_json::from_str(&line)) {
                    Ok((id, answer)) => (id, Ok(answer)),
                    Err(Ok(Frame::Failed { id, message })) => (id, Err(message)),
                    Err(Ok(frame)) => {
                        frames.send(frame).ok();
                        continue;
                    }
                    Err(Err(_)) => break,
                };
                if let Some(asker) = unanswered.lock().askers.remove(&id) {
                    asker.send(answer).ok();
                }
            }
            *unanswered.lock() = Unanswered { closed: true, ..Unanswered::default() };
        });
        (client, incoming)
    }

    /// Sends the request at once, whether or not the answer is awaited. `T` is named on each [`Request`].
    pub fn call<T: DeserializeOwned>(&self, request: Request) -> impl Future<Output = Result<T>> + use<T> {
        let answer = self.answer_to(request);
        async move { Ok(answer.await?.parse()?) }
    }

    /// As [`call`](Self::call), for an answer that is to be read elsewhere.
    pub fn answer_to(&self, request: Request) -> impl Future<Output = Result<Answer>> + use<> {
        let sent = self.send(request);
        async move { sent?.await.map_err(|_| anyhow!(GONE))?.map_err(anyhow::Error::msg) }
    }

    fn send(&self, request: Request) -> Result<oneshot::Receiver<Result<Answer, String>>> {
        let (asker, answer) = oneshot::channel();
        let mut unanswered = self.unanswered.lock();
        anyhow::ensure!(!unanswered.closed, GONE);
        unanswered.last_id += 1;
        let id = unanswered.last_id;
        let mut line = serde_json::to_vec(&Call { id, context: self.context.clone(), request })?;
        line.push(b'\n');
        self.lines.send(line).map_err(|_| anyhow!(GONE))?;
        unanswered.askers.insert(id, asker);
        Ok(answer)
    }
}
