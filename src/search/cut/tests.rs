use proptest::prelude::*;

use super::*;

const USUAL: Size = Size { longest: 256, overlap: 32 };

#[track_caller]
fn check(path: &str, text: &str, expected: &[&str]) {
    let shown = |it: &Passage| format!("{}-{} {}", it.start_line, it.end_line, it.title());
    assert_eq!(passages(path, text, None, USUAL).iter().map(shown).collect::<Vec<_>>(), expected);
}

#[test]
fn code_is_cut_at_definitions() {
    let python =
        "import os\n\nclass Cart:\n    rate = 2\n\n    # Rounds.\n    def total(self):\n        return 1\n\nmain()\n";
    check("a.PY", python, &["1-1 ", "3-4 Cart", "6-8 Cart.total", "10-10 "]);
    let rust = "mod a;\nuse b;\n/// A cart.\nstruct Cart;\nimpl Cart {\n    fn total() {}\n}\n";
    check("a.rs", rust, &["1-2 ", "3-4 Cart", "5-5 Cart", "6-6 Cart.total"]);
}

#[test]
fn markdown_is_cut_at_headings_but_not_inside_a_fence() {
    let text = "# Guide\n\n## Install\nRun it.\n```\n# a comment\n```\n\nUse `x`\n---\nLike so.\n# Other\nMore.\n";
    check("a.md", text, &["1-7 Guide > Install", "9-11 Guide > Use x", "12-13 Other"]);
}

#[test]
fn a_long_definition_is_cut_into_like_parts_that_keep_its_name() {
    let text = format!("def long():\n{}", "    step = step + 1\n".repeat(99));
    check("a.py", &text, &["1-57 long", "52-100 long"]);
    assert!(passages("a.py", &text, None, USUAL)[1].terms().contains("long "));
}

#[test]
fn moving_a_definition_leaves_its_gist_as_it_was() {
    let gist = |path, text| passages(path, text, None, USUAL).pop().unwrap().gist();
    assert_eq!(gist("a.py", "def readFile(self): pass"), "read File: read file pass");
    assert_eq!(gist("b.py", "import os\n\ndef readFile(self): pass"), "read File: read file pass");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::fuzz::seeded() })]

    #[test]
    fn every_word_is_in_a_passage_of_bounded_size_at_its_own_lines(
        lines in prop::collection::vec("(|# é|def f\\(\\):|class C:|    x|---|> # q|[aé ]{0,150})", 0..120),
        path in prop::sample::select(&["a.md", "a.py", "a.txt"][..]),
        longest in 1..200usize,
        overlap in 0..60usize,
    ) {
        let found = passages(path, &lines.join("\n"), None, Size { longest, overlap });
        for passage in &found {
            let own = &lines[passage.start_line as usize - 1..passage.end_line as usize];
            prop_assert!(own.len() <= MOST_LINES && own.join("\n").contains(&passage.text));
            prop_assert!(passage.text.len() <= longest * CHARS_PER_TOKEN * DEFINITION_LEEWAY + 1);
        }
        for (number, _) in (1..).zip(&lines).filter(|(_, line)| line.contains(char::is_alphanumeric)) {
            prop_assert!(found.iter().any(|passage| (passage.start_line..=passage.end_line).contains(&number)));
        }
    }
}
