//! Signs that a change which parses is still not the one that was asked for. They earn it another sample, no more.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::{ChangeTag, TextDiff};

use super::splice::Change;
use super::values::{holds, literals};
use crate::agent::code::{Source, Survey, lexer, words};
use crate::outline::{Kind, Language};

/// A change that shortens the code by more lines than this has probably forgotten some.
const MOST_LOST_LINES: usize = 2;

pub fn doubts(survey: &Survey, request: &str, change: &Change) -> Vec<String> {
    let (mut removed, mut added) = (String::new(), String::new());
    for (path, new) in &change.files {
        let Some(language) = Language::of(path) else { return Vec::new() };
        let old = survey.find(path).map_or("", |source| &survey.sources[source].text);
        let [old, new] = [old, new].map(|text| lexer::masked(language, text));
        for line in TextDiff::from_lines(&old, &new).iter_all_changes().filter(|line| !line.value().trim().is_empty()) {
            match line.tag() {
                ChangeTag::Delete => removed += line.value(),
                ChangeTag::Insert => added += line.value(),
                ChangeTag::Equal => {}
            }
        }
    }
    let (wanted, used) = (words::terms(request), words::identifiers(&added).collect::<HashSet<_>>());
    let is_defined = |name: &str| {
        survey
            .places()
            .any(|it| matches!(survey.item(it).kind, Kind::Value | Kind::Function) && survey.item(it).name == name)
    };
    let lost = words::identifiers(&removed)
        .find(|name| !used.contains(name) && words::terms(name).is_disjoint(&wanted) && is_defined(name));
    let is_known = |name: &str| {
        request.contains(name)
            || change.added.iter().any(|it| it == name)
            || survey.sources.iter().any(|it| it.text.contains(name))
    };
    let invented = constants(&added).find(|name| !is_known(name) && !removed.is_empty());
    let prose = words::without_paths(request);
    let is_to_be_written = |name: &&str| {
        (name.contains('_') || prose.contains(&format!("{name}(")))
            && !survey.sources.iter().any(|it| it.text.contains(name))
    };
    let is_only_a_type = |name: &str| {
        let items = change.files.iter().flat_map(|(path, text)| Source::new(path, text).items);
        let kinds: Vec<_> = items.filter(|item| item.name == name).map(|item| item.kind).collect();
        prose.contains(&format!("{name}(")) && kinds == [Kind::Type]
    };
    let missing = words::code_names(&prose)
        .into_iter()
        .filter(is_to_be_written)
        .take(1)
        .find(|name| (!added.contains(name) || is_only_a_type(name)) && change.replaced.is_empty());
    let given = literals(&prose);
    let constants_used = survey
        .places()
        .filter(|it| survey.item(*it).kind == Kind::Value && used.contains(survey.item(*it).name.as_str()));
    let values = constants_used.fold(added.clone(), |all, place| all + "\n" + survey.text(place));
    let ignores_values = !change.replaced.is_empty()
        && !added.is_empty()
        && !given.is_empty()
        && !given
            .iter()
            .any(|it| holds(&values, it) || it.parse::<f64>().is_err() && given.len() == 1 && holds(&removed, it));
    let doubts = [
        idle_program(survey, request, change).map(|_| "Nothing in it runs.".to_owned()),
        missing.map(|name| format!("It has no {name}.")),
        invented.map(|name| format!("It uses {name}, which is not defined.")),
        lost.map(|name| format!("It no longer uses {name}.")),
        ignores_values.then(|| "It has none of the values in the request.".to_owned()),
        (removed.lines().count() > added.lines().count() + MOST_LOST_LINES)
            .then(|| "It drops several lines.".to_owned()),
    ];
    doubts.into_iter().flatten().collect()
}

/// A new file that is there to print something, but only defines functions that the request did not ask for.
pub fn idle_program(survey: &Survey, request: &str, change: &Change) -> Option<Source> {
    let (path, text) = change.files.iter().find(|(path, _)| survey.find(path).is_none())?;
    let (source, prose) = (Source::new(path, text), words::without_paths(request));
    let (asked, names) = (words::terms(&prose), words::code_names(&prose));
    let asks_for_definition = ["function", "class", "method"].iter().any(|kind| asked.contains(*kind));
    let is_wanted = |name: &str| names.contains(name) || asks_for_definition && prose.contains(name);
    let prints = asked.contains("print") || words::parts(text).any(|it| it.starts_with("print") || it == "console");
    let is_idle = source.items.iter().any(|item| item.kind == Kind::Function)
        && !source.items.iter().any(|it| it.kind == Kind::Statement && !text[it.head..].starts_with(['"', '\'']))
        && !source.items.iter().any(|it| it.kind.defines() && is_wanted(&it.name))
        && words::identifiers(text).all(|word| word != "main" || source.language.is_some_and(|it| it.indented));
    (prints && is_idle && source.language?.entry.is_some()).then_some(source)
}

/// Names such as `MAX_AGE` that stand on their own.
fn constants(code: &str) -> impl Iterator<Item = &str> {
    static CONSTANT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[^.:"'[:word:]]([A-Z]+(?:_[A-Z]+)+)(?-u:\b)"#).expect("a valid pattern"));
    CONSTANT.captures_iter(code).map(|found| found.extract::<1>().1[0])
}
