//! Reads YAML, with errors that name the line and the nearest real key.

use crate::text::read_or_empty;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;

/// Below this Jaro-Winkler similarity a name is no slip of the finger for another.
const LEAST_LIKENESS: f64 = 0.7;

/// A missing or empty file is the default.
pub fn read_yaml<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    parse_yaml(&read_or_empty(path)?).with_context(|| format!("Cannot use {}", path.display()))
}

pub fn parse_yaml<T: DeserializeOwned + Default>(text: &str) -> Result<T> {
    serde_saphyr::from_str::<Option<T>>(text).map(Option::unwrap_or_default).map_err(|error| {
        // The library would quote the lines around the fault, and they may hold a key.
        let error = error.without_snippet();
        let message = error.to_string();
        match (with_nearest_name(&message), error.location()) {
            (Some(hint), Some(place)) => anyhow!("line {}: {hint}", place.line()),
            _ => anyhow!("{message}"),
        }
    })
}

/// Rewrites serde's "unknown field `a`, expected one of b, c".
fn with_nearest_name(message: &str) -> Option<String> {
    let (kind, rest) = message.split_once("unknown ")?.1.split_once(" `")?;
    let (unknown, expected) = rest.split_once("`, expected ")?;
    let expected = expected.trim_start_matches("one of ").split(" at line ").next()?;
    let names = expected.split([',', ' ', '`']).filter(|name| !name.is_empty() && *name != "or");
    let likeness = |name: &&str| strsim::jaro_winkler(&unknown.to_lowercase(), &name.to_lowercase());
    let hint = match names.clone().max_by(|one, other| likeness(one).total_cmp(&likeness(other)))? {
        nearest if likeness(&nearest) >= LEAST_LIKENESS => format!("Did you mean `{nearest}`?"),
        _ => format!("It can be: {}", Vec::from_iter(names).join(", ")),
    };
    Some(format!("unknown {} `{unknown}`. {hint}", if kind == "field" { "key" } else { "value" }))
}
