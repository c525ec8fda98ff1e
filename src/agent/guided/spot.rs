//! Finds the one line of a function that a request is about, and judges a model's small change to it.
//!
//! A weak model that writes out a long function copies the line that it should change, and spoils others.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::focus::{is_constructor, new_function};
use super::splice::Change;
use super::{imports, values};
use crate::agent::code::locate::{self, Mention};
use crate::agent::code::{Place, Source, Survey, lexer, words};
use crate::outline::{Kind, Language};

/// A line stands out if it scores this many times more than any other.
const CLEAR_LEAD: f32 = 1.3;
/// What a word for a line's role counts, beside a word that is in it.
const ROLE_WEIGHT: f32 = 0.5;
/// What a line scores for being the whole body, so that it stands out where no word decides.
const WHOLE_BODY_SCORE: f32 = 0.1;
/// The words that leave a function. All but the first raise an error.
pub const EXITS: [&str; 4] = ["return", "raise", "throw", "panic"];

/// A function that a request names, and what may be tried on it.
#[derive(Debug, Clone)]
pub struct Spot {
    pub place: Place,
    /// The line that stands out, without its indentation and comment.
    pub line: Option<Range<usize>>,
    /// The first line of the body.
    body: Range<usize>,
    /// The request's values, and the names in it that are neither the function's nor its class's.
    given: Vec<String>,
}

struct Line {
    bytes: Range<usize>,
    in_signature: bool,
}

fn lines(survey: &Survey, place: Place) -> Vec<Line> {
    let (source, item) = (&survey.sources[place.source], survey.item(place));
    let Some(language) = source.language else { return Vec::new() };
    let (mut offset, mut brackets, mut in_signature) = (item.head, 0, true);
    let mut lines = Vec::new();
    for line in lexer::masked(language, &source.text[item.head..item.bytes.end]).split_inclusive('\n') {
        let (code, start) = (line.trim(), offset + line.len() - line.trim_start().len());
        if code.contains(char::is_alphanumeric) {
            lines.push(Line { bytes: start..start + code.len(), in_signature });
        }
        brackets += code.matches('(').count() as i32 - code.matches(')').count() as i32;
        in_signature &= brackets > 0 || !code.ends_with([':', '{']);
        offset += line.len();
    }
    lines
}

fn has_word(code: &str, wanted: &[&str]) -> bool {
    words::identifiers(&values::without_strings(code)).any(|word| wanted.contains(&word))
}

fn invents_field(source: &Source, code: &str) -> bool {
    let mut fields = ["self.", "this."].into_iter().flat_map(|owner| code.split(owner).skip(1));
    fields.any(|after| words::identifiers(after).next().is_some_and(|field| !has_word(&source.text, &[field])))
}

/// The words that people use for such a line, whatever it holds.
fn roles(code: &str, line: &Line, builds: bool, ends: bool) -> HashSet<String> {
    let roles = [
        (line.in_signature, "argument parameter"),
        (line.in_signature && code.contains('='), "default"),
        (has_word(code, &EXITS[1..]), "raise throw error exception message"),
        (has_word(code, &EXITS[..1]) || ends && !line.in_signature, "return give result"),
        (["''", "\"\"", "[]", "{}"].iter().any(|nothing| code.contains(nothing)), "empty blank string list"),
        (builds, "constructor initial default"),
    ];
    roles.into_iter().filter(|(has, _)| *has).flat_map(|(_, role)| words::terms(role)).collect()
}

/// The functions that the request names. With a value to go by, a class stands for its methods.
fn functions(survey: &Survey, request: &str, has_values: bool) -> Vec<Place> {
    let ranked = locate::rank(survey, request);
    let of_kind =
        |kind| ranked.iter().filter(move |it| it.mention > Mention::Described && survey.item(it.place).kind == kind);
    let most = of_kind(Kind::Function).map(|it| it.mention).max();
    let is_value = |it: &locate::Ranked| survey.item(it.place).kind == Kind::Value;
    if ranked.first().is_some_and(is_value) || ranked.iter().any(|it| is_value(it) && it.mention == Mention::Named) {
        return Vec::new();
    }
    let classes = of_kind(Kind::Class).filter(|_| has_values && most.is_none()).map(|it| it.place);
    let members = classes
        .flat_map(|class| survey.sources[class.source].members(class.item).map(move |item| Place { item, ..class }));
    let named = of_kind(Kind::Function).filter(|it| Some(it.mention) == most).map(|it| it.place);
    named.chain(members.filter(|it| survey.item(*it).kind == Kind::Function)).collect()
}

