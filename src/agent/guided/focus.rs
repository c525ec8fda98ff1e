//! Chooses the little code that a weak model is shown, which is also all that it may change.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use crate::agent::code::locate::{self, Mention};
use crate::agent::code::{Place, Source, Survey, fence, lexer, words};
use crate::outline::{Definition, Kind, Language};
use crate::text::one_line;

/// A small model does worse the more it is shown, whatever its window.
const SHOWN_BYTES: usize = 1400;
/// A class or a script up to this size is shown whole.
const SMALL_BYTES: usize = 700;
/// More than this cannot be written out again reliably.
const REWRITABLE_BYTES: usize = 3500;
const PASSAGE_LINES: usize = 24;
const REMARK_CHARS: usize = 160;
const CONSTRUCTORS: [&str; 3] = ["__init__", "constructor", "new"];

#[derive(Debug, Clone, Default)]
pub struct Focus {
    /// What is shown, the likeliest first.
    pub places: IndexMap<Place, Mention>,
    /// The source that new definitions go into.
    pub home: Option<usize>,
    /// Bytes of `home` that are shown and replaced as plain lines, where definitions do not serve.
    pub passage: Option<Range<usize>>,
}

impl Focus {
    /// `passed_over` skips that many of the likeliest definitions, unless the request names them.
    pub fn of(survey: &Survey, request: &str, passed_over: usize) -> Self {
        let mut ranked = locate::rank(survey, request);
        let files = survey.named_in(request);
        let likeliest_source = ranked.first().map(|best| best.place.source);
        let is_new_file = survey.absent.iter().any(|path| Language::of(path).is_some() || files.is_empty());
        ranked.retain(|it| !is_new_file || it.mention == Mention::Named || files.contains(&it.place.source));
        if ranked.first().is_some_and(|best| best.mention == Mention::Described) {
            ranked.drain(..passed_over.min(ranked.len() - 1));
        }
        let adds = new_function(survey, request).is_some();
        // What only shares words with a function that is yet to be written would be copied out beside it.
        if adds {
            ranked.retain(|it| {
                it.mention == Mention::Named || matches!(survey.item(it.place).kind, Kind::Class | Kind::Type)
            });
        }
        let best = ranked.first().map_or(0.0, |best| best.score);
        let likely = ranked.iter().take(3).filter(|it| it.mention == Mention::Named || it.score >= best * 0.7);
        let mut focus = Self::on(survey, likely.map(|it| (it.place, it.mention)));
        let mentions = ranked.iter().filter_map(|it| Some((focus.places.get_index_of(&it.place)?, it.mention)));
        mentions.collect::<Vec<_>>().into_iter().for_each(|(index, mention)| focus.places[index] = mention);

        let in_named_file = focus.home.filter(|home| files.contains(home));
        let only_source = || {
            let mut code = (0..survey.sources.len())
                .filter(|&it| survey.sources[it].language.is_some() && !survey.sources[it].is_test_file());
            code.next().filter(|_| code.next().is_none() && !is_new_file)
        };
        focus.home = in_named_file
            .or(files.first().copied())
            .or(focus.home)
            .or(likeliest_source.filter(|_| !is_new_file))
            .or_else(only_source);
        let Some(home) = focus.home.filter(|home| !is_new_file || files.contains(home)) else { return focus };
        let source = &survey.sources[home];
        let is_script = source.text.len() <= REWRITABLE_BYTES
            && source.items.iter().all(|it| !it.kind.defines() || it.kind == Kind::Value)
            && source.items.iter().any(|it| it.kind == Kind::Statement);
        if source.language.is_none() || is_script {
            focus.passage = Some(passage(source, 0..source.text.len(), request));
        } else if let Some(&first) = focus.places.keys().next().filter(|first| first.source == home) {
            let (bytes, whole) = (&survey.item(first).bytes, source.whole(first.item));
            if source.members(first.item).next().is_none() && abridged(source, whole).len() > REWRITABLE_BYTES {
                focus.passage = Some(passage(source, bytes.end - whole.len()..bytes.end, request));
            }
        } else if focus.places.is_empty() && source.text.len() <= SHOWN_BYTES {
            let all = survey
                .places()
                .filter(|it| it.source == home && survey.item(*it).kind.defines() && !survey.is_test(*it));
            focus.places = all.map(|place| (place, Mention::Described)).collect();
            if adds {
                // A model copies all that it sees, so of the other functions it gets one, as a sample of the style.
                let is_function =
                    |place: &Place| survey.item(*place).kind == Kind::Function && !is_constructor(survey.item(*place));
                let sample =
                    focus.places.keys().copied().filter(is_function).min_by_key(|place| survey.text(*place).len());
                focus.places.retain(|place, _| !is_function(place) || Some(*place) == sample);
            }
        } else if focus.places.is_empty() {
            let classes = survey.places().filter(|it| it.source == home && survey.item(*it).kind == Kind::Class);
            let is_only_place = source.language.is_some_and(|language| language.only_methods);
            focus.places =
                Self::on(survey, classes.take(usize::from(is_only_place)).map(|it| (it, Mention::Described))).places;
        }
        focus
    }

