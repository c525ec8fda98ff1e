//! Reads an import: JSON lines of past conversation, or what an export wrote.

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use jiff::tz::Offset;
use serde_json::{Map, Value};

use super::exchange::{hold, hold_if_order};
use super::{Audience, facts, secrets};
use crate::protocol::{MemoryItem, MemoryKind, MemoryStatus};
use crate::search::key_of;
use crate::secrets::Redactor;

const LONGEST_LINE_BYTES: usize = 1 << 20;
const MOST_FAULTS_NAMED: usize = 10;

/// Fails, naming the lines, if any is bad.
pub fn read(lines: &str, audience: &Audience, redactor: &Redactor) -> Result<Vec<MemoryItem>> {
    let (mut items, mut faults) = (Vec::new(), Vec::new());
    // Files that were joined keep their byte order marks.
    let lines = lines.lines().flat_map(|line| line.split('\r')).map(|line| line.trim_start_matches('\u{feff}').trim());
    for (number, line) in (1..).zip(lines).filter(|(_, line)| !line.is_empty()) {
        match item(line, audience, redactor) {
            Ok(item) => items.push(item),
            Err(error) => faults.push(format!("line {number}: {error:#}")),
        }
        if faults.len() == MOST_FAULTS_NAMED {
            break;
        }
    }
    ensure!(faults.is_empty(), "Nothing was imported. Mend these and try again:\n{}", faults.join("\n"));
    Ok(items)
}

fn item(line: &str, audience: &Audience, redactor: &Redactor) -> Result<MemoryItem> {
    ensure!(line.len() <= LONGEST_LINE_BYTES, "it is over 1 MiB");
    let fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
        anyhow!("it is not one JSON object, such as {{\"id\": …, \"text\": …}} (column {})", error.column())
    })?;
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    let mut fields: Map<_, _> = given.map(|(name, value)| (name.to_lowercase(), value)).collect();
    for name in ["id", "thread", "speaker", "text"] {
        match fields.get_mut(name) {
            Some(value @ Value::Number(_)) if name != "text" => *value = value.to_string().into(),
            Some(Value::String(text)) => ensure!(name == "text" || !text.contains('\0'), "`{name}` holds a NUL"),
            None if name == "text" => bail!("it has no `text`"),
            None => {}
            Some(_) => bail!("`{name}` is not a string"),
        }
    }
    let time = fields.remove("time").map_or_else(|| Ok(Timestamp::now()), |time| moment(&time))?;
    let is_exported = fields.contains_key("kind") && fields.contains_key("status");
    if !is_exported {
        fields.retain(|name, _| {
            ["id", "kind", "thread", "speaker", "text", "subject", "pinned"].contains(&name.as_str())
        });
    }
    let mut item = MemoryItem { time, score: None, ..serde_json::from_value(fields.into())? };
    if item.id.is_empty() {
        item.id = format!("{:016x}", key_of(line));
    }
    item.sources.iter_mut().for_each(|source| source.quote = secrets::mask(redactor, &source.quote));
    match item.kind {
        MemoryKind::Forgotten => {}
        MemoryKind::Fact => item.text = facts::checked_text(&item.text, redactor)?,
        _ => item.text = secrets::mask(redactor, &item.text),
    }
    if item.kind == MemoryKind::Fact && (!is_exported || item.subject.is_empty()) {
        let named = Some(&item.subject).filter(|name| !name.is_empty()).map(|name| audience.subjects.named(name));
        let subject =
            named.transpose()?.map_or_else(|| audience.subjects.choose(&item.text, None), |it| it.name.clone());
        facts::file_under(&mut item, subject, &audience.workspace);
    }
    Ok(match item.speaker.to_lowercase().as_str() {
        _ if is_exported || item.status != MemoryStatus::Active => item,
        "tool" | "function" | "system" => hold(item, "it comes from a tool"),
        _ => hold_if_order(item),
    })
}

/// A time without an offset is taken as UTC. A number counts seconds, or milliseconds if it is too large for that.
fn moment(time: &Value) -> Result<Timestamp> {
    let read = match time {
        Value::String(text) => {
            let text = text.trim();
            text.parse().ok().or_else(|| Offset::UTC.to_timestamp(text.parse().ok()?).ok())
        }
        _ => time.as_f64().and_then(|it| Timestamp::from_second(if it > 1e11 { it / 1e3 } else { it } as i64).ok()),
    };
    read.with_context(|| format!("{time} is not a time like \"2025-03-14T09:30:00Z\""))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn times_are_read_in_their_usual_forms() {
        for time in [
            json!("2024-05-01T02:00:00+02:00"),
            json!("2024-05-01 00:00"),
            json!("2024-05-01"),
            json!(1714521600),
            json!(1714521600000_u64),
        ] {
            assert_eq!(moment(&time).unwrap().as_second(), 1_714_521_600, "{time}");
        }
        assert!(moment(&json!("01/05/2024")).is_err());
    }
}
