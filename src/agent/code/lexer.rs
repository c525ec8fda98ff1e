//! Tells code from comments in a fragment, which a parser would refuse.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Match, Regex};

use crate::outline::Language;

fn lex<'a>(language: &Language, text: &'a str) -> impl Iterator<Item = Match<'a>> + use<'a> {
    fn lexer(own: &str) -> Regex {
        let shared = r#""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[[:word:]]+|\S"#;
        Regex::new(&format!("(?s){own}|{shared}")).expect("a valid pattern")
    }
    static HASHES: LazyLock<Regex> = LazyLock::new(|| lexer(r#"#[^\n]*|""".*?"""|'''.*?'''"#));
    static SLASHES: LazyLock<Regex> = LazyLock::new(|| lexer(r"//[^\n]*|/\*.*?\*/|`[^`]*`"));
    if language.comment == "#" { &HASHES } else { &SLASHES }.find_iter(text)
}

#[derive(Debug, Clone, PartialEq)]
pub struct Remark {
    pub bytes: Range<usize>,
    pub is_docstring: bool,
}

/// The comments and docstrings.
pub fn remarks(language: &Language, text: &str) -> Vec<Remark> {
    let mut previous = "";
    let remark = |token: Match| {
        let is_comment = token.as_str().starts_with(language.comment) || token.as_str().starts_with("/*");
        let is_alone = || {
            text[..token.start()].trim_end_matches([' ', '\t']).ends_with('\n')
                && text[token.end()..].lines().next().is_none_or(|rest| rest.trim().is_empty())
        };
        let is_docstring =
            language.indented && previous == ":" && token.as_str().starts_with(['"', '\'']) && is_alone();
        if !is_comment {
            previous = &text[token.range()];
        }
        (is_comment || is_docstring).then(|| Remark { bytes: token.range(), is_docstring })
    };
    lex(language, text).filter_map(remark).collect()
}

/// `text` with blanks for its remarks, so that every offset and line stays.
pub fn masked(language: &Language, text: &str) -> String {
    let mut masked = text.to_owned();
    for Remark { bytes, .. } in remarks(language, text) {
        let blanks: String = text[bytes.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        masked.replace_range(bytes, &blanks);
    }
    masked
}

/// The tokens outside the remarks, each with its offset.
pub fn tokens<'a>(language: &Language, text: &'a str) -> Vec<(usize, &'a str)> {
    lex(language, &masked(language, text)).map(|token| (token.start(), &text[token.range()])).collect()
}

/// What the code says, whatever its remarks, layout and kind of quotes. Equal for two texts that do the same.
pub fn essence(language: &Language, text: &str) -> Vec<String> {
    let (mut essence, mut levels, mut brackets) = (Vec::new(), Vec::new(), 0_i32);
    let tokens = tokens(language, text);
    for (index, &(offset, token)) in tokens.iter().enumerate() {
        let before = text[..offset].rsplit('\n').next().unwrap_or_default();
        if language.indented && brackets <= 0 && before.trim().is_empty() {
            levels.retain(|&level| level < before.len());
            levels.push(before.len());
            // A block may begin on the line of its colon.
            if essence.last().is_none_or(|last| last != ":") {
                essence.push("\n".repeat(levels.len()));
            }
        }
        brackets += i32::from("([{".contains(token)) - i32::from(")]}".contains(token));
        let closes = tokens.get(index + 1).is_none_or(|(_, next)| ")]}".contains(next));
        if !(token == "," && closes) {
            essence.push(token.replace('\'', "\""));
        }
    }
    essence
}