/// The functions' lines, the best first. A `wanted` term counts for less the more lines have it.
fn scored_lines(
    survey: &Survey,
    functions: &[Place],
    wanted: &HashSet<String>,
    has_values: bool,
) -> Vec<(f32, Place, Range<usize>)> {
    let (mut candidates, mut holders) = (Vec::new(), HashMap::<String, f32>::new());
    for &place in functions {
        let (lines, source, item) = (lines(survey, place), &survey.sources[place.source], survey.item(place));
        let has_one_statement = lines.iter().filter(|line| !line.in_signature).count() == 1;
        for (index, line) in lines.iter().enumerate() {
            let code = &source.text[line.bytes.clone()];
            let is_tail = source.fence() == "rust" && index + 1 == lines.len();
            let own = words::terms(&code.replacen(&item.name, "", usize::from(index == 0)));
            let roles = roles(code, line, is_constructor(item), is_tail).into_iter().map(|it| (it, ROLE_WEIGHT));
            let mut weights: HashMap<_, _> = own.into_iter().map(|term| (term, 1.0)).chain(roles).collect();
            weights.retain(|term, _| wanted.contains(term));
            weights.keys().for_each(|term| *holders.entry(term.clone()).or_default() += 1.0);
            let factor = if has_values && values::any_in(code) { 1.0 + ROLE_WEIGHT } else { 1.0 };
            let least = if has_one_statement && !line.in_signature { WHOLE_BODY_SCORE } else { 0.0 };
            candidates.push((place, line.bytes.clone(), weights, factor, least));
        }
    }
    let scored = candidates.into_iter().map(|(place, bytes, weights, factor, least)| {
        (least + factor * weights.iter().map(|(term, weight)| weight / holders[term]).sum::<f32>(), place, bytes)
    });
    let mut scored: Vec<_> = scored.collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored
}

impl Spot {
    pub fn find(survey: &Survey, request: &str) -> Option<Self> {
        let prose = words::without_paths(request);
        let (values, bare) = (values::all(&prose), values::without_strings(&prose));
        let names = words::code_names(&bare);
        let is_new = |name: &&str| !survey.sources.iter().any(|source| source.text.contains(name));
        let mut lower_case = names.iter().filter(|name| !name.starts_with(char::is_uppercase));
        if lower_case.any(is_new) || new_function(survey, request).is_some() {
            return None;
        }
        let functions = functions(survey, request, !values.is_empty());
        let owners = functions.iter().map(|it| survey.item(*it)).flat_map(|it| it.parent.iter().chain([&it.name]));
        let owners: HashSet<&str> = owners.map(|name| name.trim_matches('_')).collect();
        let is_telling = |word: &&str| !owners.contains(word) && !values::is_constant(word);
        let wanted = words::terms(
            &bare.split(|c: char| !c.is_alphanumeric() && c != '_').filter(is_telling).collect::<Vec<_>>().join(" "),
        );

        let scored = scored_lines(survey, &functions, &wanted, !values.is_empty());
        let (best, place, bytes) = scored.first()?.clone();
        let stands_out = best > 0.0 && scored.get(1).is_none_or(|second| best >= CLEAR_LEAD * second.0);
        let body = lines(survey, place).into_iter().find(|line| !line.in_signature)?.bytes;
        let given = values.into_iter().chain(names.into_iter().filter(is_telling)).map(String::from).collect();
        let spot = Self { place, line: stands_out.then_some(bytes), body, given };
        (stands_out || functions.len() == 1 && spot.has_values()).then_some(spot)
    }

