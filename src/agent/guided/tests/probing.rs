//! The small changes that are tried before a whole function is asked for.

use super::survey;
use crate::agent::tests::{Rig, says};
use crate::protocol::Drive;

const CODE: &str = "```python\n";
const STORE: &str = r#"class Store:
    def fetch(self, key, tries=3, strict=True):
        """Gets it."""
        # Keys are text.
        found = self.rows.get(str(key))
        if found is None:
            raise KeyError('it is not there')
        return found


class Cache:
    def fetch(self, key, tries=3):
        return self.rows[key]
"#;

/// The lines that are proposed as changed, given these replies.
fn changed(file: (&str, &str), request: &str, replies: &[&str]) -> Vec<String> {
    let mut rig = Rig::new();
    (rig.brief.drive, rig.brief.model.prefill, rig.survey) = (Drive::Guided, true, survey(&[file], ""));
    rig.turn(request, replies.iter().chain(&["In words."; 6]).map(|reply| says(reply)));
    let patches = rig.batches.iter().flatten().filter_map(|call| call.arguments["patch"].as_str());
    patches
        .flat_map(|patch| patch.lines().skip(2))
        .filter(|line| line.starts_with(['+', '-']))
        .map(String::from)
        .collect()
}

#[track_caller]
fn check(request: &str, replies: &[&str], expected: &[&str]) {
    assert_eq!(changed(("store.py", STORE), request, replies), expected);
}

#[test]
fn one_line_is_written_anew_in_the_class_that_is_named() {
    let lines = ["-    def fetch(self, key, tries=3):", "+    def fetch(self, key, tries=5):"];
    check("Cache.fetch should make 5 tries by default", &[CODE, "(self, key, tries=5):\n    pass"], &lines);
}

#[test]
fn a_quoted_string_is_begun_for_a_model_that_rewords_it() {
    let lines = ["-            raise KeyError('it is not there')", "+            raise KeyError('gone')"];
    check("the error from Store.fetch should say 'gone'", &[CODE, " KeyError('missing')\n", "')\n"], &lines);
}

#[test]
fn a_guard_goes_below_the_docstring_and_above_the_comments() {
    let replies = [CODE, " self.other\n", " not key:\n        raise KeyError\n    x", " 0\n    x"];
    let lines = ["+        if not key:", "+            return 0"];
    check("Store.fetch should return 0 if it is blank", &replies, &lines);
    let file = ("a.go", "package a\n\nfunc HalfOf(n int) int {\n\treturn n / 2\n}\n");
    let replies = [CODE, " n / 2\n", " n < 1 {\n        return 7\n    }\n"];
    assert_eq!(changed(file, "HalfOf is 7 below 1", &replies), ["+\tif n < 1 {", "+\t\treturn 7", "+\t}"]);
}

#[test]
fn a_line_that_loses_or_invents_something_is_not_proposed() {
    for line in ["(self, tries=5):\n", "(self, key, tries=5, wait=1):\n", "(self, key, tries=4):\n"] {
        check("Cache.fetch should make 5 tries by default", &[CODE, line], &[]);
    }
    check("Cache.fetch should return a copy", &["```python\ndef fetch(", " self.rows[key] + self.made_up\n"], &[]);
}

#[test]
fn no_line_is_touched_for_a_question_or_a_new_function() {
    check("say why Cache.fetch makes 5 tries by default", &["It does not."], &[]);
    let changes_it = ["```python\ndef fetch(", " self.rows[key] * 2\n"];
    check("show me Cache.fetch", &[changes_it[0], changes_it[1], "explain"], &[]);
    let lines = ["-        return self.rows[key]", "+        return self.rows[key] * 2"];
    check("Cache.fetch is half of what it should be", &[changes_it[0], changes_it[1], "edit"], &lines);
    let replies = ["```python\ndef count(", " len(self.rows[key])\n"];
    check("one like Cache.fetch that returns the count", &replies, &[]);
}

#[test]
fn a_reply_that_sets_out_on_the_class_is_begun_again_at_the_method() {
    let lines = ["-        return self.rows[key]", "+        return self.rows.get(key)"];
    let method = "(self, key, tries=3):\n    return self.rows.get(key)\n```";
    check("can Cache.fetch be lenient?", &["```python\nclass Cache", method], &lines);
}

#[test]
fn a_new_method_is_begun_without_its_class() {
    let lines = ["+", "+    def size(self):", "+        return 0"];
    check("give Cache a size() that is 0", &["```python\nclass Cache", "):\n    return 0\n```"], &lines);
}
