//! Reads a failed check's output: the lines that it points to, and the definitions that may be at fault.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::splice::Change;
use crate::agent::code::{Place, Source, Survey, words};
use crate::agent::history::clip;
use crate::outline::Kind;
use crate::protocol::Outcome;

const GIST_BYTES: usize = 600;

/// Each file and line that `output` blames, in its order.
pub fn locations(output: &str) -> impl Iterator<Item = (&str, u32)> {
    static LOCATION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"([\w./-]+\.[a-z]+)(?:", line |:|\()([0-9]+)"#).expect("a valid pattern"));
    let blaming = output.lines().filter(|line| !line.contains("warning") && !line.contains("note:"));
    blaming.flat_map(|line| LOCATION.captures_iter(line)).filter_map(|found| {
        let (_, [path, line]) = found.extract();
        let path = path.trim_start_matches("./");
        Some((path.strip_prefix("//").unwrap_or(path), line.parse().ok()?))
    })
}

/// The locations in the project, the innermost call first.
fn pointed(survey: &Survey, output: &str) -> Vec<(usize, u32)> {
    let mut pointed: Vec<_> = locations(output).filter_map(|(path, line)| Some((survey.find(path)?, line))).collect();
    if output.contains("most recent call last") {
        pointed.reverse();
    }
    pointed
}

fn line_of(survey: &Survey, (source, line): (usize, u32)) -> &str {
    survey.sources[source].text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default()
}

/// The likeliest first. Tests are never among them.
pub fn suspects(survey: &Survey, output: &str, command: &str) -> Vec<Place> {
    let can_be_wrong =
        |place: &Place| matches!(survey.item(*place).kind, Kind::Function | Kind::Value) && !survey.is_test(*place);
    let defined: Vec<Place> =
        survey.places().filter(can_be_wrong).filter(|it| survey.item(*it).name != "main").collect();
    let used_in = |text: &str| {
        let names: IndexSet<&str> = words::identifiers(text).collect();
        let called = names
            .into_iter()
            .flat_map(|name| defined.iter().filter(move |it| survey.item(**it).name.rsplit('.').next() == Some(name)));
        called.copied().filter(|it| survey.item(*it).kind == Kind::Function).collect::<Vec<_>>()
    };
    let pointed = pointed(survey, output);
    let place_of = |&(source, line): &(usize, u32)| Some(Place { source, item: survey.sources[source].item_on(line)? });
    let mut suspects: IndexSet<Place> = pointed.iter().filter_map(place_of).filter(|it| defined.contains(it)).collect();
    suspects.extend(pointed.iter().flat_map(|at| used_in(line_of(survey, *at))));
    let words_of_output: String = output
        .lines()
        .filter(|line| locations(line).next().is_none() || !line.trim_start().starts_with("at "))
        .collect::<Vec<_>>()
        .join("\n");
    if suspects.is_empty() {
        suspects.extend(used_in(&words::without_paths(&words_of_output)));
    }
    // A test often calls a function some lines before it judges the result.
    let before =
        |&(source, line): &(usize, u32)| (line.saturating_sub(6).max(1)..line).rev().map(move |line| (source, line));
    let nearby = pointed.iter().flat_map(before).flat_map(|at| used_in(line_of(survey, at)));
    let is_method = |place: &Place| survey.item(*place).parent.is_some();
    let is_stateless = !suspects.is_empty() && !suspects.iter().any(is_method);
    suspects.extend(nearby.filter(|_| !is_stateless));
    if suspects.is_empty() {
        let run = survey.named_in(command).into_iter().chain(pointed.iter().map(|(source, _)| *source));
        let tests = survey.places().filter(|place| survey.is_test(*place)).map(|place| survey.text(place));
        suspects.extend(run.map(|source| survey.sources[source].text.as_str()).chain(tests).flat_map(used_in));
    }
    let callees: Vec<_> = suspects.iter().map(|place| used_in(survey.text(*place))).collect();
    let mut suspects: IndexSet<Place> =
        suspects.iter().zip(callees).flat_map(|(place, callees)| [*place].into_iter().chain(callees)).collect();
    if suspects.is_empty() {
        suspects.extend(pointed.iter().filter_map(place_of).filter(|place| !survey.is_test(*place)));
    }
    suspects.into_iter().collect()
}

/// The failing line of the test, and the output without its stack frames and its runner's chatter.
pub fn gist(survey: &Survey, output: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let starts = r"at |File |Traceback|node:|Node\.js|note: |running |make|npm |FAIL\s|FAIL$|\[exit |exit |[0-9]+: |stack backtrace|thread |-{3,} |Aborted|failures:|test |error: test|Compiling|Finished|Running|generatedMessage|code:|operator:|diff:|throw |> ";
        Regex::new(&format!(r"^(?:{starts}|[^[:alnum:]]*$)")).expect("a valid pattern")
    });
    let in_test = |(source, line): &(usize, u32)| {
        survey.sources[*source].item_on(*line).is_some_and(|item| survey.sources[*source].is_test(item))
    };
    let failing = pointed(survey, output).into_iter().filter(in_test).map(|at| line_of(survey, at).trim());
    let failing = failing.filter(|line| line.contains(|c: char| c.is_ascii_digit() || "\"'[".contains(c))).take(1);
    // pytest marks the lines that say what went wrong.
    let marked = output.lines().filter_map(|line| line.strip_prefix("E   "));
    let said = if marked.clone().next().is_some() { Vec::from_iter(marked) } else { output.lines().collect() };
    let lines: IndexSet<&str> =
        failing.chain(said.into_iter().map(str::trim).filter(|line| !NOISE.is_match(line))).collect();
    clip(&Vec::from_iter(lines).join("\n"), GIST_BYTES).into()
}

/// Whether the output points into the project, or names one of its functions.
pub fn is_about(survey: &Survey, output: &str) -> bool {
    let named: IndexSet<&str> = words::identifiers(output).collect();
    let is_named =
        |place: Place| survey.item(place).kind == Kind::Function && named.contains(survey.item(place).name.as_str());
    !pointed(survey, output).is_empty() || survey.places().any(is_named)
}

/// Whether the tests now first fail on a later line.
pub fn got_further(survey: &Survey, before: &str, after: &str) -> bool {
    let first =
        |output| pointed(survey, output).into_iter().filter(|(source, _)| survey.sources[*source].is_test_file()).min();
    first(before).zip(first(after)).is_some_and(|(before, after)| after > before)
}

/// A compiler's first error, if it is on a line that `change` wrote. Later ones may only follow from that.
pub fn first_error_in(survey: &Survey, change: &Change, compiled: &Outcome) -> Option<String> {
    let error = compiled
        .output
        .lines()
        .find(|line| locations(line).next().is_some())
        .filter(|_| compiled.exit_code != Some(0))?;
    let (written, line) = locations(error).next()?;
    let (path, text) = change.files.iter().find(|(path, _)| words::is_same_file(written, path))?;
    let source = Source::new(path, text);
    let name = source.item_on(line).map(|item| &source.items[item].name);
    let is_ours = survey.find(path).is_none()
        || name.is_some_and(|name| change.replaced.contains(name) || change.added.contains(name));
    is_ours
        .then(|| format!("{}\n{error}", text.lines().nth(line.saturating_sub(1) as usize).unwrap_or_default().trim()))
}