    pub fn has_values(&self) -> bool {
        !self.given.is_empty()
    }

    pub fn source<'a>(&self, survey: &'a Survey) -> &'a Source {
        &survey.sources[self.place.source]
    }

    /// The first lines, up to the body.
    pub fn signature(&self, survey: &Survey, language: &Language) -> String {
        let text = &self.source(survey).text[survey.item(self.place).head..self.body.start];
        lexer::masked(language, text).trim_end().into()
    }

    /// The change of the line to `new`, if that brings in what the request gives and loses nothing else.
    pub fn replaced(&self, survey: &Survey, request: &str, new: &str) -> Option<Change> {
        let (source, item, bytes) = (self.source(survey), survey.item(self.place), self.line.clone()?);
        let language = source.language?;
        let new = &new[..lexer::masked(language, new).trim_end().len()];
        let old = &source.text[bytes.clone()];
        let names = |code: &str| {
            let code = values::without_strings(&lexer::masked(language, code));
            words::identifiers(&code)
                .filter(|word| !values::is_constant(word))
                .map(String::from)
                .collect::<HashSet<_>>()
        };
        let rest = names(&[&source.text[item.head..bytes.start], &source.text[bytes.end..item.bytes.end]].concat());
        let (was, now, asked) = (names(old), names(new), words::terms(request));
        let is_asked = |name: &String| words::terms(name).is_subset(&asked);
        let is_swap =
            was.len() == now.len() && matches!(Vec::from_iter(now.difference(&was))[..], [new] if is_asked(new));
        // A name that other lines have too needs changing there as well, and a new parameter needs using.
        let is_whole = was.difference(&now).all(|lost| (is_swap || is_asked(lost)) && !rest.contains(lost))
            && (bytes.start >= self.body.start || now.is_subset(&was));
        let is_brought_in = |it: &String| values::count(new, it) > values::count(old, it);
        let has_given = self.given.iter().all(|it| values::holds(new, it) || values::holds(old, it))
            && (values::all(request).is_empty() || self.given.iter().any(is_brought_in));
        let differs = lexer::essence(language, old) != lexer::essence(language, new);
        (is_whole && has_given && differs && !invents_field(source, new)).then(|| self.change(survey, bytes, new))?
    }

    /// The change that begins the body with `guard`, if that tests an argument and leaves with a value of the request's.
    pub fn guarded(&self, survey: &Survey, guard: &str) -> Option<Change> {
        let (source, item) = (self.source(survey), survey.item(self.place));
        let language = source.language?;
        let code = lexer::masked(language, guard);
        let (test, exit) = code.split_at(EXITS.iter().filter_map(|word| code.find(word)).min()?);
        let arguments: Vec<_> = words::identifiers(&item.signature).filter(|word| *word != item.name).collect();
        let fits = has_word(test, &[&arguments[..], &["this"]].concat())
            && self.given.iter().all(|it| values::holds(&code, it))
            && self.given.iter().any(|it| values::holds(exit, it))
            && !invents_field(source, &code);
        let indent = source.indent_at(self.body.start);
        let mut start = self.body.start - indent.len();
        while let Some(above) =
            source.text[..start].lines().next_back().filter(|it| it.trim().starts_with(language.comment))
        {
            start -= above.len() + 1;
        }

        let unit = super::merge::indent_unit(language, &source.text);
        let guard = super::merge::reindented(language, guard, indent, unit.as_deref());
        fits.then(|| self.change(survey, start..start, &format!("{}\n", guard.trim_end())))?
    }

    fn change(&self, survey: &Survey, bytes: Range<usize>, code: &str) -> Option<Change> {
        let Source { path, text, .. } = self.source(survey);
        let edited = [&text[..bytes.start], code, &text[bytes.end..]].concat();
        let edited = imports::completed(Source::new(path, &edited), &Source::new(path, ""), code);
        let replaced = vec![survey.item(self.place).name.clone()];
        crate::outline::syntax_error(path, &edited).is_none().then(|| Change {
            files: [(path.clone(), edited)].into(),
            replaced,
            ..Change::default()
        })
    }
}
