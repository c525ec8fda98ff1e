//! Reads a code block as definitions on offer, and picks out the ones that were asked for.

use std::collections::HashSet;

use super::focus::{Focus, is_constructor};
use super::merge::{indentation, reindented};
use super::splice::Miss;
use crate::agent::code::locate::Mention;
use crate::agent::code::{Place, Source, Survey, lexer, words};
use crate::outline::{Definition, Kind, Language};

const WRAPPER: &str = "_Members";

/// A code block, with the code that it answers.
pub struct Offers<'a> {
    pub survey: &'a Survey,
    pub focus: &'a Focus,
    pub request: &'a str,
    pub language: &'static Language,
    pub block: Source,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Offer {
    /// An item of the block.
    pub item: usize,
    pub namesake: Option<Place>,
}

/// The block as a source like `home`. Methods without their class are put in one.
pub fn parse(home: &Source, language: &Language, code: &str) -> Result<Source, Miss> {
    let code = code.trim_start_matches('\n');
    let code = if indentation(code).is_empty() { code.into() } else { reindented(language, code, "", None) };
    let Some(error) = language.syntax_error(&code) else { return Ok(Source::new(&home.path, &code)) };
    let wrapped = format!("class {WRAPPER} {{\n{code}\n}}\n");
    match language.syntax_error(&wrapped) {
        None => Ok(Source::new(&home.path, &wrapped)),
        Some(_) => Err(Miss::Syntax(error.to_string())),
    }
}

