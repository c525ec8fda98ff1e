//! `--deep`: has the chat model reword the question, and a cross-encoder reread the best passages.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use super::query::{Match, Search};
use crate::config::Settings;
use crate::model::{ChatRequest, Message};
use crate::protocol::{Found, Progress};
use crate::sandbox::Jail;
use crate::search::cut::Kind;
use crate::server::Asked;

const REWORDINGS: usize = 4;
const REWORDING_PATIENCE: Duration = Duration::from_secs(90);
const REREAD: usize = 20;
/// What the cross-encoder's log-odds are worth beside the first ranking.
const WEIGHT: f32 = 1.0;

pub async fn find(asked: &Asked, text: &str, limit: Option<usize>) -> Result<Found> {
    let settings = asked.settings()?;
    let jail = Jail::new(&settings);
    let search = Search::new(&asked.server, &settings, &jail, limit);
    let mut found = search.run(&[text.into()]).await?;
    if found.matches.is_empty() && !found.notes.is_empty() {
        return Ok(search.found(found));
    }
    match tokio::time::timeout(REWORDING_PATIENCE, reword(asked, &settings, text))
        .await
        .context("It took too long")
        .flatten()
    {
        Ok(others) => found = search.run(&[vec![text.into()], others].concat()).await?,
        Err(error) => found.notes.push(format!("The question was not expanded. {error:#}.")),
    }
    let most = found.matches.len().min(REREAD);
    if let Err(error) = reread(asked, &settings, text, &mut found.matches[..most]).await {
        found.notes.push(format!("The results were not reranked. {error:#}."));
    }
    Ok(search.found(found))
}

async fn reword(asked: &Asked, settings: &Settings, text: &str) -> Result<Vec<String>> {
    let model = asked.server.models.resolve(settings).await?;
    asked.progress(Progress {
        what: format!("Expanding the question with {}", model.info().name),
        done: 0,
        total: Some(1),
    });
    let queries = json!({"type": "array", "items": {"type": "string"}, "minItems": REWORDINGS, "maxItems": REWORDINGS});
    let request = ChatRequest {
        system: "Write four short, different search queries that would find the code or documents that answer the \
                 user's question. Use synonyms and likely function names. Reply as JSON: {\"queries\": [...]}"
            .into(),
        messages: vec![Message::User(text.into())],
        schema: Some(json!({"type": "object", "properties": {"queries": queries}, "required": ["queries"]})),
        max_tokens: Some(400),
        temperature: Some(0.0),
        ..ChatRequest::default()
    };
    let reply = model.text(request).await?;
    let queries = serde_json::from_str::<serde_json::Value>(&reply).unwrap_or_default();
    let queries = queries["queries"].as_array().context("The model did not answer with queries")?.iter();
    Ok(queries.filter_map(|query| query.as_str().map(String::from)).take(REWORDINGS).collect())
}

/// Prose only: the cross-encoder was trained on it, and makes the order of code no better.
///
/// The passages trade merits among themselves, so scores mean what they do without `--deep`.
async fn reread(asked: &Asked, settings: &Settings, text: &str, best: &mut [Match]) -> Result<()> {
    let prose = best.iter_mut().map(|found| &mut found.ranked).filter(|it| it.passage.kind == Kind::Prose);
    let prose: Vec<_> = prose.collect();
    if prose.len() < 2 {
        return Ok(());
    }
    let (gists, merits): (Vec<_>, Vec<_>) = prose.iter().map(|it| (it.passage.gist(), it.merit)).unzip();
    let reranker = asked.server.knowledge.embedders.reranker(settings, |progress| asked.progress(progress)).await?;
    let odds = reranker.scores(text, &gists).await?;
    let mut judged: Vec<_> = prose.into_iter().zip(odds).map(|(it, odds)| (it.merit + WEIGHT * odds, it)).collect();
    judged.sort_by(|a, b| b.0.total_cmp(&a.0));
    judged.into_iter().zip(merits).for_each(|((_, it), merit)| it.merit = merit);
    best.sort_by(Match::order);
    Ok(())
}
