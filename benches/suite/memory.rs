//! Recall among 100,000 items.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use assent::memory::{Bank, Shelf};
use assent::protocol::{MemoryItem, MemoryKind};
use assent::search::{Vector, key_of};
use assent::store::Store;

use crate::large::{draw, sentence};
use crate::{ms, row};

const ITEMS: u64 = 100_000;
const QUERIES: u64 = 200;
const DIMENSIONS: u64 = 384;
const EMBEDDER: &str = "synthetic";

/// Embedding this many texts would take a quarter of an hour, and a scan costs the same whatever the vectors hold.
fn vector(text: &str) -> Vector {
    let seed = key_of(text);
    Vector::new(&(0..DIMENSIONS).map(|step| (draw(seed, step) % 200) as f32 - 80.0).collect::<Vec<_>>())
}

fn fill(bank: &Bank, shelf: Shelf, kind: MemoryKind) -> Result<()> {
    let item = |number: u64| MemoryItem {
        id: number.to_string(),
        kind,
        text: sentence(number, 20),
        thread: if kind == MemoryKind::Message { format!("thread {}", number / 25) } else { String::new() },
        speaker: ["user", "assistant"][number as usize % 2].into(),
        ..MemoryItem::default()
    };
    for first in (0..ITEMS).step_by(2000) {
        bank.change(|_, change| {
            (first..first + 2000).for_each(|number| change.put(item(number)));
            Ok(())
        })?;
    }
    let numbers = bank.unembedded(shelf, Some(EMBEDDER))?;
    let embed =
        |&number: &u64| Ok((number, vector(&bank.records.get(shelf, number)?.context("an item is gone")?.text)));
    bank.embedded(shelf, EMBEDDER, &numbers, numbers.iter().map(embed).collect::<Result<_>>()?)
}

/// All that a search does, but for embedding the query.
fn search(bank: &Bank, shelf: Shelf, seed: u64) -> Result<Duration> {
    let text = sentence(seed, 8);
    let (meaning, began) = (vector(&text), Instant::now());
    let question = bank.question(shelf, &text)?;
    ensure!(bank.unembedded(shelf, Some(EMBEDDER))?.is_empty(), "some items have no vector");
    ensure!(bank.search(shelf, &question, Some(&meaning), 10, |_| true)?.len() == 10, "too little was found");
    Ok(began.elapsed())
}

pub fn run() -> Result<()> {
    for (name, shelf, kind) in
        [("facts", Shelf::Facts, MemoryKind::Fact), ("messages", Shelf::Messages, MemoryKind::Message)]
    {
        let folder = tempfile::tempdir()?;
        let store = Store::open(&folder.path().join("store"))?;
        let open = || anyhow::Ok(Bank::new(store.tree("memory")?, folder.path().join("index")));
        fill(&open()?, shelf, kind)?;
        let bank = open()?;
        let first = search(&bank, shelf, 0)?;
        let mut times = (1..=QUERIES).map(|seed| search(&bank, shelf, seed * 400)).collect::<Result<Vec<_>>>()?;
        times.sort();
        let [median, slow] = [50, 95].map(|percent| ms(times[times.len() * percent / 100]));
        row(&format!("Recall among 100,000 {name}, without embedding the query"), format!("{median}, p95 {slow}"));
        row("The same, when the index has to be loaded first", ms(first));
    }
    Ok(())
}
