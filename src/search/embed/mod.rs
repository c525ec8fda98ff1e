//! Turns text into vectors and reranks it, by default with small models that run in this process.

mod network;
mod remote;
mod source;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;
use rten_tensor::TensorView;
use rten_tensor::prelude::*;
use tokio::task::spawn_blocking;

use self::network::{Files, Network};
use self::remote::Remote;
use super::{Resident, Vector};
use crate::config::Settings;
use crate::protocol::Progress;

/// No model reads further, and tokenising the rest would only take time.
const LONGEST_CHARS: usize = 4000;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Pace {
    /// Someone is waiting: on every core.
    Now,
    /// On one core, when nothing else wants it.
    Background,
}

impl Pace {
    /// Sets the priority of the calling thread, and of those that it starts, for good.
    pub fn adopt(self) {
        if self == Self::Background {
            crate::platform::lower_priority();
        }
    }
}

/// The models in use. Each is loaded by the first text that needs it, and unloaded when idle.
#[derive(Default)]
pub struct Embedders {
    networks: Mutex<HashMap<PathBuf, Arc<Resident<Network>>>>,
    downloading: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
struct Local {
    files: Files,
    network: Arc<Resident<Network>>,
}

impl Local {
    fn network(&self) -> Result<Arc<Network>> {
        self.network.get(|| Network::load(&self.files))
    }
}

#[derive(Clone)]
enum Engine {
    Local { model: Local, first_token: bool },
    Remote(Arc<Remote>),
}

#[derive(Clone)]
pub struct Embedder {
    id: String,
    query_prefix: String,
    passage_prefix: String,
    engine: Engine,
}

/// A cross-encoder: it reads the question and a passage together.
pub struct Reranker(Local);

impl Embedders {
    /// The configured embedder, unless it would have to be downloaded or is turned off. Loads nothing.
    pub fn present(&self, settings: &Settings) -> Result<Option<Embedder>> {
        let config = &settings.config.embedding;
        let (engine, variant) = match (&config.base_url, source::present(&config.model, settings)) {
            _ if config.is_off() => return Ok(None),
            (Some(_), _) => (Engine::Remote(Arc::new(Remote::new(settings)?)), "served".into()),
            (None, None) => return Ok(None),
            (None, Some(files)) => {
                let (size, first_token) =
                    (files.weights.metadata()?.len(), source::pools_first_token(&config.model, settings));
                (Engine::Local { model: self.local(files), first_token }, size.to_string())
            }
        };
        let (query_prefix, passage_prefix) = (config.query_prefix.clone(), config.passage_prefix.clone());
        let id = format!("{} {variant} {passage_prefix}", config.model).trim_end().into();
        Ok(Some(Embedder { id, query_prefix, passage_prefix, engine }))
    }

    /// Downloads the model if need be, and says so through `report`. `None` if embeddings are turned off.
    pub async fn obtain(&self, settings: &Settings, report: impl Fn(Progress)) -> Result<Option<Embedder>> {
        let config = &settings.config.embedding;
        if config.base_url.is_none() && !config.is_off() {
            self.files(&config.model, settings, report).await?;
        }
        self.present(settings)
    }

    pub async fn reranker(&self, settings: &Settings, report: impl Fn(Progress)) -> Result<Reranker> {
        Ok(Reranker(self.local(self.files(&settings.config.rag.reranker, settings, report).await?)))
    }

    async fn files(&self, model: &str, settings: &Settings, report: impl Fn(Progress)) -> Result<Files> {
        let _alone = self.downloading.lock().await;
        source::obtain(model, settings, report).await
    }

    fn local(&self, files: Files) -> Local {
        Local { network: self.networks.lock().entry(files.weights.clone()).or_default().clone(), files }
    }
}

impl Embedder {
    /// Vectors can be compared only if their embedders have the same id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Starts to load a local model, for a query that is sure to come.
    pub fn preload(&self) {
        if let Engine::Local { model, .. } = self.engine.clone() {
            spawn_blocking(move || model.network());
        }
    }

    pub async fn query(&self, text: &str) -> Result<Vector> {
        Ok(self.embed(&self.query_prefix, &[text], Pace::Now).await?.swap_remove(0))
    }

    /// One vector for each text. A few hundred at a time batch best.
    pub async fn passages(&self, texts: &[impl AsRef<str>], pace: Pace) -> Result<Vec<Vector>> {
        self.embed(&self.passage_prefix, texts, pace).await
    }

    async fn embed(&self, prefix: &str, texts: &[impl AsRef<str>], pace: Pace) -> Result<Vec<Vector>> {
        let texts: Vec<_> = texts.iter().map(|text| format!("{prefix}{}", opening(text.as_ref()))).collect();
        match self.engine.clone() {
            Engine::Remote(remote) => remote.embed(&texts).await,
            Engine::Local { model, first_token } => {
                let inputs = texts.into_iter().map(Into::into).collect();
                let pool = move |output: TensorView, tokens| pooled(output, if first_token { 1 } else { tokens });
                spawn_blocking(move || model.network()?.run(inputs, pace, pool)).await?
            }
        }
    }
}

impl Reranker {
    /// How well each text answers `query`, as log-odds.
    pub async fn scores(&self, query: &str, texts: &[String]) -> Result<Vec<f32>> {
        let pairs = texts.iter().map(|text| (opening(query).to_owned(), opening(text).to_owned()).into()).collect();
        let (model, read) = (self.0.clone(), |output: TensorView, _| output.iter().next_back().copied().unwrap_or(0.0));
        spawn_blocking(move || model.network()?.run(pairs, Pace::Now, read)).await?
    }
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_CHARS)]
}

/// The sum of the first `tokens` rows. A model that pools by itself gives only one.
fn pooled(output: TensorView, tokens: usize) -> Vector {
    let mut sum = vec![0.0; output.shape().last().copied().unwrap_or(1)];
    for row in output.to_slice().chunks(sum.len()).take(tokens) {
        sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
    }
    Vector::new(&sum)
}
