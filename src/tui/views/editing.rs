//! Edits a file that must be valid to be saved.

use anyhow::Result;

use crate::tui::Ui;
use crate::tui::widgets::Document;

/// What `save` refuses goes back to `$EDITOR` for as long as the user wants.
pub async fn until_saved(
    ui: &Ui,
    name: &str,
    before: String,
    save: impl FnOnce(&str) -> Result<()> + Clone + Send + 'static,
) -> Result<()> {
    let mut text = before.clone();
    loop {
        text = ui.edit(name, text).await?;
        if text == before {
            return Ok(());
        }
        let (save, edited) = (save.clone(), text.clone());
        let Err(error) = ui.work(move || save(&edited)).await else { return Ok(()) };
        if !ui.confirm("Not saved. Edit it again?", Document::default().text(format!("{error:#}"))).await {
            return Ok(());
        }
    }
}
