//! Says whether two facts repeat or contradict each other, by their words alone.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::voice::pattern;
use crate::protocol::MemoryItem;
use crate::search::terms;

/// Stems that a restatement may add or drop without changing what is said.
const FRAME: [&str; 14] =
    ["user", "am", "m", "ve", "re", "now", "current", "realli", "also", "still", "actual", "rememb", "just", "anymor"];
const NEGATING: [&str; 16] = [
    "not", "no", "never", "longer", "don", "doesn", "didn", "isn", "aren", "haven", "hasn", "cannot", "dont", "stop",
    "quit", "former",
];

/// Things of which a person has one at a time: the words that a question would use, and how a statement begins.
static ATTRIBUTES: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
    let opening = r"(?:^|[,:] | and | but | that )(?:(?:i|(?:the )?user)(?:'ve|'m| have| has| am| is)? |^)";
    let stated = |rest: &str| pattern(&format!("{opening}(?:(?:now|just|recently|currently|actually) )*(?:{rest})"));
    vec![
        (
            "live home city",
            stated(
                r"(?:lives?|living|based|resides?|settled) in |(?:moved|relocated) (?:back |from \S+ )?to (?-i:[^a-z])",
            ),
        ),
        (
            "work employer company job",
            stated(
                r"(?:works?|working|started working|employed) (?:at|for|by) (?-i:[^a-z0-9])|(?:started|got|took) a (?:new )?job at ",
            ),
        ),
        ("work job role profession", stated(r"(?:works?|working) as ")),
        ("age old", stated(r"\d+ years old|turned \d+")),
        ("name", pattern(r"^(?:please )?call me |^(?:i go|goes) by ")),
    ]
});

/// "My editor is…", "The user's favourite tea is…".
static OWNED: LazyLock<Regex> = LazyLock::new(|| {
    let single = "name|birthday|age|address|e-?mail(?: address)?|phone(?: number)?|time ?zone|editor|shell|laptop|os\
        |operating system|employer|job(?: title)?|role|manager|boss|salary|rent|pronouns";
    pattern(&format!(
        r"(?:^|\bmy |\buser's )(?:new |current )?(?:(?:favou?rite|preferred|main) ([\w ]{{2,30}}?)|({single})) (?:is|are) "
    ))
});

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Relation {
    Repeats,
    Contradicts,
    Unrelated,
}

/// What a statement comes to.
pub struct Gist {
    /// Its telling stems in order, without negation.
    pub terms: Vec<String>,
    pub negated: bool,
    /// What it gives the one value of, if anything.
    pub attribute: Option<String>,
    /// It may say several things, and so is not superseded for one of them.
    pub is_compound: bool,
}

impl Gist {
    pub fn of(text: &str) -> Self {
        Self::read(text, true)
    }

    /// Looking for the attribute takes most of the time.
    fn read(text: &str, with_attribute: bool) -> Self {
        let text = text.replace('’', "'");
        let mut terms = terms::telling(&text);
        let is_past = text.contains("used to ") || text.contains("Used to ");
        let negated = is_past || text.contains("n't") || terms.iter().any(|term| NEGATING.contains(&term.as_str()));
        terms.retain(|term| !FRAME.contains(&term.as_str()) && !NEGATING.contains(&term.as_str()));
        terms.retain(|term| !(is_past && term == "use"));
        let attribute = (with_attribute && !negated).then(|| attribute(&text)).flatten();
        Self { terms, negated, attribute, is_compound: text.contains(" and ") }
    }

    /// Whether it has every term of `other`.
    pub fn covers(&self, other: &Self) -> bool {
        !other.terms.is_empty() && other.terms.iter().all(|term| self.terms.contains(term))
    }

    /// How this, the later statement, stands to an `earlier` one.
    pub fn relation(&self, earlier: &Self) -> Relation {
        let is_same_attribute = self.attribute.is_some() && self.attribute == earlier.attribute;
        let has_same_terms = self.covers(earlier) && earlier.covers(self);
        let ranks = self.terms.iter().any(|term| ["prefer", "over", "rather", "instead"].contains(&term.as_str()));
        let is_reversed = has_same_terms && ranks && self.terms.last() != earlier.terms.last();
        if self.negated != earlier.negated {
            // "I don't drink coffee at night" does not deny "I drink coffee".
            let (denial, claim) = if self.negated { (self, earlier) } else { (earlier, self) };
            let is_denied = has_same_terms || (denial.terms.len() > 1 && claim.covers(denial));
            if is_denied { Relation::Contradicts } else { Relation::Unrelated }
        } else if (has_same_terms && !is_reversed) || (is_same_attribute && earlier.covers(self)) {
            Relation::Repeats
        } else if is_reversed || (is_same_attribute && !earlier.is_compound) {
            Relation::Contradicts
        } else {
            Relation::Unrelated
        }
    }
}

fn attribute(text: &str) -> Option<String> {
    let stated =
        ATTRIBUTES.iter().filter(|(_, pattern)| pattern.is_match(text.as_bytes())).map(|(name, _)| (*name).into());
    let owned = OWNED.captures_iter(text.as_bytes()).filter_map(|found| {
        Some(
            String::from_utf8_lossy(found.iter().skip(1).flatten().next()?.as_bytes())
                .to_lowercase()
                .replace("our", "or"),
        )
    });
    stated.chain(owned).next()
}

/// Facts of different projects never meet.
pub fn relation(later: &MemoryItem, gist: &Gist, earlier: &MemoryItem) -> Relation {
    if later.project != earlier.project {
        Relation::Unrelated
    } else if later.text.eq_ignore_ascii_case(&earlier.text) {
        Relation::Repeats
    } else {
        gist.relation(&Gist::read(&earlier.text, gist.attribute.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::Relation::*;
    use super::*;

    #[test]
    fn repeats_and_contradictions_are_told_from_other_facts() {
        for (earlier, later, expected) in [
            ("I live in Lima", "The user lives in Lima.", Repeats),
            ("I live in Lima", "I moved to Oslo", Contradicts),
            ("Lives in Lima", "I've just moved to Ålesund", Contradicts),
            ("I live in Lima", "My sister lives in Oslo", Unrelated),
            ("I live in Lima", "I moved to pnpm", Unrelated),
            ("I live in Lima and work at Acme", "I moved to Oslo", Unrelated),
            ("I work at Acme", "I now work for Initech", Contradicts),
            ("My favourite colour is red", "The user's favorite color is blue", Contradicts),
            ("My favourite colour is red", "My favourite tea is sencha", Unrelated),
            ("My name is Ada", "My dog's name is Rex", Unrelated),
            ("I prefer tabs over spaces", "I prefer spaces over tabs", Contradicts),
            ("I am vegetarian", "I'm no longer vegetarian", Contradicts),
            ("I drink coffee", "I don't drink coffee at night", Unrelated),
            ("I like Rust", "I like Go", Unrelated),
            ("Server 1 is in rack 2", "Server 1 is in rack 3", Unrelated),
        ] {
            assert_eq!(Gist::of(later).relation(&Gist::of(earlier)), expected, "{earlier} / {later}");
        }
    }
}
