//! The thread picker.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use crate::protocol::{Request, ThreadInfo, ThreadRequest, ThreadState};
use crate::text::counted;
use crate::tui::look::Role;
use crate::tui::widgets::{Document, Item, Picked, Picker};
use crate::tui::{App, Ui};

pub async fn threads(ui: Ui, query: String) -> Result<()> {
    let picker = Picker::new("Threads", items(&ui).await?).enter("open").key("ctrl+x", "delete").query(&query);
    let popup = ui.open(picker.empty("Each conversation will be listed here."));
    while let Some(picked) = popup.next().await {
        match picked {
            Picked::Enter(thread) => {
                ui.change(|app| app.open_thread(thread.id, None));
                break;
            }
            Picked::Key(_, Some(thread)) => {
                delete(&ui, thread).await?;
                let items = items(&ui).await?;
                popup.with(|picker| picker.set_items(items));
            }
            _ => {}
        }
    }
    Ok(())
}

async fn delete(ui: &Ui, thread: ThreadInfo) -> Result<()> {
    if ui.confirm("Delete this thread?", Document::default().text(&thread.title)).await {
        ui.ask::<()>(Request::Thread(ThreadRequest::Delete { thread: thread.id.clone() })).await?;
        if ui.facts().thread == Some(thread.id) {
            ui.change(App::leave_thread);
        }
    }
    Ok(())
}

/// This workspace's come first.
async fn items(ui: &Ui) -> Result<Vec<Item<ThreadInfo>>> {
    let mut threads: Vec<ThreadInfo> = ui.ask(Request::Thread(ThreadRequest::List { limit: usize::MAX })).await?;
    let (here, current) = (ui.facts().workspace(), ui.facts().thread.clone());
    threads.sort_by_key(|thread| thread.workspace != here);
    Ok(threads.into_iter().map(|thread| item(thread, &here, current.as_deref())).collect())
}

fn item(thread: ThreadInfo, here: &Path, current: Option<&str>) -> Item<ThreadInfo> {
    let (role, mark, state) = match thread.state {
        ThreadState::Waiting => (Role::Warning, "●", Some("waiting")),
        ThreadState::Running => (Role::Accent, "▸", Some("running")),
        ThreadState::Idle if current == Some(&thread.id) => (Role::Muted, "·", Some("open")),
        ThreadState::Idle => (Role::Plain, " ", None),
    };
    let folder = thread
        .workspace
        .file_name()
        .filter(|_| thread.workspace != here)
        .map(|name| name.to_string_lossy().into_owned());
    let details = state
        .map(String::from)
        .into_iter()
        .chain(folder)
        .chain([counted(thread.turns as usize, "turn"), day(thread.updated)]);
    Item::new(thread.title.clone(), thread).mark(role, mark).detail(details.collect::<Vec<_>>().join(" · "))
}

fn day(time: Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%d %b %H:%M").to_string()
}