impl Offers<'_> {
    pub fn item(&self, offer: Offer) -> &Definition {
        &self.block.items[offer.item]
    }

    pub fn text(&self, offer: Offer) -> &str {
        self.block.whole(offer.item)
    }

    fn old_text(&self, offer: Offer) -> &str {
        offer.namesake.map_or("", |place| self.survey.sources[place.source].whole(place.item))
    }

    /// Each definition of the block. A class that the file already has stands for its members.
    pub fn all(&self) -> Vec<Offer> {
        let is_outermost = |&item: &usize| {
            self.block.items[item].depth == 0 || self.block.container(item).is_none() && !self.language.indented
        };
        let defining =
            (0..self.block.items.len()).filter(is_outermost).filter(|&it| self.block.items[it].kind.defines());
        defining.flat_map(|item| self.opened(item)).collect()
    }

    fn opened(&self, item: usize) -> Vec<Offer> {
        let (definition, namesake) = (&self.block.items[item], self.namesake(item));
        let members: Vec<usize> = self.block.members(item).collect();
        // Models put a method in a class of their own naming, such as `Solution`.
        let is_made_up = || {
            let is_wanted =
                words::identifiers(self.request).any(|word| word == definition.name) || definition.kind != Kind::Class;
            !is_wanted && (self.language.only_methods || members.iter().any(|&it| self.namesake(it).is_some()))
        };
        let has_members = definition.kind.has_members() || !members.is_empty();
        if has_members && (namesake.is_some() || definition.name == WRAPPER || is_made_up()) {
            return members.into_iter().flat_map(|member| self.opened(member)).collect();
        }
        vec![Offer { item, namesake }]
    }

    /// The definition that an item of the block stands for, in the files that are shown.
    pub fn namesake(&self, item: usize) -> Option<Place> {
        let new = &self.block.items[item];
        let is_open =
            |source| self.focus.home == Some(source) || self.focus.places.keys().any(|it| it.source == source);
        let has_class = |name: &String| self.survey.places().any(|it| self.survey.item(it).name == *name);
        let is_same = |place: &Place| {
            let (old, is_shown) = (self.survey.item(*place), self.focus.places.contains_key(place));
            let is_same_kind = match (old.kind, new.kind) {
                (Kind::Impl, Kind::Impl) => old.signature == new.signature,
                (Kind::Class, Kind::Class) => true,
                (Kind::Function | Kind::Value, Kind::Function | Kind::Value) => {
                    old.kind == new.kind || !self.language.only_methods && old.parent.is_none()
                }
                (old, new) => old == new,
            };
            let is_same_name =
                old.name == new.name || old.kind == Kind::Class && old.name.eq_ignore_ascii_case(&new.name);
            let is_unplaced = || new.parent.as_ref().is_none_or(|parent| !has_class(parent));
            is_same_kind
                && is_same_name
                && (old.parent == new.parent || (is_shown || self.is_member(item)) && is_unplaced())
        };
        let likeness = |place: &Place| {
            let old = self.survey.item(*place);
            let likeness = (strsim::normalized_levenshtein(&old.signature, &new.signature) * 100.0) as u32;
            (old.signature == new.signature, self.focus.places.contains_key(place), old.parent == new.parent, likeness)
        };
        self.survey.places().filter(|place| is_open(place.source)).filter(is_same).max_by_key(likeness)
    }

    /// Whether it can only be meant for a class.
    pub fn is_member(&self, item: usize) -> bool {
        let definition = &self.block.items[item];
        let takes_self = words::identifiers(&definition.signature).any(|word| word == "self" || word == "cls");
        let is_function = definition.kind == Kind::Function;
        let needs_class = self.language.only_methods && !definition.kind.has_members();
        self.block.container(item).is_some() || needs_class || is_function && takes_self
    }

    pub fn changes_code(&self, offer: Offer) -> bool {
        let (new, essence) = (self.item(offer), |text| lexer::essence(self.language, text));
        let Some(place) = offer.namesake else { return true };
        let (source, old) = (&self.survey.sources[place.source], self.survey.item(place));
        let from_head = |source: &Source, it: &Definition| {
            format!("{}{}", source.indent_at(it.head), &source.text[it.head..it.bytes.end])
        };
        let attributes = essence(&self.block.text[new.bytes.start..new.head]);
        let has_new_attributes =
            !attributes.is_empty() && attributes != essence(&source.text[old.bytes.start..old.head]);
        has_new_attributes
            || lexer::essence(self.language, &from_head(source, old))
                != lexer::essence(self.language, &from_head(&self.block, new))
    }

    /// Whether its remarks have words that the old ones lack.
    pub fn changes_remarks(&self, offer: Offer) -> bool {
        let said = |text: &str| {
            let remarks = lexer::remarks(self.language, text).into_iter();
            remarks.flat_map(|it| words::parts(&text[it.bytes]).collect::<Vec<_>>()).collect::<HashSet<_>>()
        };
        said(self.text(offer)).difference(&said(self.old_text(offer))).count() > 1
    }

    /// The identifiers that its code has and the old code had not.
    fn newly_uses(&self, offer: Offer) -> HashSet<&str> {
        let used = |text| {
            lexer::tokens(self.language, text)
                .into_iter()
                .flat_map(|(_, it)| words::identifiers(it))
                .collect::<HashSet<_>>()
        };
        &used(self.text(offer)) - &used(self.old_text(offer))
    }

    /// Of the offers that change something, those that the request asks for and those that they depend on.
    pub fn wanted(&self, changed: &[Offer], only_fixes: bool) -> Vec<Offer> {
        let name = |offer: &Offer| self.item(*offer).name.as_str();
        let shown = |offer: &Offer| offer.namesake.and_then(|place| self.focus.places.get_full(&place));
        let mention = |offer: &Offer| shown(offer).map(|(_, _, mention)| *mention);
        let prose = words::without_paths(self.request);
        let (written, code_names) = (words::identifiers(&prose).collect::<HashSet<_>>(), words::code_names(&prose));
        let is_addition = |offer: &&Offer| {
            offer.namesake.is_none()
                && (self.block.is_test_file() || !self.block.is_test(offer.item))
                && name(offer) != "main"
        };
        let is_callable = |offer: &Offer| self.item(*offer).kind != Kind::Value || self.is_member(offer.item);
        let is_requested = |it: &&Offer| {
            code_names.contains(name(it))
                || written.contains(name(it)) && (is_callable(it) || name(it).chars().all(char::is_uppercase))
        };

        let mut wanted: Vec<Offer> = changed.iter().filter(is_addition).filter(is_requested).copied().collect();
        if wanted.is_empty() {
            let most = changed.iter().filter_map(mention).max().filter(|most| *most > Mention::Described);
            let meant: Vec<Offer> =
                changed.iter().filter(|it| most.is_some() && mention(it) == most).copied().collect();
            // In "make a use b", b is named only to be called.
            let is_only_called =
                |it: &Offer| meant.iter().any(|other| other != it && self.newly_uses(*other).contains(name(it)));
            wanted = meant.iter().filter(|it| !is_only_called(it)).copied().collect();
        }
        if wanted.is_empty() {
            let terms = words::terms(&prose);
            let is_spelt_out = |it: &&Offer| {
                is_callable(it)
                    && Some(words::terms(name(it))).is_some_and(|own| !own.is_empty() && own.is_subset(&terms))
            };
            wanted.extend(changed.iter().filter(is_addition).find(is_spelt_out));
        }
        if wanted.is_empty() {
            let is_function = |place: &Place| matches!(self.survey.item(*place).kind, Kind::Function | Kind::Value);
            let names_another = self.focus.places.iter().any(|(place, it)| *it == Mention::Named && is_function(place));
            let ranked = changed.iter().filter_map(|it| Some((shown(it)?.0, it)));
            // A constructor is shown beside a method only for its fields.
            let likeliest = ranked
                .filter(|(rank, it)| *rank == 0 || !is_constructor(self.item(**it)))
                .min_by_key(|(rank, _)| *rank);
            let likeliest = likeliest
                .map(|(_, offer)| offer)
                .filter(|offer| !names_another || self.item(**offer).kind == Kind::Value);
            wanted.extend(
                likeliest.or_else(|| changed.iter().filter(is_addition).find(|it| !only_fixes && is_callable(it))),
            );
        }

        let known: HashSet<&str> =
            self.focus.home.iter().flat_map(|&home| words::identifiers(&self.survey.sources[home].text)).collect();
        while let Some(next) = changed.iter().filter(|it| !wanted.contains(it)).find(|it| {
            wanted.iter().any(|other| match it.namesake {
                None => self.newly_uses(*other).contains(name(it)) && name(it) != name(other),
                // Both bring in one new name, as when a field is added and used.
                Some(_) => {
                    let is_kin = |it: &Offer| self.item(*it).kind != Kind::Function || self.item(*it).parent.is_some();
                    let is_new = |word: &&str| {
                        !known.contains(word)
                            && (*word == name(other) || is_kin(it) && is_kin(other) && self.is_field(*other, word))
                    };
                    shown(it).is_some() && self.newly_uses(**it).intersection(&self.newly_uses(*other)).any(is_new)
                }
            })
        }) {
            wanted.push(*next);
        }
        wanted.sort_by_key(|offer| offer.item);
        wanted
    }

    fn is_field(&self, offer: Offer, name: &str) -> bool {
        let tokens = lexer::tokens(self.language, self.text(offer));
        self.item(offer).kind == Kind::Type
            || tokens.windows(3).any(|it| it[0].1 == "." && it[1].1 == name && it[2].1 != "(")
    }

    /// The old and the new name, if the block is a definition that the request names, under one that it names later.
    pub fn renaming(&self) -> Option<(Place, &str)> {
        let prose = words::without_paths(self.request);
        let written_at = |name: &str| words::identifiers(&prose).position(|word| word == name);
        let is_in_block = |name: &str| self.block.items.iter().any(|item| item.name == name);
        let olds = self.focus.places.keys().filter(|it| {
            written_at(&self.survey.item(**it).name).is_some() && !is_in_block(&self.survey.item(**it).name)
        });
        let pairs = olds.flat_map(|&old| (0..self.block.items.len()).map(move |item| (old, item)));
        let mut renamed = pairs.filter(|&(old, item)| {
            let (from, to) = (&self.survey.item(old).name, &self.block.items[item].name);
            let before = lexer::essence(self.language, self.survey.sources[old.source].whole(old.item));
            let after = before.into_iter().map(|token| if token == *from { to.clone() } else { token });
            // Two names and a verb say nothing of what the code is to do, so a new body is the model's fancy.
            let is_bare = (&words::terms(&prose) - &words::terms(&format!("{from} {to}"))).len() <= 1
                && self.block.items[item].signature == self.survey.item(old).signature.replacen(from, to, 1)
                && words::identifiers(&prose).count() <= 4;
            written_at(to) > written_at(from)
                && self.namesake(item).is_none()
                && (is_bare || after.eq(lexer::essence(self.language, self.block.whole(item))))
        });
        renamed.next().map(|(old, item)| (old, self.block.items[item].name.as_str()))
    }
}
