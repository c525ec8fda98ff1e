//! Breaks styled text into rows of a given width, by graphemes, in time that grows with its length alone.

use std::ops::Range;

use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::text::visible;

const TAB: &str = "    ";

#[derive(Clone, Copy, PartialEq)]
pub enum Breaks {
    Words,
    Anywhere,
}

/// How many cells `text` takes.
pub fn width(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.graphemes(true).map(grapheme_width).sum() }
}

fn grapheme_width(grapheme: &str) -> usize {
    if grapheme.len() == 1 { 1 } else { grapheme.cell_width().into() }
}

/// Always at least one row. Line breaks are kept, and control codes are spelled out.
pub fn wrap(spans: &[Span], width: usize, breaks: Breaks) -> Vec<Line<'static>> {
    let mut text = String::new();
    let mut styles: Vec<(usize, Style)> = Vec::with_capacity(spans.len());
    for span in spans {
        text.push_str(&visible(&span.content).replace('\t', TAB));
        styles.push((text.len(), span.style));
    }
    let styled = |row: Range<usize>| {
        let (mut from, mut line) = (row.start, Line::default());
        for &(end, style) in &styles[styles.partition_point(|(end, _)| *end <= row.start)..] {
            if from >= row.end {
                break;
            }
            line.push_span(Span::styled(text[from..end.min(row.end)].to_owned(), style));
            from = end;
        }
        line
    };
    rows(&text, width.max(1), breaks).into_iter().map(styled).collect()
}

fn rows(text: &str, width: usize, breaks: Breaks) -> Vec<Range<usize>> {
    if text.len() <= width && !text.contains('\n') {
        return Vec::from_iter(Some(0..text.len()));
    }
    let (mut rows, mut start, mut used) = (Vec::new(), 0, 0);
    // Where the current word starts, and how much of the row comes before it.
    let mut word = None;
    for (at, grapheme) in text.grapheme_indices(true) {
        let (cells, is_gap) = (grapheme_width(grapheme), grapheme == " " && breaks == Breaks::Words);
        if grapheme == "\n" || (is_gap && used + cells > width) {
            rows.push(start..at);
            (start, used, word) = (at + 1, 0, None);
            continue;
        }
        while used + cells > width && used > 0 {
            let (cut, before) = word.take().unwrap_or((at, used));
            rows.push(start..cut);
            (start, used) = (cut, used - before);
        }
        used += cells;
        if is_gap {
            word = Some((at + 1, used));
        }
    }
    rows.push(start..text.len());
    rows
}

/// Puts `first` before the first row and `rest` before the others.
pub fn hang(mut rows: Vec<Line<'static>>, first: Span<'static>, rest: Span<'static>) -> Vec<Line<'static>> {
    for (index, row) in rows.iter_mut().enumerate() {
        row.spans.insert(0, if index == 0 { first.clone() } else { rest.clone() });
    }
    rows
}

/// Fills the row with spaces up to `cells`.
pub fn pad(row: &mut Line, cells: usize) {
    let used: usize = row.spans.iter().map(|span| width(&span.content)).sum();
    row.push_span(" ".repeat(cells.saturating_sub(used)));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn wrapped(text: &str, width: usize, breaks: Breaks) -> Vec<String> {
        wrap(&[text.into()], width, breaks).iter().map(Line::to_string).collect()
    }

    #[test]
    fn words_stay_whole_unless_they_cannot() {
        assert_eq!(
            wrapped("one two three\n\nabcdefghij", 7, Breaks::Words),
            ["one two", "three", "", "abcdefg", "hij"]
        );
        assert_eq!(wrapped("日本語e\u{301}👩‍💻", 5, Breaks::Words), ["日本", "語e\u{301}👩‍💻"]);
        assert_eq!(wrapped("\x1b[2J\tx", 20, Breaks::Anywhere), ["␛[2J    x"]);
    }

    proptest! {
        #![proptest_config(crate::fuzz::seeded())]

        #[test]
        fn rows_fit_and_lose_nothing(text in "[ab 日é👍\n]{0,60}", cells in 2usize..12) {
            let rows = wrapped(&text, cells, Breaks::Words);
            prop_assert!(rows.iter().all(|row| width(row) <= cells));
            prop_assert_eq!(rows.concat().replace(' ', ""), text.replace([' ', '\n'], ""));
        }
    }
}
