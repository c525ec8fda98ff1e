//! Cuts text into the terms that it is searched by. `parseHTTPHeader` is found by its name and by each of its words.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use tantivy::tokenizer::{Language, RawTokenizer, Stemmer, TextAnalyzer};

/// Longer runs are hashes or encoded data.
const LONGEST_TERM: usize = 64;
const REMEMBERED_STEMS: usize = 50_000;

/// Words that say nothing about what is wanted, unless the question has no others.
const FILLERS: &str = "a about an and any are as at be been being but by can could did do does explain for from had has have \
    he her here him his how i if in into is it its me my of on or our please s she should so some such t tell than that the \
    their them then there these they this those to us was we were what when where which who whom why will with would \
    you your";

static FILLER_SET: LazyLock<HashSet<&str>> = LazyLock::new(|| FILLERS.split(' ').collect());

/// The terms of `text` in order, with a space after each.
pub fn of(text: &str) -> String {
    let mut terms = String::with_capacity(text.len());
    identifiers(text).for_each(|identifier| push_terms(identifier, &mut terms));
    terms
}

/// The distinct terms of a question, without its fillers.
pub fn of_query(query: &str) -> Vec<String> {
    let telling = telling(query);
    if telling.is_empty() { distinct(&of(query)) } else { telling }
}

/// Like [`of_query`], but empty if there are only fillers.
pub fn telling(query: &str) -> Vec<String> {
    let mut terms = String::new();
    let is_filler = |word: &str| FILLER_SET.contains(word.to_ascii_lowercase().as_str());
    identifiers(query).filter(|word| !is_filler(word)).for_each(|identifier| push_terms(identifier, &mut terms));
    distinct(&terms)
}

/// `text` as plain words, which is how a model trained on prose reads code best.
pub fn spelled_out(text: &str) -> impl Iterator<Item = &str> {
    identifiers(text).flat_map(words)
}

fn distinct(terms: &str) -> Vec<String> {
    terms.split_whitespace().collect::<indexmap::IndexSet<_>>().into_iter().map(String::from).collect()
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|identifier| !identifier.is_empty())
}

fn push_terms(identifier: &str, terms: &mut String) {
    let mut count = 0;
    for word in words(identifier).filter(|word| word.len() <= LONGEST_TERM) {
        push_stem(word, terms);
        count += 1;
    }
    if count > 1 && identifier.len() <= LONGEST_TERM {
        push_stem(&identifier.replace('_', ""), terms);
    }
}

fn words(identifier: &str) -> impl Iterator<Item = &str> {
    let mut rest = identifier;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let mut chars = rest.char_indices().peekable();
        let mut last = chars.next()?.1;
        let mut end = rest.len();
        while let Some((at, c)) = chars.next() {
            let opens_word = !last.is_uppercase() || chars.peek().is_some_and(|(_, next)| next.is_lowercase());
            let changes_kind = c.is_numeric() != last.is_numeric() || is_unspaced(c) || is_unspaced(last);
            if c == '_' || changes_kind || (c.is_uppercase() && opens_word && &rest[at + c.len_utf8()..] != "s") {
                end = at;
                break;
            }
            last = c;
        }
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    })
}

/// Chinese and Japanese put no spaces between words, so each character is a term.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

fn push_stem(word: &str, terms: &mut String) {
    thread_local! {
        static STEMS: RefCell<(TextAnalyzer, HashMap<String, String>)> = RefCell::new((
            TextAnalyzer::builder(RawTokenizer::default()).filter(Stemmer::new(Language::English)).build(),
            HashMap::new(),
        ));
    }
    STEMS.with_borrow_mut(|(stemmer, known)| {
        if let Some(stem) = known.get(word) {
            return terms.push_str(stem);
        }
        if known.len() >= REMEMBERED_STEMS {
            known.clear();
        }
        let start = terms.len();
        stemmer.token_stream(&word.to_lowercase()).process(&mut |token| terms.push_str(&token.text));
        known.insert(word.into(), terms[start..].into());
    });
    terms.push(' ');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_split_however_they_are_written() {
        let split = |text| spelled_out(text).collect::<Vec<_>>().join(" ");
        assert_eq!(split("parseHTTPHeader(__raw_bytes, utf8, URLs)"), "parse HTTP Header raw bytes utf 8 URLs");
        assert_eq!(split("größeÄnderung 検索する"), "größe Änderung 検 索 す る");
        assert_eq!(of("retry_limits"), "retri limit retrylimit ");
        assert_eq!(of("RetryLimit"), of("retry_limits"));
    }

    #[test]
    fn a_question_loses_its_fillers_unless_it_is_nothing_else() {
        assert_eq!(of_query("Where is the cache cleared? The cache!"), ["cach", "clear"]);
        assert_eq!(of_query("to be"), ["to", "be"]);
        assert!(of_query("?!").is_empty());
    }
}
