//! Runs a BERT-like ONNX model in this process, for embedding and reranking alike.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use parking_lot::Mutex;
use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{Tensor, TensorView};
use tokenizers::{EncodeInput, Encoding, Tokenizer, TruncationParams};

use super::Pace;
use crate::search::{contained, side_by_side};

const LONGEST_TOKENS: usize = 256;
/// Enough to keep the matrix kernels fed, and little enough to stay in the processor's cache.
const BATCH_TOKENS: usize = 256;
const MOST_THREADS: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct Files {
    pub weights: PathBuf,
    pub tokenizer: PathBuf,
}

pub struct Network {
    model: Model,
    tokenizer: Tokenizer,
}

impl Network {
    pub fn load(files: &Files) -> Result<Arc<Self>> {
        let tokenizer = || {
            let mut tokenizer = Tokenizer::from_file(&files.tokenizer)?;
            let truncation = TruncationParams { max_length: LONGEST_TOKENS, ..TruncationParams::default() };
            tokenizer.with_padding(None).with_truncation(Some(truncation))?;
            tokenizers::Result::Ok(tokenizer)
        };
        let model = || Ok(ModelOptions::with_all_ops().prepack_weights(true).load_file(&files.weights)?);
        let (model, tokenizer) =
            side_by_side(|| contained(model), || contained(|| tokenizer().map_err(|error| anyhow!(error))));
        let unusable = |path: &PathBuf| format!("Cannot load {}. If it was downloaded, delete it", path.display());
        Ok(Arc::new(Self {
            model: model.with_context(|| unusable(&files.weights))?,
            tokenizer: tokenizer.with_context(|| unusable(&files.tokenizer))?,
        }))
    }

    /// What `read` makes of the model's output for each input. It is given the input's number of tokens too.
    ///
    /// Inputs of like length go together, so that little is padding, and each thread takes whole batches, which is
    /// quicker than sharing each matrix product.
    pub fn run<T: Send>(
        &self,
        inputs: Vec<EncodeInput>,
        pace: Pace,
        read: impl Fn(TensorView, usize) -> T + Sync,
    ) -> Result<Vec<T>> {
        let encode = |input| self.tokenizer.encode_fast(input, true).map_err(|error| anyhow!(error));
        let mut encoded: Vec<_> = (0..).zip(inputs.into_iter().map(encode).collect::<Result<Vec<_>>>()?).collect();
        encoded.sort_by_key(|(_, tokens): &(usize, Encoding)| std::cmp::Reverse(tokens.len()));
        let (waiting, results) = (Mutex::new(&encoded[..]), Mutex::new(Vec::new()));
        let next = || {
            let mut waiting = waiting.lock();
            let count = (BATCH_TOKENS / waiting.first()?.1.len().max(1)).clamp(1, waiting.len());
            waiting.split_off(..count)
        };
        let work = || {
            pace.adopt();
            let options = RunOptions::default().with_thread_pool(Some(Arc::new(ThreadPool::with_num_threads(1))));
            while let Some(batch) = next() {
                let output = self.forward(batch, options.clone())?;
                let rows = batch.iter().zip(output.axis_iter(0));
                results.lock().extend(rows.map(|((place, tokens), row)| (*place, read(row, tokens.len()))));
            }
            Ok(())
        };
        let cores = if pace == Pace::Now { std::thread::available_parallelism()?.get() } else { 1 };
        std::thread::scope(|scope| {
            let threads = 0..cores.min(MOST_THREADS).min(encoded.len());
            let threads: Vec<_> = threads.map(|_| scope.spawn(|| contained(work))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("its panics are contained"))
        })?;
        let mut results = results.into_inner();
        results.sort_by_key(|(place, _)| *place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    /// The longest of `batch` comes first.
    fn forward(&self, batch: &[(usize, Encoding)], options: RunOptions) -> Result<Tensor> {
        let width = batch[0].1.len();
        let mut inputs = Vec::new();
        for &input in self.model.input_ids() {
            let column = match self.model.node_info(input).and_then(|info| info.name()).unwrap_or_default() {
                "input_ids" => Encoding::get_ids,
                "attention_mask" => Encoding::get_attention_mask,
                "token_type_ids" => Encoding::get_type_ids,
                other => bail!("The model wants an input named {other}, so it is not a text encoder. Name another"),
            };
            let rows = batch.iter().map(|(_, tokens)| column(tokens).iter().chain(std::iter::repeat(&0)).take(width));
            let values: Vec<_> = rows.flatten().map(|value| value.cast_signed()).collect();
            inputs.push((input, Tensor::from_data(&[batch.len(), width], values).into()));
        }
        let output = *self.model.output_ids().first().context("The model has no output")?;
        let [output] = self.model.run_n(inputs, [output], Some(options))?;
        Ok(output.try_into()?)
    }
}
