//! Ranks a survey's definitions by how likely a request is to mean them.

use std::collections::{HashMap, HashSet};

use super::{Place, Survey, words};
use crate::outline::{Definition, Kind};

/// How a request refers to a definition, from the least to the most certain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mention {
    /// They only share words.
    Described,
    /// Its name is there, but may be meant as plain English.
    Worded,
    Named,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Ranked {
    pub place: Place,
    pub mention: Mention,
    pub score: f32,
}

/// Best first. Where the request names files, only what is in them or is itself named.
pub fn rank(survey: &Survey, request: &str) -> Vec<Ranked> {
    let files = survey.named_in(request);
    let has_code =
        |source: &usize| survey.sources[*source].language.is_some() && !survey.sources[*source].is_test_file();
    let is_confined = files.iter().any(has_code);
    let prose = words::without_paths(request);
    let (wanted, names) = (words::terms(&prose), words::code_names(&prose));
    let written: HashSet<&str> = words::identifiers(&prose).collect();
    let plain = words::terms(&Vec::from_iter(written.iter().copied().filter(|word| !names.contains(word))).join(" "));
    let lowered: HashSet<String> = written.iter().map(|word| word.to_lowercase()).collect();
    let exact = survey.places().map(|place| survey.item(place).name.as_str()).filter(|name| written.contains(name));
    let taken: HashSet<String> = exact.map(str::to_lowercase).collect();
    let is_owner_written = |item: &Definition| item.parent.as_deref().is_some_and(|parent| written.contains(parent));
    let owned = survey.places().map(|place| survey.item(place)).filter(|item| is_owner_written(item));
    let owned: HashSet<&str> = owned.map(|item| item.name.as_str()).collect();
    // "The daily fine" means `DAILY_FINE` rather than `fine`.
    let spaced = format!(" {} ", words::parts(&prose).collect::<Vec<_>>().join(" "));
    let phrases = survey.places().map(|place| words::parts(&survey.item(place).name).collect::<Vec<_>>());
    let phrases = phrases.filter(|parts| parts.len() > 1 && spaced.contains(&format!(" {} ", parts.join(" "))));
    let in_phrase: HashSet<String> = phrases.flatten().collect();
    let is_only_in_phrase = |name: &str| in_phrase.contains(name) && spaced.matches(&format!(" {name} ")).count() == 1;

    let is_candidate = |place: &Place| {
        let is_code = matches!(
            survey.item(*place).kind,
            Kind::Function | Kind::Class | Kind::Type | Kind::Value | Kind::Statement
        );
        is_code && !survey.text(*place).starts_with(['"', '\''])
    };
    let candidates: Vec<(Place, HashSet<String>)> = survey
        .places()
        .filter(is_candidate)
        .map(|place| (place, &words::terms(own_text(survey, place)) & &wanted))
        .collect();
    let mut holders: HashMap<&str, f32> = HashMap::new();
    candidates.iter().flat_map(|(_, terms)| terms).for_each(|term| *holders.entry(term).or_default() += 1.0);
    let rarity = |term: &String| {
        let most = (1.0 + candidates.len() as f32).ln();
        (1.0 + candidates.len() as f32 / holders.get(term.as_str()).unwrap_or(&1.0)).ln() / most
    };
    let weight = |terms: &HashSet<String>| {
        let mut shared: Vec<_> = terms.intersection(&wanted).collect();
        shared.sort();
        shared.into_iter().map(rarity).sum::<f32>()
    };

    let score = |(place, terms): &(Place, HashSet<String>)| {
        let (item, source) = (survey.item(*place), &survey.sources[place.source]);
        let name = if item.kind.defines() { item.name.rsplit('.').next().unwrap_or_default() } else { "" };
        let name_terms = words::terms(name);
        let in_parent = item.parent.as_ref().is_some_and(|parent| lowered.contains(&parent.to_lowercase()));
        let is_spelt_out = !name_terms.is_empty() && name_terms.is_subset(&wanted);
        let is_constructor = item.parent.as_deref() == Some(name);
        let mention = match name.trim_matches('_') {
            _ if is_constructor || owned.contains(name) && !is_owner_written(item) => Mention::Described,
            bare if names.contains(name) || in_parent && names.contains(bare) => Mention::Named,
            // `Table` means the class, and not a function `table`.
            _ if !written.contains(name) && taken.contains(&name.to_lowercase()) => Mention::Described,
            _ if is_only_in_phrase(name) => Mention::Described,
            _ if is_spelt_out && in_parent && item.kind == Kind::Function && name_terms.is_subset(&plain) => {
                Mention::Worded
            }
            _ if is_spelt_out && name.len() > 1 && lowered.contains(&name.to_lowercase()) => Mention::Worded,
            _ if is_spelt_out && name_terms.len() > 1 => Mention::Worded,
            _ => Mention::Described,
        };
        let in_file = files.contains(&place.source);
        let is_aside = if source.is_test(place.item) { !in_file } else { is_confined && !in_file };
        if is_aside && mention != Mention::Named {
            return None;
        }
        let by_words = 2.5 * weight(&name_terms) / (name_terms.len().max(1) as f32).sqrt()
            + weight(terms) / (1.0 + (own_text(survey, *place).len() as f32 / 1500.0)).sqrt()
            + 0.5 * weight(&words::terms(&source.path));
        let by_name = match mention {
            Mention::Named => 10.0,
            Mention::Worded if written.contains(name) => 2.5,
            Mention::Worded => 1.5,
            Mention::Described => 0.0,
        };
        // What has a body of its own is likelier to be changed than the type around it.
        let by_kind = if item.kind == Kind::Statement || name == "main" {
            0.5
        } else if matches!(item.kind, Kind::Class | Kind::Type) {
            0.7
        } else {
            1.0
        };
        let score = (by_words + by_name + f32::from(in_parent)) * by_kind * if is_aside { 0.3 } else { 1.0 };
        (score > 0.0).then_some(Ranked { place: *place, mention, score })
    };
    let mut ranked: Vec<Ranked> = candidates.iter().filter_map(score).collect();
    ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
    ranked
}

/// A class without its members.
fn own_text(survey: &Survey, place: Place) -> &str {
    let source = &survey.sources[place.source];
    let bytes = &survey.item(place).bytes;
    let end = source.members(place.item).next().map_or(bytes.end, |member| source.items[member].bytes.start);
    &source.text[bytes.start..end.max(bytes.start)]
}
