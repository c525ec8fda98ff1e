//! How quickly text is embedded, beside onnxruntime, and how much the graph misses.

use std::collections::HashSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use assent::model::download::hub_cached;
use assent::search::cut::{Size, passages};
use assent::search::{Graph, Pace, Vector, VectorIndex, best, terms};

use super::{QUESTIONS, embedder, sources};
use crate::{median, ms, row, timed};

const CHUNKS: usize = 1024;
const VECTORS: usize = 100_000;
const QUERIES: usize = 300;

/// `$ASSENT_BENCH_PYTHON` names a Python with `onnxruntime` and `tokenizers<1`.
pub fn embedding() -> Result<()> {
    let ((runtime, embedder, settings), sources) = (embedder()?, sources()?);
    let cut = |(path, text): &(String, String)| passages(path, text, None, Size { longest: 256, overlap: 32 });
    let gists: Vec<_> = sources.iter().step_by(10).flat_map(cut).step_by(4).take(CHUNKS).map(|it| it.gist()).collect();
    let embed_question = || timed(|| runtime.block_on(embedder.query(QUESTIONS[1])).unwrap());
    row("Loading the embedding model, and one question", ms(embed_question()));
    row("Embedding a question", ms(median(21, embed_question)));
    let rate = |seconds: f64| format!("{:.0} a second", gists.len() as f64 / seconds);
    let embed = |some| drop(runtime.block_on(embedder.passages(some, Pace::Now)).unwrap());
    row("Embedding chunks", rate(timed(|| gists.chunks(256).for_each(embed)).as_secs_f64()));

    let Ok(python) = std::env::var("ASSENT_BENCH_PYTHON") else { return Ok(()) };
    let file = |name| hub_cached(&settings.config.embedding.model, name, &settings).context("the model has gone");
    let texts = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(&texts, &gists)?;
    let mut peer = Command::new(python);
    peer.args(["-c", include_str!("peer.py")]).args([&file("onnx/model_quantized.onnx")?, &file("tokenizer.json")?]);
    let ran = peer.arg(texts.path()).output()?;
    ensure!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    row(
        "The same with Python's onnxruntime, at its best batch size",
        rate(str::from_utf8(&ran.stdout)?.trim().parse()?),
    );
    Ok(())
}

/// Real embeddings of distinct lines of code, cut to a few words so that there is time for so many.
pub(super) fn embedded_lines(count: usize) -> Result<Vec<Vector>> {
    let ((runtime, embedder, _), sources) = (embedder()?, sources()?);
    let lines = sources.iter().flat_map(|(_, text)| text.lines());
    let phrases = lines.map(|line| Vec::from_iter(terms::spelled_out(line).take(5))).filter(|words| words.len() == 5);
    let mut phrases = Vec::from_iter(phrases.map(|words| words.join(" ").to_lowercase()).collect::<HashSet<_>>());
    phrases.sort_by_cached_key(|phrase| assent::search::key_of(phrase));
    runtime.block_on(embedder.passages(phrases.get(..count).context("there are too few lines")?, Pace::Now))
}

pub fn graph() -> Result<()> {
    let all = embedded_lines(QUERIES + VECTORS + VECTORS / 3)?;
    let (queries, vectors) = all.split_at(QUERIES);
    let mut index = VectorIndex::default();
    (0..).zip(&vectors[..VECTORS]).for_each(|(id, vector)| index.insert(id, vector.clone()));
    let due = index.due_for_graph().context("no graph is due")?;
    row(
        &format!("Building the graph of {VECTORS} vectors"),
        ms(timed(|| index.use_graph(Graph::build(due, || true).unwrap()))),
    );
    compare(&index, queries, "as built");
    for (old, (new, vector)) in (0..).step_by(3).zip((0..).zip(vectors).skip(VECTORS)) {
        index.remove(old);
        index.insert(new, vector.clone());
    }
    compare(&index, queries, "with a third replaced, before it is rebuilt");
    Ok(())
}

fn compare(index: &VectorIndex, queries: &[Vector], when: &str) {
    let (mut exact, mut near) = (Vec::new(), Vec::new());
    let scanning = timed(|| exact.extend(queries.iter().map(|query| best(index.scores(query, |_| true), 10))));
    let walking = timed(|| near.extend(queries.iter().map(|query| index.nearest(query, 10))));
    let agreed = exact.iter().zip(&near).flat_map(|(exact, near)| near.iter().filter(|found| exact.contains(found)));
    let (recall, each) = (agreed.count() as f64 / (10 * QUERIES) as f64, |time| ms(time / QUERIES as u32));
    row(
        &format!("HNSW {when}: recall@10, query, exact scan"),
        format!("{recall:.3}, {}, {}", each(walking), each(scanning)),
    );
}
