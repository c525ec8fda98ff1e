//! Makes an Ollama model from weights on Hugging Face.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ollama_rs::Ollama;
use ollama_rs::models::create::{CreateModelRequest, QuantizationType};
use serde_json::{Value, json};

use super::catalogue::{Entry, Weights};
use super::fetch::in_its_words;
use super::{Report, announce, gguf};
use crate::config::{Settings, create_private_dir};
use crate::model::download::{hub_file, hub_folder};
use crate::text::one_line;

const SAFETENSORS_FILES: &[&str] = &[
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "model.safetensors",
];

/// ChatML, with a last assistant message left open so that the model can continue it.
const CHATML: &str = concat!(
    "{{ range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}",
    "<|im_start|>{{ .Role }}\n{{ .Content }}",
    "{{ if not $last }}<|im_end|>\n{{ else if ne .Role \"assistant\" }}<|im_end|>\n<|im_start|>assistant\n{{ end }}",
    "{{ end }}",
);

pub struct Import<'a> {
    pub entry: &'static Entry,
    pub ollama: Ollama,
    pub client: reqwest::Client,
    pub settings: &'a Settings,
    pub report: &'a Report,
}

impl Import<'_> {
    pub async fn run(&self) -> Result<()> {
        let digest = match self.entry.weights {
            Weights::Gguf(file) => self.upload(&self.download(file).await?).await?,
            Weights::Safetensors { pre_tokenizer } => self.convert(pre_tokenizer).await?,
        };
        self.create(json!({
            "model": self.entry.name,
            "files": {"model.gguf": digest},
            "template": if self.entry.renderer.is_some() { "{{ .Prompt }}" } else { CHATML },
            "renderer": self.entry.renderer,
            "parser": self.entry.renderer,
            "parameters": {"stop": ["<|im_end|>"]},
        }))
        .await?;
        // Ollama has its own copy now.
        std::fs::remove_dir_all(hub_folder(self.entry.repository, self.settings)).ok();
        Ok(())
    }

    /// Has Ollama convert and quantize the weights, then corrects their pre-tokenizer, which would garble indentation.
    async fn convert(&self, pre_tokenizer: &str) -> Result<String> {
        let mut files = HashMap::new();
        for file in SAFETENSORS_FILES {
            files.insert((*file).to_owned(), self.upload(&self.download(file).await?).await?);
        }
        announce(self.report, format!("Converting {}", self.entry.name));
        let draft = format!("assent-import-{}", std::process::id());
        let request = CreateModelRequest::new(draft.clone()).files(files).quantize(QuantizationType::Q80);
        self.ollama.create_model(request).await.map_err(in_its_words)?;
        let corrected = self.corrected(&draft, pre_tokenizer).await;
        self.ollama.delete_model(draft).await.map_err(in_its_words)?;
        self.upload(corrected?.path()).await
    }

    async fn corrected(&self, draft: &str, pre_tokenizer: &str) -> Result<tempfile::NamedTempFile> {
        let shown = self.ollama.show_model_info(draft.into()).await.map_err(in_its_words)?;
        let blob = shown.modelfile.lines().find_map(|line| line.strip_prefix("FROM ")).unwrap_or_default();
        let weights = File::open(blob)
            .with_context(|| format!("Cannot read {blob}. Run setup on Ollama's own machine, as its user"))?;
        create_private_dir(&self.settings.paths.cache)?;
        let corrected = tempfile::NamedTempFile::new_in(&self.settings.paths.cache)?;
        let mut writer = BufWriter::new(corrected.as_file());
        gguf::copy_with(BufReader::new(weights), &mut writer, "tokenizer.ggml.pre", pre_tokenizer)?;
        writer.flush()?;
        drop(writer);
        Ok(corrected)
    }

    async fn download(&self, file: &str) -> Result<PathBuf> {
        hub_file(self.entry.repository, file, self.settings, self.report.as_ref()).await
    }

    /// Returns the digest by which Ollama now knows the file.
    async fn upload(&self, path: &Path) -> Result<String> {
        let digest = format!("sha256:{}", crate::files::sha256(path)?);
        let url = self.ollama.url().join(&format!("api/blobs/{digest}"))?;
        if !self.client.head(url.clone()).send().await?.status().is_success() {
            let bytes = tokio_util::io::ReaderStream::with_capacity(tokio::fs::File::open(path).await?, 1 << 20);
            accepted(self.client.post(url).body(reqwest::Body::wrap_stream(bytes))).await?;
        }
        Ok(digest)
    }

    /// `ollama-rs` cannot name a renderer or a parser.
    async fn create(&self, mut request: Value) -> Result<()> {
        request["stream"] = false.into();
        accepted(self.client.post(self.ollama.url().join("api/create")?).json(&request)).await
    }
}

async fn accepted(request: reqwest::RequestBuilder) -> Result<()> {
    let response = request.send().await?;
    let status = response.status();
    ensure!(status.is_success(), "Ollama answered {status}: {}", one_line(&response.text().await?, 300));
    Ok(())
}
