//! The size of the first request, the speed of outlining, and the wait for a real model's first token.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use assent::protocol::{Event, Flags, Frame, Live, Request, TurnRequest};
use rayon::prelude::*;

use crate::harness::Scene;
use crate::{median, ms, row, timed};

const LINES: usize = 1_000_000;
const MODEL: &str = "smollm2:1.7b-tools";
/// How long the user is taken to type, which is how long the server has to read the prefix.
const TYPING: Duration = Duration::from_secs(8);

pub fn run() -> Result<()> {
    let scene = Scene::new([]);
    scene.ok(&["run", "Say hello"]);
    let request = &scene.model.requests()[0];
    let bytes = request["messages"].to_string().len() + request["tools"].to_string().len();
    row("First request in an empty project, messages and tools", format!("{bytes} bytes"));

    let sources = own_sources()?;
    let copies = LINES.div_ceil(sources.iter().map(|text| text.lines().count()).sum());
    let outline = |text: &String| assent::outline::definitions("a.rs", text).len();
    let outlining = timed(|| (0..copies).map(|_| sources.par_iter().map(outline).sum::<usize>()).sum::<usize>());
    row("Outline a million lines of Rust", ms(outlining));

    sources.iter().enumerate().for_each(|(index, text)| scene.write(format!("src/{index}.rs"), text));
    let named = median(9, || timed(|| scene.ok(&["run", "What does choose_drive return?"])));
    row(&format!("A whole run that finds and attaches a named function among {} files", sources.len()), ms(named));

    let Ok(url) = std::env::var("ASSENT_TEST_OLLAMA") else { return Ok(()) };
    for drive in ["guided", "tools"] {
        let waited = tokio::runtime::Runtime::new()?.block_on(first_token(&url, drive))?;
        row(&format!("Enter to first token on a first turn, {MODEL}, {drive} drive"), ms(waited));
    }
    Ok(())
}

fn own_sources() -> Result<Vec<String>> {
    let entries = ignore::Walk::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).flatten();
    let files = entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == "rs"));
    Ok(files.map(|file| std::fs::read_to_string(file.path())).collect::<Result<_, _>>()?)
}

async fn first_token(url: &str, drive: &str) -> Result<Duration> {
    // An earlier run may have left the prefix in the server's cache, so another prompt takes its place.
    let other = serde_json::json!({"model": MODEL, "prompt": "a", "stream": false, "options": {"num_predict": 1}});
    reqwest::Client::new().post(format!("{url}/api/generate")).json(&other).send().await?.error_for_status()?;
    let scene = Scene::new([]);
    scene.configure(&format!("agent:\n  drive: {drive}\n"));
    let flags = Flags { base_url: Some(url.into()), model: Some(MODEL.into()), ..Flags::default() };
    let mut person = scene.person(flags).await;
    person.client.call::<()>(Request::Turn(TurnRequest::Warm { thread: Some(person.thread.clone()) })).await?;
    tokio::time::sleep(TYPING).await;
    let entered = Instant::now();
    person.prompt("Say hello").await;
    loop {
        match person.frames.recv().await.context("The server went away")? {
            Frame::Live { live: Live::Text { .. }, .. } => return Ok(entered.elapsed()),
            Frame::Recorded { entry, .. } => match entry.event {
                Event::Replied(reply) => return Ok(Duration::from_millis(reply.usage.first_token_ms)),
                Event::TurnEnded { ending } => anyhow::bail!("No reply came: {ending:?}"),
                _ => {}
            },
            _ => {}
        }
    }
}
