//! Matches a few words against the names and descriptions of tools and skills. It does no I/O.

use std::collections::BTreeSet;

use crate::protocol::ToolSpec;
use crate::search::terms;
use crate::skills::Skill;

/// Stems that any description of a tool may have.
const EMPTY_STEMS: [&str; 5] = ["tool", "use", "user", "want", "whenev"];
/// Words count as one if they agree this far.
const STEM_CHARS: usize = 6;
/// A word in a name counts this many times one in a description.
const NAME_WEIGHT: f64 = 3.0;
const MOST_HINTS: usize = 2;
/// Only a prompt's opening says what is wanted; the rest may be a pasted file.
const PROMPT_BYTES: usize = 1000;

fn stems(text: &str) -> BTreeSet<String> {
    let stems = terms::telling(&text[..text.floor_char_boundary(PROMPT_BYTES)]).into_iter();
    stems.filter(|stem| !EMPTY_STEMS.contains(&&**stem)).map(|stem| stem.chars().take(STEM_CHARS).collect()).collect()
}

/// Those that share a word with `query`, best first. A rare word counts for more.
pub fn tools_for<'a>(query: &str, tools: &'a [ToolSpec]) -> Vec<&'a ToolSpec> {
    let texts: Vec<_> = tools.iter().map(|tool| (stems(&tool.name), stems(&tool.description))).collect();
    let mut scores = vec![0.0; tools.len()];
    for word in stems(query) {
        let weight = |(name, about): &(BTreeSet<_>, BTreeSet<_>)| {
            NAME_WEIGHT * f64::from(name.contains(&word)) + f64::from(about.contains(&word))
        };
        let holders = texts.iter().filter(|text| weight(text) > 0.0).count();
        let rarity = (1.0 + tools.len() as f64 / holders.max(1) as f64).ln();
        scores.iter_mut().zip(&texts).for_each(|(score, text)| *score += weight(text) * rarity);
    }
    let mut ranked: Vec<_> = scores.into_iter().zip(tools).filter(|(score, _)| *score > 0.0).collect();
    ranked.sort_by(|one, other| other.0.total_cmp(&one.0).then(one.1.name.len().cmp(&other.1.name.len())));
    ranked.into_iter().map(|(_, tool)| tool).collect()
}

/// Those whose whole name is in `prompt`, or three words of their description.
pub fn skills_for<'a>(prompt: &str, skills: &'a [Skill]) -> Vec<&'a Skill> {
    const ENOUGH: usize = 3;
    let words = stems(prompt);
    let score = |skill: &Skill| {
        let name = stems(&skill.name);
        let is_named = !name.is_empty() && name.is_subset(&words);
        usize::from(is_named) * ENOUGH + stems(&skill.instructions.description).intersection(&words).count()
    };
    let mut fitting: Vec<_> = skills.iter().filter(|skill| score(skill) >= ENOUGH).collect();
    fitting.sort_by_cached_key(|skill| std::cmp::Reverse(score(skill)));
    fitting.into_iter().take(MOST_HINTS).collect()
}

pub fn asks_for_a_skill(prompt: &str) -> bool {
    let words = stems(prompt);
    words.contains("skill") && !words.is_disjoint(&stems("make create write draft new add build turn save"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tools::spec;

    #[test]
    fn names_and_rare_words_rank_first() {
        let tools = [
            spec("gh__listIssues", 2, "List the issues of a repository", &[]),
            spec("gh__create_issue", 2, "Open an issue in a repository", &[]),
            spec("db__query", 2, "Run SQL", &[]),
        ];
        let names = |query| tools_for(query, &tools).into_iter().map(|tool| &*tool.name).collect::<Vec<_>>();
        assert_eq!(names("creating an issue"), ["gh__create_issue", "gh__listIssues"]);
        assert_eq!(names("list issue")[0], "gh__listIssues");
        assert_eq!(names("SQL"), ["db__query"]);
        assert!(names("the weather").is_empty());
    }
}
