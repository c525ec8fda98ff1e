//! Applies a patch's hunks to one file: each goes where its old lines have exactly one fit.

use std::ops::Range;

use super::document::{Document, Line, Step, rebuild};
use super::indent::{Style, conform, indentation};
use super::locate::{ambiguous, fits, is_blank, not_found};
use super::{Refusal, Splice, elision};
use crate::protocol::LineKind;

/// Hunks that fit in this many more places than the file has lines are not told apart.
const MOST_SPARE_PLACES: usize = 1 << 20;

/// The steps for one range of lines.
pub(super) type Edit = (Range<usize>, Vec<Step>);

pub fn apply(bytes: &[u8], splices: &[Splice]) -> Result<Vec<u8>, Refusal> {
    let document = Document::open(bytes)?;
    let lines = document.lines();
    let style = Style::of(&lines);
    let mut edits = Vec::new();
    for (splice, place) in splices.iter().zip(places(&lines, splices)?) {
        let hunk: Vec<_> = splice.lines.iter().map(|line| (line.0, line.1.as_str())).collect();
        edits.push(without_context(align(&lines, style, place, &hunk)));
    }
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    if let Some(pair) = edits.windows(2).find(|pair| pair[0].0.end > pair[1].0.start || pair[0].0 == pair[1].0) {
        return Err(Refusal::Overlap(pair[1].0.start + 1));
    }
    let reaches_end = edits.last().is_some_and(|(range, _)| range.end == lines.len());
    finish(&document, &lines, edits, splices.iter().find_map(|splice| splice.final_newline).filter(|_| reaches_end))
}

pub(super) fn finish(
    document: &Document,
    lines: &[Line],
    edits: Vec<Edit>,
    final_newline: Option<bool>,
) -> Result<Vec<u8>, Refusal> {
    elision::check(lines, edits.iter().flat_map(|(_, steps)| steps))?;
    Ok(document.encode(&rebuild(lines, edits, final_newline.unwrap_or(document.ends_in_newline()))?))
}

/// Neighbouring hunks may share their context.
fn without_context((range, mut steps): Edit) -> Edit {
    let is_kept = |step: &&Step| matches!(step, Step::Keep(_));
    let leading = steps.iter().take_while(is_kept).count();
    steps.drain(..leading);
    let trailing = steps.iter().rev().take_while(is_kept).count();
    steps.truncate(steps.len() - trailing);
    (range.start + leading..range.end - trailing, steps)
}

fn places(lines: &[Line], splices: &[Splice]) -> Result<Vec<Range<usize>>, Refusal> {
    let (mut all, mut room) = (Vec::new(), lines.len() + MOST_SPARE_PLACES);
    for splice in splices {
        let places = candidates(lines, splice)?;
        room = room.checked_sub(places.len()).ok_or_else(|| ambiguous(places.iter().map(|place| place.start)))?;
        all.push(places);
    }
    // Line numbers settle a tie only in a patch where every one of them is right.
    let numbered = splices
        .iter()
        .zip(&all)
        .map(|(splice, places)| places.iter().find(|place| Some(place.start + 1) == splice.line));
    if let Some(places) = numbered.map(Option::<&_>::cloned).collect() {
        return Ok(places);
    }
    // Hunks come in order, so their neighbours can rule places out.
    let mut ordered = all.clone();
    for index in 1..ordered.len() {
        let earliest = ordered[index - 1].first().map_or(usize::MAX, |place| place.start);
        ordered[index].retain(|place| place.start > earliest);
    }
    for index in (1..ordered.len()).rev() {
        let latest = ordered[index].last().map_or(0, |place| place.start);
        ordered[index - 1].retain(|place| place.start < latest);
    }
    if ordered.iter().all(|places| places.len() == 1) {
        all = ordered;
    }
    let only = |places: Vec<Range<usize>>| match &places[..] {
        [place] => Ok(place.clone()),
        _ => Err(ambiguous(places.iter().map(|place| place.start))),
    };
    all.into_iter().map(only).collect()
}

fn candidates(lines: &[Line], splice: &Splice) -> Result<Vec<Range<usize>>, Refusal> {
    let old: Vec<_> =
        splice.lines.iter().filter(|line| line.0 != LineKind::Added).map(|line| line.1.as_str()).collect();
    if old.is_empty() {
        let at_end = splice.at_end || lines.is_empty();
        return if at_end { Ok(Vec::from_iter(Some(lines.len()..lines.len()))) } else { Err(Refusal::NoContext) };
    }
    let mut places = fits(lines, &old);
    if places.is_empty() {
        return Err(not_found(lines, &old));
    }
    if let Some(last) = places.last().filter(|place| splice.at_end && place.end == lines.len()) {
        return Ok(vec![last.clone()]);
    }
    let mut from = None;
    for heading in &splice.headings {
        let mut named =
            (from.unwrap_or(0)..lines.len()).filter(|index| lines[*index].text.trim().starts_with(heading.as_str()));
        // Only an inner heading may recur, as a method's name does in the next class.
        from = named.next().filter(|_| from.is_some() || named.next().is_none());
        if from.is_none() {
            break;
        }
    }
    if let Some(first) = from.and_then(|from| places.iter().find(|place| place.end > from)) {
        places = vec![first.clone()];
    }
    Ok(places)
}

/// Pairs a hunk's lines with the file's at `place`. The two may disagree about blank lines.
pub(super) fn align(lines: &[Line], style: Style, place: Range<usize>, hunk: &[(LineKind, &str)]) -> Edit {
    let blank_at = |index: usize| lines.get(index).is_some_and(|line| is_blank(&line.text));
    let quoted = || hunk.iter().filter(|(kind, _)| *kind != LineKind::Added);
    let mut start = place.start;
    if !blank_at(start) {
        let leading = quoted().take_while(|(_, text)| is_blank(text)).count();
        start -= (0..start).rev().take(leading).take_while(|index| blank_at(*index)).count();
    }
    let (mut steps, mut next) = (Vec::<(Step, &str)>::new(), start);
    for &(kind, text) in hunk {
        if kind == LineKind::Added {
            steps.push((Step::Add(text.into()), text));
            continue;
        } else if is_blank(text) && !blank_at(next) {
            continue;
        }
        let unquoted = next..(next..).find(|index| is_blank(text) || !blank_at(*index)).unwrap_or(next);
        next = unquoted.end;
        if !unquoted.is_empty() {
            let inside_removal = kind == LineKind::Removed && matches!(steps.last(), Some((Step::Drop(_), _)));
            let at = steps.len() - lines_that_follow_gap(&steps, text);
            steps.splice(
                at..at,
                unquoted.map(|index| (if inside_removal { Step::Drop(index) } else { Step::Keep(index) }, "")),
            );
        }
        steps.push((if kind == LineKind::Removed { Step::Drop(next) } else { Step::Keep(next) }, text));
        next += 1;
    }
    (start..next, conform(lines, style, steps))
}

/// How many of the lines just added belong after blank lines that the hunk left out, with the line `below`.
fn lines_that_follow_gap(steps: &[(Step, &str)], below: &str) -> usize {
    let (before, added) =
        steps.split_at(steps.iter().rposition(|(step, _)| !matches!(step, Step::Add(_))).map_or(0, |last| last + 1));
    let (Some((Step::Keep(_), above)), [(_, first), ..], [.., (_, last)]) = (before.last(), added, added) else {
        return 0;
    };
    let is_like_below = indentation(first) == indentation(below) && indentation(first) != indentation(above);
    if !is_blank(first) && (is_blank(last) || is_like_below) { added.len() } else { 0 }
}
