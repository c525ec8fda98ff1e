//! Reaches the server, starting one if there is none and replacing one that is older than this build.

use std::fs::File;
use std::io::ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use crate::config::{Paths, check_peer};
use crate::protocol::Hello;

const HELLO_PATIENCE: Duration = Duration::from_secs(30);

const READ_BYTES: usize = 128 << 10;

pub struct Link {
    pub reader: Lines<BufReader<OwnedReadHalf>>,
    pub writer: OwnedWriteHalf,
    hello: Hello,
}

pub async fn reach(paths: &Paths) -> Result<Option<Link>> {
    let socket = paths.checked_socket()?;
    let stream = match UnixStream::connect(&socket).await {
        // A reset comes from a server that is dying at this very moment.
        Err(error) if matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset) => return Ok(None),
        stream => stream.with_context(|| format!("Cannot connect to {}", socket.display()))?,
    };
    check_peer(&stream)?;
    let (reader, writer) = stream.into_split();
    let mut reader = BufReader::with_capacity(READ_BYTES, reader).lines();
    let Ok(greeting) = tokio::time::timeout(HELLO_PATIENCE, reader.next_line()).await else {
        bail!("The Assent server at {} does not answer. See {}", socket.display(), paths.log_file().display());
    };
    // A server that is leaving closes without a greeting.
    let Ok(Some(line)) = greeting else { return Ok(None) };
    Ok(Some(Link { hello: serde_json::from_str(&line)?, reader, writer }))
}

pub async fn reach_or_start(paths: &Paths) -> Result<Link> {
    let this_build = Hello::of_this_process();
    if let Some(link) = reach(paths).await?
        && !this_build.is_newer_than(&link.hello)
    {
        return Ok(link);
    }
    // Clients that start together take turns here, so only the first starts a server.
    let turnstile = File::create(paths.checked_socket()?.with_extension("start"))?;
    let _turnstile = tokio::task::spawn_blocking(move || turnstile.lock().map(|()| turnstile)).await??;
    match reach(paths).await? {
        Some(older) if this_build.is_newer_than(&older.hello) => retire(older).await?,
        Some(link) => return Ok(link),
        None => {}
    }
    start().await?;
    reach(paths)
        .await?
        .with_context(|| format!("The Assent server stopped at once. See {}", paths.log_file().display()))
}

/// A signal, not a request, because two builds need not share a protocol.
async fn retire(mut older: Link) -> Result<()> {
    let pid = Pid::from_raw(older.hello.pid.try_into()?).context("The Assent server gave no process id")?;
    kill_process(pid, Signal::USR1)?;
    while let Ok(Some(_)) = older.reader.next_line().await {}
    Ok(())
}

/// Returns once the server listens. It says so by closing its stderr, where it writes why it could not.
async fn start() -> Result<()> {
    let mut command = tokio::process::Command::new(crate::platform::own_program()?);
    command.arg0("assent").args(["server", "serve"]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut server = command.spawn().context("Cannot start the Assent server")?;
    let mut complaint = String::new();
    if let Some(mut stderr) = server.stderr.take() {
        stderr.read_to_string(&mut complaint).await?;
    }
    if !complaint.is_empty() {
        bail!("{}", complaint.trim().trim_start_matches("assent: "));
    }
    Ok(())
}
