//! One client: reads its requests, and writes to it without ever waiting for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{Notify, mpsc};
use tokio_util::codec::{FramedRead, LinesCodec};
use tokio_util::sync::CancellationToken;

use super::{Server, Thread, requests};
use crate::protocol::{Call, Frame, Live, MAX_LINE_BYTES, ThreadId};

/// A client that lets this much pile up has stopped reading. It is dropped, and can connect again.
const MOST_UNREAD_BYTES: usize = 64 << 20;

/// Streamed text gathers this long between writes, which spares both ends a wake-up for each token.
const GATHER: Duration = Duration::from_millis(25);

/// The way to one client.
#[derive(Clone)]
pub struct Peer {
    /// Names the connection in the audit log.
    pub session: Arc<str>,
    /// Cancelled when the client has gone.
    pub gone: CancellationToken,
    lines: mpsc::UnboundedSender<Vec<u8>>,
    backlog: Arc<Backlog>,
}

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    /// Something other than streamed text is waiting.
    urgent: Notify,
}

impl PartialEq for Peer {
    fn eq(&self, other: &Self) -> bool {
        self.session == other.session
    }
}

impl Peer {
    /// Whether the client is still there.
    pub fn send(&self, frame: &Frame) -> bool {
        let queued = self.queue(frame);
        if !matches!(frame, Frame::Live { live: Live::Text { .. } | Live::Thinking { .. } | Live::Output { .. }, .. }) {
            self.backlog.urgent.notify_one();
        }
        queued
    }

    fn queue(&self, frame: &impl serde::Serialize) -> bool {
        self.queue_line(serde_json::to_string(frame).ok())
    }

    fn queue_line(&self, line: Option<String>) -> bool {
        let sent = line.map(|line| (line + "\n").into_bytes()).is_some_and(|line| {
            self.backlog.bytes.fetch_add(line.len(), Ordering::Relaxed) < MOST_UNREAD_BYTES
                && self.lines.send(line).is_ok()
        });
        if !sent {
            self.gone.cancel();
        }
        sent
    }

    pub fn answer(&self, id: u64, answer: Result<requests::Answer>) {
        match answer {
            Ok(answer) => self.queue_line(Some(answer.into_line(id))),
            Err(error) => self.queue(&Frame::Failed { id, message: format!("{error:#}") }),
        };
        self.backlog.urgent.notify_one();
    }
}

/// The threads that a client has made or watches, which stay loaded for it.
pub type Held = HashMap<ThreadId, Arc<Thread>>;

pub async fn serve(server: Arc<Server>, stream: UnixStream) {
    let (reader, writer) = stream.into_split();
    let (lines, outgoing) = mpsc::unbounded_channel();
    let session = uuid::Uuid::new_v4().to_string().into();
    let peer = Peer { session, gone: CancellationToken::new(), lines, backlog: Arc::default() };
    let _gone = peer.gone.clone().drop_guard();
    let writing = write(writer, outgoing, peer.backlog.clone(), server.lifetime.leaving.clone());
    server.lifetime.writers.spawn(peer.gone.clone().run_until_cancelled_owned(writing));
    peer.queue(&server.hello);

    let mut held = Held::new();
    let mut reader = FramedRead::new(reader, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    while let Some(Some(Ok(line))) = peer.gone.run_until_cancelled(reader.next()).await {
        match serde_json::from_str::<Call>(&line) {
            Ok(call) => requests::handle(&server, &peer, &mut held, call),
            Err(error) => {
                tracing::warn!("a request was not understood: {:?}", error.classify());
                break;
            }
        }
    }
    for thread in held.values() {
        thread.unwatch(&peer);
        if thread.ephemeral {
            thread.cancel();
        }
    }
}

async fn write(
    writer: OwnedWriteHalf,
    mut outgoing: mpsc::UnboundedReceiver<Vec<u8>>,
    backlog: Arc<Backlog>,
    leaving: CancellationToken,
) -> std::io::Result<()> {
    let mut writer = BufWriter::new(writer);
    loop {
        let line = tokio::select! {
            biased;
            Some(line) = outgoing.recv() => line,
            () = leaving.cancelled() => break,
        };
        writer.write_all(&line).await?;
        backlog.bytes.fetch_sub(line.len(), Ordering::Relaxed);
        if outgoing.is_empty() {
            writer.flush().await?;
            leaving.run_until_cancelled(tokio::time::timeout(GATHER, backlog.urgent.notified())).await;
        }
    }
    // Only the process's end may close the connection, as that is what a client takes it for.
    writer.into_inner().forget();
    Ok(())
}
