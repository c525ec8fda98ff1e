//! `/knowledge` and `/scan`: the index of code and documents.

use anyhow::Result;

use crate::protocol::{Found, Hit, Ingest, Ingested, KnowledgeRequest, Progress, Request};
use crate::tui::Ui;
use crate::tui::look::Role;
use crate::tui::widgets::{Document, Item, Picked, Picker};

const HITS: usize = 30;
const SKIPPED_FOR_ONE_REASON: usize = 3;

pub async fn search(ui: Ui, mut text: String) -> Result<()> {
    let picker = Picker::new("Search", []).searching().query(&text).enter("open");
    let picker = picker.key("ctrl+d", "deep").key("ctrl+t", "mention").empty("Type words or a question");
    let (popup, mut deep, mut is_due) = (ui.open(picker), false, true);
    loop {
        if std::mem::take(&mut is_due) {
            let request = KnowledgeRequest::Query { text: text.clone(), limit: Some(HITS), deep };
            let status = |progress: Progress| popup.with(|picker| picker.set_status(progress.to_string()));
            let found = async {
                if text.trim().is_empty() {
                    Ok(Found::default())
                } else {
                    ui.follow(Request::Knowledge(request), status).await
                }
            };
            let Some(found) = popup.during(found).await else { return Ok(()) };
            let Found { hits, notes } = found?;
            popup.with(|picker| {
                picker.set_items(hits.into_iter().map(item));
                picker.set_status(notes.join(" "));
            });
        }
        match popup.next().await {
            // What was typed during a search is searched for once, not key by key.
            Some(Picked::Query(_)) => {
                let typed = popup.with(|picker| picker.typed());
                (is_due, deep) = (typed != text, false);
                text = typed;
            }
            Some(Picked::Key("ctrl+d", _)) => (is_due, deep) = (true, true),
            Some(Picked::Key(_, Some(hit))) => break ui.insert(hit.citation()),
            Some(Picked::Enter(hit)) => {
                drop(popup);
                return open(&ui, hit).await;
            }
            Some(_) => {}
            None => break,
        }
    }
    Ok(())
}

fn item(hit: Hit) -> Item<Hit> {
    let (citation, title, preview) = (hit.citation(), hit.title.clone(), excerpt(&hit));
    Item::new(citation, hit).detail(title).preview(preview)
}

fn excerpt(hit: &Hit) -> Document {
    Document::default().numbered(&hit.text, &hit.path, hit.start_line, None)
}

/// The whole file or page, or only the passage if this machine does not have it.
async fn open(ui: &Ui, hit: Hit) -> Result<()> {
    let path = ui.facts().workspace().join(&hit.path);
    let text = match hit.page {
        Some(page) => ui.ask(Request::Knowledge(KnowledgeRequest::Page { path, page })).await,
        None => ui.work(move || Ok(crate::text::read(&path)?)).await,
    };
    let whole = |text: String| Document::default().numbered(&text, &hit.path, 1, Some(hit.start_line));
    ui.display(hit.citation(), text.map_or_else(|_| excerpt(&hit), whole));
    Ok(())
}

pub async fn scan(ui: Ui, path: String) -> Result<()> {
    let path = Some(path.trim()).filter(|path| !path.is_empty());
    let request = Ingest { paths: path.into_iter().map(Into::into).collect(), no_wait: true, ..Ingest::default() };
    let show = |progress: Progress| match progress.total {
        Some(_) => ui.say(progress.to_string()),
        None => ui.note(Role::Muted, progress.what),
    };
    let done: Ingested = ui.follow(Request::Knowledge(KnowledgeRequest::Ingest(request)), show).await?;
    let last =
        done.warning.clone().unwrap_or("/knowledge finds words now; any vectors follow in the background.".into());
    ui.note(Role::Muted, [done.skipped_lines(SKIPPED_FOR_ONE_REASON), vec![done.summary(), last]].concat().join("\n"));
    Ok(())
}
