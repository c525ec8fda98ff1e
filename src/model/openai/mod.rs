//! OpenAI's chat completions, which LM Studio, llama.cpp, vLLM and most hosted services also speak.

mod catalogue;

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use serde_json::{Value, json};

use super::api::{Api, Unwanted, count, items, string};
use super::exchange::{Finish, Sink, max_tokens, past_arguments, temperature};
use super::schema::{self, Form};
use super::{ChatRequest, Chunk, Failure, Message, Opened, Provider};
use crate::config::Effort;
use crate::protocol::{ToolCall, Usage};

const OPTIONAL: &[&str] = &[
    "max_tokens",
    "stream_options",
    "temperature",
    "top_p",
    "seed",
    "stop",
    "reasoning_effort",
    "reasoning_content",
    "response_format",
];

struct OpenAi {
    api: Arc<Api>,
    name: String,
    prefill: bool,
}

pub async fn list(api: &Api) -> Result<Vec<String>, Failure> {
    Ok(catalogue::chat_models(api).await?.iter().map(|model| string(&model["id"]).into()).collect())
}

pub async fn open(api: Arc<Api>, name: Option<&str>) -> Result<Opened, Failure> {
    let mut info = catalogue::describe(&api, name).await?;
    info.thinking = api.endpoint.config.thinking.is_some_and(|effort| effort != Effort::None);
    let provider = OpenAi { api, name: info.name.clone(), prefill: info.prefill };
    Ok((info, Arc::new(provider)))
}

#[async_trait]
impl Provider for OpenAi {
    async fn chat(&self, request: &ChatRequest, sink: &Sink) -> Result<Finish, Failure> {
        let mut events = self.api.stream("chat/completions", OPTIONAL, |unwanted| self.body(request, unwanted)).await?;
        let (mut calls, mut finish, mut finished) = (Vec::new(), Finish::default(), false);
        loop {
            let event = match events.try_next().await {
                Ok(Some(Value::Null)) => break,
                Ok(Some(event)) => event,
                // Only the usage can come after the reason for finishing.
                Ok(None) | Err(Failure::Cut) if finished => break,
                Ok(None) => return Err(Failure::Cut),
                Err(failure) => return Err(failure),
            };
            let choice = &event["choices"][0];
            let delta = choice.get("delta").unwrap_or(&choice["message"]);
            let thinking = delta.get("reasoning_content").filter(|text| text.is_string());
            sink.text(Chunk::Thinking, thinking.unwrap_or(&delta["reasoning"]));
            sink.text(Chunk::Text, &delta["content"]);
            sink.text(Chunk::Text, &delta["refusal"]);
            for piece in items(&delta["tool_calls"]) {
                sink.begun();
                gather(&mut calls, piece, sink);
            }
            if choice["finish_reason"] == "content_filter" {
                calls.clear();
                sink.declined();
            }
            finished |= !string(&choice["finish_reason"]).is_empty();
            finish.cut_off |= choice["finish_reason"] == "length";
            if event["usage"].is_object() {
                let tokens = |place: &str| event["usage"].pointer(place).and_then(count).unwrap_or_default();
                finish.usage = Usage {
                    input_tokens: tokens("/prompt_tokens"),
                    cached_tokens: tokens("/prompt_tokens_details/cached_tokens"),
                    output_tokens: tokens("/completion_tokens"),
                    ..Usage::default()
                };
            }
        }
        calls.into_iter().for_each(|call| sink.call(&call.id, &call.name, call.arguments.into()));
        Ok(finish)
    }
}

#[derive(Default)]
struct PartialCall {
    index: Option<u32>,
    id: String,
    name: String,
    arguments: String,
}

/// Some servers give no index, and some give every call the same one, so a new id also starts a new call.
fn gather(calls: &mut Vec<PartialCall>, piece: &Value, sink: &Sink) {
    let (index, id, function) = (count(&piece["index"]), string(&piece["id"]), &piece["function"]);
    let name = string(&function["name"]);
    let is_same = |call: &PartialCall| match (index, id) {
        (None, "") => name.is_empty(),
        _ => call.index == index && (id.is_empty() || name.is_empty() || call.id == id),
    };
    let position = calls.iter().rposition(is_same).unwrap_or_else(|| {
        calls.push(PartialCall { index, id: id.into(), ..PartialCall::default() });
        calls.len() - 1
    });
    let call = &mut calls[position];
    if call.name.is_empty() && !name.is_empty() {
        call.name = name.into();
        sink.send(Chunk::Waiting(format!("writing a call to {name}")));
    }
    match &function["arguments"] {
        Value::Null => {}
        Value::String(more) => call.arguments.push_str(more),
        whole => call.arguments = whole.to_string(),
    }
}

impl OpenAi {
    fn body(&self, request: &ChatRequest, unwanted: &Unwanted) -> Value {
        let (config, is_openai) = (&self.api.endpoint.config, catalogue::is_openai(&self.api));
        let with_thinking = !is_openai && !unwanted.contains("reasoning_content");
        let system = (!request.system.is_empty()).then(|| json!({"role": "system", "content": request.system}));
        let history = request.messages.iter().map(|past| message(past, with_thinking));
        let prefill = request.prefill.as_ref().filter(|_| self.prefill);
        let prefill = prefill.map(|start| json!({"role": "assistant", "content": start}));
        let format = request.schema.as_ref().map(|schema| {
            json!({"type": "json_schema", "json_schema": {"name": "reply", "schema": schema::simplify(schema, Form::Reply)}})
        });
        let limit = if is_openai || unwanted.contains("max_tokens") { "max_completion_tokens" } else { "max_tokens" };
        json!({
            "model": self.name,
            "messages": system.into_iter().chain(history).chain(prefill).collect::<Value>(),
            "tools": schema::functions(&request.tools),
            "stream": true,
            "stream_options": {"include_usage": true},
            limit: max_tokens(config, request),
            "temperature": temperature(config, request),
            "top_p": config.top_p,
            "seed": config.seed,
            "stop": (!request.stop.is_empty()).then_some(&request.stop),
            "reasoning_effort": config.thinking,
            "response_format": format,
        })
    }
}

fn message(message: &Message, with_thinking: bool) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Assistant { text, calls, .. } if calls.is_empty() => json!({"role": "assistant", "content": text}),
        Message::Assistant { text, thinking, calls, .. } => {
            let call = |call: &ToolCall| {
                let function = json!({"name": call.name, "arguments": past_arguments(call).to_string()});
                json!({"id": call.id, "type": "function", "function": function})
            };
            let calls: Value = calls.iter().map(call).collect();
            let mut message = json!({"role": "assistant", "content": text, "tool_calls": calls});
            // A model that thinks between calls needs that thinking to go on.
            if with_thinking && !thinking.is_empty() {
                message["reasoning_content"] = thinking.as_str().into();
            }
            message
        }
        Message::ToolResult { call, text, .. } => json!({"role": "tool", "tool_call_id": call, "content": text}),
    }
}
