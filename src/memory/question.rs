//! Reads from a search whom and when it is about, and what is left to match.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

use crate::search::terms;
use crate::text::words;

/// Past this a prompt is pasted text, which says little about what to recall.
const LONGEST_BYTES: usize = 2000;
const DAY: i64 = 86_400;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// They are too common as words to count as names.
const ROLES: [&str; 4] = ["user", "assistant", "system", "tool"];

pub struct Question {
    /// The text without the speakers' names, which would match every greeting.
    pub topic: String,
    pub(super) terms: Vec<String>,
    /// In the order named.
    pub(super) speakers: Vec<String>,
    pub(super) is_only_names: bool,
    pub(super) period: Option<Period>,
    pub(super) asks_when: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Period {
    /// The first and last, counted from 1970 in UTC.
    Days(i64, i64),
    /// A month or a day of it, in any year.
    Yearly(i8, Option<i8>),
}

impl Question {
    pub(super) fn read<'a>(text: &str, speakers: impl Iterator<Item = &'a str> + Clone, now: Timestamp) -> Self {
        let text = &text[..text.floor_char_boundary(LONGEST_BYTES)];
        let has_capitals = text.contains(char::is_uppercase);
        let (mut named, mut rest) = (Vec::new(), Vec::new());
        for piece in text.split_whitespace() {
            let word = words(piece).next().unwrap_or_default();
            let may_be_name = word.len() > 1 && !ROLES.contains(&word.to_lowercase().as_str());
            let is_called = |speaker: &&str| {
                let matches = |part: &str| part == word || (!has_capitals && part.to_lowercase() == word);
                may_be_name && words(speaker).any(matches)
            };
            match speakers.clone().find(is_called).map(String::from) {
                Some(speaker) if named.contains(&speaker) => {}
                Some(speaker) => named.push(speaker),
                None => rest.push(piece),
            }
        }
        let is_only_names = !named.is_empty() && terms::telling(&rest.join(" ")).is_empty();
        let topic = if is_only_names { text.into() } else { rest.join(" ") };
        let lower = text.to_lowercase();
        let words: Vec<_> = words(&lower).collect();
        let asks_when = matches!(
            words.strip_prefix(&["in"]).unwrap_or(&words),
            ["when", ..] | ["how", "long", ..] | ["what" | "which", "year" | "month" | "day" | "date", ..]
        );
        let (terms, period) = (terms::telling(&topic), Period::named(&words, now));
        Self { terms, topic, speakers: named, is_only_names, period, asks_when }
    }
}

fn day_number(date: Date) -> Option<i64> {
    Some(date.to_zoned_datetime(TimeZone::UTC).ok()?.timestamp().as_second().div_euclid(DAY))
}

fn year_in(word: &str) -> Option<i16> {
    word.parse().ok().filter(|year| (1970..2100).contains(year))
}

fn day_in(word: &str) -> Option<i8> {
    let digits = ["st", "nd", "rd", "th"].iter().find_map(|ending| word.strip_suffix(ending)).unwrap_or(word);
    digits.parse().ok().filter(|day| (1..=31).contains(day))
}

impl Period {
    fn named(words: &[&str], now: Timestamp) -> Option<Self> {
        let year = words.iter().find_map(|word| year_in(word));
        let numeric = words.windows(3).find_map(|three| {
            year_in(three[0])
                .and(Some((three[1].parse().ok().filter(|month| (1..=12).contains(month))?, Some(day_in(three[2])?))))
        });
        let between = |first, last| Some(Self::Days(day_number(first)?, day_number(last)?));
        match (year, numeric.or_else(|| month_and_day(words))) {
            (Some(year), Some((month, day))) => {
                let first = Date::new(year, month, day.unwrap_or(1)).ok()?;
                between(first, if day.is_some() { first } else { first.last_of_month() })
            }
            (None, Some((month, day))) => Some(Self::Yearly(month, day)),
            (Some(year), None) => between(Date::new(year, 1, 1).ok()?, Date::new(year, 12, 31).ok()?),
            (None, None) => {
                let today = now.as_second().div_euclid(DAY);
                let (from, to) = (0..words.len()).find_map(|at| match words[at..] {
                    ["yesterday", ..] => Some((1, 1)),
                    ["last", "week", ..] => Some((14, 2)),
                    ["last", "month", ..] => Some((60, 14)),
                    _ => None,
                })?;
                Some(Self::Days(today - from, today - to))
            }
        }
    }

    pub fn is_year(&self) -> bool {
        matches!(self, Self::Days(first, last) if last - first > 300)
    }

    /// How many days after its end a moment is: 0 within it, and `None` before it.
    pub fn days_since(&self, second: i64) -> Option<i64> {
        let day = second.div_euclid(DAY);
        match *self {
            Self::Days(first, last) => (day >= first).then_some((day - last).max(0)),
            Self::Yearly(month, named_day) => {
                let date = Offset::UTC.to_datetime(Timestamp::from_second(second).ok()?).date();
                let first = Date::new(date.year(), month, named_day.unwrap_or(1)).ok()?;
                let last = if named_day.is_some() { first } else { first.last_of_month() };
                (date >= first).then(|| i64::from(date.day_of_year() - last.day_of_year()).max(0))
            }
        }
    }
}

/// "May", "march" and short forms are other words too, so they need a number or a preposition beside them.
fn month_and_day(words: &[&str]) -> Option<(i8, Option<i8>)> {
    words.iter().enumerate().find_map(|(at, word)| {
        let (month, name) = (1..).zip(MONTHS).find(|(_, name)| name == word || name[..3] == **word)?;
        let before = words[..at].iter().rev().find(|word| **word != "of").copied().unwrap_or_default();
        let after = words.get(at + 1).copied().unwrap_or_default();
        let day = day_in(before).or(day_in(after));
        let is_dated = day.is_some() || year_in(after).is_some() || ["in", "during", "last", "since"].contains(&before);
        (is_dated || (name == *word && !["may", "march"].contains(word))).then_some((month, day))
    })
}

/// Whether a message places something in time.
pub(super) fn tells_time(text: &str) -> bool {
    const TIME_WORDS: [&str; 16] = [
        "tonight", "tomorrow", "ago", "last", "next", "recently", "since", "weekend", "week", "weeks", "month",
        "months", "year", "years", "days", "night",
    ];
    words(text).any(|word| {
        let names_day = word.len() > 4 && word.ends_with("day");
        names_day || year_in(word).is_some() || TIME_WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Question {
        Question::read(text, ["Will Okafor", "Inês", "user"].into_iter(), "1970-02-01T09:00Z".parse().unwrap())
    }

    #[test]
    fn speakers_are_taken_out_of_the_topic() {
        let question = read("When will the user table of Inês's and Will be moved?");
        assert_eq!(question.speakers, ["Inês", "Will Okafor"]);
        assert_eq!((&*question.topic, question.asks_when), ("When will the user table of and be moved?", true));
    }

    #[test]
    fn dates_are_read_in_their_usual_forms() {
        for day in ["on 3 February, 1970", "Feb 3rd 1970", "the 3rd of february 1970", "1970-02-03"] {
            assert_eq!(read(day).period, Some(Period::Days(33, 33)), "{day}");
        }
        assert_eq!(read("what broke yesterday").period, Some(Period::Days(30, 30)));
        assert_eq!(read("it may fail on 31 June 1970").period, None);
        assert_eq!(read("it may fail").period, None);
        let may = read("the release in May").period.unwrap();
        assert_eq!([100, 130, 152].map(|day| may.days_since(day * DAY)), [None, Some(0), Some(2)]);
    }
}
