//! Anthropic's Messages API.

mod request;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use serde_json::Value;

use super::api::{Api, count, items, string};
use super::exchange::{Finish, Sink};
use super::{ChatRequest, Chunk, Failure, Opened, Provider};
use crate::config::Effort;
use crate::protocol::{ModelInfo, Usage};

/// Every Claude model has at least this.
const WINDOW: u32 = 200_000;

struct Anthropic {
    api: Arc<Api>,
    name: String,
}

/// The API lists the newest first. Sonnet, its middle size, goes before the others.
pub async fn list(api: &Api) -> Result<Vec<String>, Failure> {
    let listed = api.look_up("models?limit=100", None).await?;
    let mut names: Vec<String> = items(&listed["data"]).iter().map(|model| string(&model["id"]).into()).collect();
    names.sort_by_key(|name| !name.contains("sonnet"));
    Ok(names)
}

pub async fn open(api: Arc<Api>, name: Option<&str>) -> Result<Opened, Failure> {
    let name = match name {
        Some(name) => name.to_owned(),
        None => {
            list(&api).await?.into_iter().find(|name| !super::ollama::is_cloud_name(name)).ok_or(Failure::NoModels)?
        }
    };
    let thinking = api.endpoint.config.thinking.is_some_and(|effort| effort != Effort::None);
    let remote = super::ollama::is_cloud_name(&name);
    let info = ModelInfo { name: name.clone(), remote, window: WINDOW, tools: true, thinking, ..ModelInfo::default() };
    Ok((info, Arc::new(Anthropic { api, name })))
}

#[async_trait]
impl Provider for Anthropic {
    async fn chat(&self, request: &ChatRequest, sink: &Sink) -> Result<Finish, Failure> {
        let body = |unwanted: &_| request::body(&self.name, &self.api.endpoint.config, request, unwanted);
        let mut events = self.api.stream("messages", request::OPTIONAL, body).await?;
        let mut reply = Reply::default();
        while let Some(event) = events.try_next().await? {
            if event["type"] == "message_stop" {
                return Ok(reply.finish(sink));
            }
            reply.take(&event, sink);
        }
        Err(Failure::Cut)
    }
}

#[derive(Default)]
struct Reply {
    /// Content blocks by index, each with its deltas so far.
    blocks: BTreeMap<Option<u32>, Value>,
    /// Later counts replace earlier ones.
    usage: BTreeMap<String, u32>,
    cut_off: bool,
}

impl Reply {
    fn take(&mut self, event: &Value, sink: &Sink) {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        if let Some(block) = event.get("content_block").filter(|block| block.is_object()) {
            sink.begun();
            if block["type"] == "tool_use" {
                sink.send(Chunk::Waiting(format!("writing a call to {}", string(&block["name"]))));
            }
            sink.text(Chunk::Text, &block["text"]);
            self.blocks.insert(index, block.clone());
        }
        sink.text(Chunk::Text, &delta["text"]);
        sink.text(Chunk::Thinking, &delta["thinking"]);
        for field in ["thinking", "signature", "partial_json"] {
            if let (Some(more), Some(block)) = (delta[field].as_str(), self.blocks.get_mut(&index)) {
                match &mut block[field] {
                    Value::String(so_far) => so_far.push_str(more),
                    missing => *missing = more.into(),
                }
            }
        }
        if delta["stop_reason"] == "refusal" {
            self.blocks.clear();
            sink.declined();
        }
        self.cut_off |= matches!(string(&delta["stop_reason"]), "max_tokens" | "model_context_window_exceeded");
        let counts = [&event["message"]["usage"], &event["usage"]].into_iter().filter_map(Value::as_object).flatten();
        self.usage.extend(counts.filter_map(|(name, tokens)| Some((name.clone(), count(tokens)?))));
    }

    fn finish(self, sink: &Sink) -> Finish {
        let is_signed =
            |block: &&Value| block["type"] == "redacted_thinking" || !string(&block["signature"]).is_empty();
        let thoughts: Vec<_> = self.blocks.values().filter(is_signed).cloned().collect();
        sink.text(Chunk::Signature, &request::signature(&thoughts));
        for call in self.blocks.values().filter(|block| block["type"] == "tool_use") {
            let arguments = call.get("partial_json").unwrap_or(&call["input"]);
            sink.call(string(&call["id"]), string(&call["name"]), arguments.clone());
        }
        let tokens = |name: &str| self.usage.get(name).copied().unwrap_or_default();
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"].map(tokens);
        let usage = Usage {
            input_tokens: input.into_iter().fold(0, u32::saturating_add),
            cached_tokens: tokens("cache_read_input_tokens"),
            output_tokens: tokens("output_tokens"),
            ..Usage::default()
        };
        Finish { cut_off: self.cut_off, usage }
    }
}
