//! The values that a request spells out, which a right change is bound to hold.

use std::sync::LazyLock;

use regex::Regex;

use crate::agent::code::words;

const CONSTANTS: [&str; 9] = ["True", "False", "None", "true", "false", "null", "nil", "NULL", "undefined"];

static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""([^"\n]*)"|(?-u:\B)'([^'\n]*)'(?-u:\B)|(?-u:\b)([0-9]+(?:\.[0-9]+)?)(?-u:\b)"#)
        .expect("a valid pattern")
});

/// The numbers and quoted strings in a text.
pub fn literals(text: &str) -> Vec<&str> {
    LITERAL.captures_iter(text).map(|found| found.extract::<1>().1[0]).filter(|it| !it.is_empty()).collect()
}

pub fn strings(text: &str) -> Vec<&str> {
    LITERAL.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str())).collect()
}

pub fn without_strings(text: &str) -> String {
    LITERAL.replace_all(text, " $3 ").into_owned()
}

pub fn is_constant(word: &str) -> bool {
    CONSTANTS.contains(&word)
}

/// The literals, and words such as `None`.
pub fn all(text: &str) -> Vec<&str> {
    literals(text).into_iter().chain(words::identifiers(text).filter(|word| is_constant(word))).collect()
}

/// Whether there is any, even an empty string.
pub fn any_in(code: &str) -> bool {
    LITERAL.is_match(code) || words::identifiers(code).any(is_constant)
}

/// How often `code` has the value.
pub fn count(code: &str, value: &str) -> usize {
    match value.parse::<f64>() {
        Ok(number) => literals(&code.replace(['"', '\''], " ")).iter().filter(|it| it.parse() == Ok(number)).count(),
        Err(_) if is_constant(value) => {
            words::identifiers(code).filter(|word| word.eq_ignore_ascii_case(value)).count()
        }
        Err(_) => code.matches(value).count(),
    }
}

pub fn holds(code: &str, value: &str) -> bool {
    count(code, value) > 0
}
