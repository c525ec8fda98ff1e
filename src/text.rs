//! Turns bytes into text, and text from anywhere into text that is safe to show.

use std::borrow::Cow;
use std::path::Path;

/// Reads a text file however an editor saved it: UTF-8, or UTF-16 with its byte order mark.
pub fn read(path: &Path) -> std::io::Result<String> {
    Ok(decode(&crate::files::read_whole(path)?).into_owned())
}

/// A file that is not there is empty.
pub fn read_or_empty(path: &Path) -> anyhow::Result<String> {
    Ok(decode(&crate::files::read(path)?.unwrap_or_default()).into_owned())
}

pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Spells out what a terminal would obey or hide, keeping line breaks and tabs.
pub fn visible(text: &str) -> Cow<'_, str> {
    if !text.contains(is_deceptive) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            _ if !is_deceptive(c) => shown.push(c),
            '\0'..='\x1f' => shown.extend(char::from_u32(0x2400 + c as u32)),
            _ => shown.push_str(&format!("<U+{:04X}>", c as u32)),
        }
    }
    Cow::Owned(shown)
}

fn is_deceptive(c: char) -> bool {
    let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let hides = matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}');
    (c.is_control() && c != '\n' && c != '\t') || reorders || hides
}

/// The words of `text` on one line of at most `most` characters.
pub fn one_line(text: &str, most: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(most).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Its runs of letters and digits.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_and_bidirectional_characters_are_spelled_out() {
        assert_eq!(visible("a\x1b[2Jb\u{202e}c\r\n\td\re\u{9b}"), "a␛[2Jb<U+202E>c\n\td␍e<U+009B>");
        assert_eq!(visible("👩‍💻 日本語"), "👩‍💻 日本語");
    }

    #[test]
    fn one_line_folds_and_cuts() {
        assert_eq!(one_line("  fix\n the   bug ", 11), "fix the bug");
        assert_eq!(one_line("fix the bugs", 11), "fix the bu…");
    }

    #[test]
    fn byte_order_marks_are_read() {
        assert_eq!(decode(b"\xef\xbb\xbfhi"), "hi");
        assert_eq!(decode(b"\xff\xfeh\0i\0"), "hi");
    }
}