    /// The given definitions while there is room, then what they cannot be understood without.
    pub fn on(survey: &Survey, wanted: impl IntoIterator<Item = (Place, Mention)>) -> Self {
        let mut places = IndexMap::new();
        let size = |place: Place| {
            let source = &survey.sources[place.source];
            if source.members(place.item).next().is_some() { 0 } else { abridged(source, survey.text(place)).len() }
        };
        let mut used = 0;
        let mut add = |places: &mut IndexMap<_, _>, place, mention| {
            let room = if mention == Mention::Named { REWRITABLE_BYTES } else { SHOWN_BYTES };
            if !places.contains_key(&place) && (places.is_empty() || used + size(place) <= room) {
                used += size(place);
                places.insert(place, mention);
            }
        };
        wanted.into_iter().for_each(|(place, mention)| add(&mut places, place, mention));
        for place in places.keys().copied().collect::<Vec<_>>() {
            needed_by(survey, place).into_iter().for_each(|needed| add(&mut places, needed, Mention::Described));
        }
        Self { home: places.keys().next().map(|first: &Place| first.source), places, passage: None }
    }

    /// A failing test is not put right by changing it.
    pub fn leave_tests(&mut self, survey: &Survey) {
        self.places.retain(|place, _| !survey.is_test(*place));
        if self.home.is_none_or(|home| survey.sources[home].is_test_file()) {
            let other = || survey.sources.iter().position(|it| it.language.is_some() && !it.is_test_file());
            (self.home, self.passage) = (self.places.keys().next().map(|place| place.source).or_else(other), None);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty() && self.passage.is_none()
    }

    pub fn label(&self, survey: &Survey) -> String {
        let names = self.places.keys().filter(|_| self.passage.is_none()).map(|&it| survey.item(it).qualified_name());
        let names: IndexSet<_> = self.home.iter().map(|&home| survey.sources[home].path.clone()).chain(names).collect();
        one_line(&Vec::from_iter(names).join(" · "), 100)
    }

    /// A code block for each file.
    pub fn shown(&self, survey: &Survey) -> Vec<String> {
        let quoted = |source: &Source, code: &str| fence::quoted(&source.path, source.fence(), code);
        if let (Some(home), Some(passage)) = (self.home, &self.passage) {
            return vec![quoted(&survey.sources[home], &survey.sources[home].text[passage.clone()])];
        }
        let files: IndexSet<usize> = self.places.keys().map(|place| place.source).collect();
        let block = |&file: &usize| {
            let source = &survey.sources[file];
            let items = self.places.keys().filter(|place| place.source == file).map(|place| place.item);
            quoted(source, &excerpt(source, items.collect()))
        };
        files.iter().rev().map(block).collect()
    }
}

/// What the request writes a call to, and the project lacks.
pub fn new_function(survey: &Survey, request: &str) -> Option<String> {
    let is_unknown = |name: &str| !survey.sources.iter().any(|it| !it.is_test_file() && has_code_word(it, name));
    let prose = words::without_paths(request);
    words::code_names(&prose)
        .into_iter()
        .find(|it| request.contains(&format!("{it}(")) && is_unknown(it))
        .map(String::from)
}

fn has_code_word(source: &Source, word: &str) -> bool {
    let in_code = |language| lexer::tokens(language, &source.text).iter().any(|(_, token)| *token == word);
    source.text.contains(word) && source.language.is_none_or(in_code)
}

pub fn is_constructor(item: &Definition) -> bool {
    CONSTRUCTORS.contains(&item.name.as_str()) || item.parent.as_ref() == Some(&item.name)
}

/// A class's members, a method's fields, and the constants and types that a function uses.
fn needed_by(survey: &Survey, place: Place) -> Vec<Place> {
    let (source, item) = (&survey.sources[place.source], survey.item(place));
    let is_class = item.kind.has_members() || item.kind == Kind::Type;
    let used: IndexSet<&str> = words::identifiers(survey.text(place)).collect();
    let class = if is_class { Some(&item.name) } else { item.parent.as_ref() };
    let members = || source.items.iter().filter(|other| other.parent.is_some() && other.parent.as_ref() == class);
    let is_small =
        members().map(|it| abridged(source, &source.text[it.bytes.clone()]).len()).sum::<usize>() <= SMALL_BYTES;
    let is_needed = |&index: &usize| {
        let other = &source.items[index];
        let is_sibling = other.parent.is_some() && other.parent.as_ref() == class;
        let builds = is_sibling && is_constructor(other);
        let is_data = matches!(other.kind, Kind::Value | Kind::Type) && other.bytes.len() <= SMALL_BYTES / 2;
        if is_class {
            is_sibling && (is_small || builds || is_data)
        } else {
            builds && other.bytes.len() <= SMALL_BYTES / 3
                || is_data
                    && (other.parent.is_none() || is_sibling)
                    && (used.contains(other.name.as_str()) || Some(&other.name) == class)
        }
    };
    (0..source.items.len()).filter(is_needed).map(|item| Place { item, ..place }).collect()
}

/// The items in the order of the file, each member inside its class's first and last line.
fn excerpt(source: &Source, mut items: Vec<usize>) -> String {
    items.extend(items.iter().filter_map(|&item| source.container(item)).collect::<Vec<_>>());
    items.sort_unstable();
    items.dedup();
    let is_outermost = |item: &&usize| source.container(**item).is_none_or(|outer| !items.contains(&outer));
    let shown = items.iter().filter(is_outermost).map(|&item| nested(source, item, &items));
    shown.collect::<Vec<_>>().join("\n\n")
}

fn nested(source: &Source, item: usize, shown: &[usize]) -> String {
    if source.members(item).next().is_none() {
        return abridged(source, source.whole(item));
    }
    let definition = &source.items[item];
    let members = source.members(item).filter(|it| shown.contains(it)).map(|member| nested(source, member, shown));
    let members = members.collect::<Vec<_>>().join("\n\n");
    let indent = source.indent_at(definition.head);
    let header = definition.signature.split('{').next().unwrap_or_default().trim_end();
    match source.language.is_some_and(|language| language.indented) {
        true => format!("{indent}{header}\n{members}"),
        false => format!("{indent}{header} {{\n{members}\n{indent}}}"),
    }
}

/// A model copies out what it is shown, so long documentation is cut to its first sentence.
pub fn abridged(source: &Source, code: &str) -> String {
    let Some(language) = source.language else { return code.into() };
    let mut runs: Vec<lexer::Remark> = Vec::new();
    for remark in lexer::remarks(language, code) {
        match runs.last_mut() {
            Some(run)
                if !run.is_docstring
                    && !remark.is_docstring
                    && code[run.bytes.end..remark.bytes.start].trim().is_empty() =>
            {
                run.bytes.end = remark.bytes.end
            }
            _ => runs.push(remark),
        }
    }
    let mut abridged = code.to_owned();
    for run in runs.into_iter().rev().filter(|run| code[run.bytes.clone()].matches('\n').count() > 1) {
        let lines =
            code[run.bytes.clone()].lines().map(|line| line.trim_matches([' ', '\t', '/', '*', '#', '"', '\'']));
        let paragraph: Vec<_> = lines.skip_while(|line| line.is_empty()).take_while(|line| !line.is_empty()).collect();
        let paragraph = paragraph.join(" ");
        let sentence = one_line(paragraph.split_inclusive(". ").next().unwrap_or_default(), REMARK_CHARS);
        let short = if run.is_docstring {
            format!("\"\"\"{sentence}\"\"\"")
        } else {
            format!("{} {sentence}", language.comment)
        };
        abridged.replace_range(run.bytes, &short);
    }
    abridged
}

/// All of `within` if it is short, else the lines around the one that shares most with the request.
fn passage(source: &Source, within: Range<usize>, request: &str) -> Range<usize> {
    if within.len() <= SHOWN_BYTES {
        return within;
    }
    let wanted = words::terms(&words::without_paths(request));
    let lines: Vec<&str> = source.text[within.clone()].split_inclusive('\n').collect();
    let shared = |line: &usize| words::terms(lines[*line]).intersection(&wanted).count();
    let first = (0..lines.len()).rev().max_by_key(shared).unwrap_or(0).saturating_sub(PASSAGE_LINES / 2);
    let offset = |line: usize| within.start + lines.iter().take(line).map(|line| line.len()).sum::<usize>();
    offset(first)..offset(first + PASSAGE_LINES)
}
