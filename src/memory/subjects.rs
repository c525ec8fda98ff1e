//! Which subject a text is on, and who may see an item.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::{MemoryConfig, Settings, SubjectConfig};
use crate::protocol::{MemoryItem, MemoryKind, MemoryStatus};

/// Where a fact goes that fits nowhere else.
const CATCH_ALL: &str = "life_context";
/// The cosine to a subject's description that files a fact there, and that overrules other signs if it is private.
const RESEMBLES: f32 = 0.2;
const CLEARLY_RESEMBLES: f32 = 0.3;
/// Stands for the subject of something that is known only to be private.
pub const UNNAMED_PRIVATE: &str = "private";
/// In `memory.share`, it stands for messages and summaries, which have no subject.
const CONVERSATION: &str = "conversation";

/// The built-in subjects and the user's. One that the user shares is not private.
#[derive(Clone)]
pub struct Subjects {
    all: Vec<SubjectConfig>,
    shares_conversation: bool,
}

/// Lower-case words with one space before, between and after them.
fn spaced(text: &str) -> String {
    crate::text::words(text).fold(" ".into(), |spaced, word| spaced + &word.to_lowercase() + " ")
}

fn has_keyword(spaced_text: &str, keyword: &str) -> bool {
    let pattern = spaced(keyword);
    let pattern = if keyword.starts_with('*') { pattern.trim_start() } else { &pattern };
    let pattern = if keyword.ends_with('*') { pattern.trim_end() } else { pattern };
    !pattern.trim().is_empty() && spaced_text.contains(pattern)
}

impl Subjects {
    pub fn new(config: &MemoryConfig) -> Self {
        let mut all = SubjectConfig::built_in();
        for own in &config.subjects {
            match all.iter_mut().find(|subject| spaced(&subject.name) == spaced(&own.name)) {
                Some(subject) => {
                    subject.keywords.extend(own.keywords.iter().cloned());
                    subject.private |= own.private;
                    if !own.description.is_empty() {
                        subject.description = own.description.clone();
                    }
                }
                None => all.push(own.clone()),
            }
        }
        let is_shared = |name: &str| config.share.iter().any(|shared| spaced(shared) == spaced(name));
        for subject in &mut all {
            subject.private &= !is_shared(&subject.name);
        }
        Self { all, shares_conversation: is_shared(CONVERSATION) }
    }

    pub fn all(&self) -> &[SubjectConfig] {
        &self.all
    }

    /// By its name or title, or by a start that only one has.
    pub fn named(&self, name: &str) -> Result<&SubjectConfig> {
        let wanted = spaced(name);
        let mut starting = self.all.iter().filter(|subject| spaced(&subject.name).starts_with(wanted.trim_end()));
        let only = starting.next().filter(|_| starting.next().is_none());
        self.all.iter().find(|subject| spaced(&subject.name) == wanted).or(only).with_context(|| {
            let names: Vec<_> = self.all.iter().map(|subject| subject.name.as_str()).collect();
            format!("There is no subject {name:?}. Use one of {}, or add it under memory.subjects", names.join(", "))
        })
    }

    /// Those whose keywords are in `text`: private ones first, then by how many.
    pub fn mentioned(&self, text: &str) -> Vec<&SubjectConfig> {
        let text = spaced(text);
        let count = |subject: &SubjectConfig| subject.keywords.iter().filter(|word| has_keyword(&text, word)).count();
        let mut found: Vec<_> = self.all.iter().map(|subject| (subject, count(subject))).collect();
        found.retain(|(_, count)| *count > 0);
        found.sort_by_key(|(subject, count)| (subject.private, *count));
        found.into_iter().rev().map(|(subject, _)| subject).collect()
    }

    /// The subject for a fact. A private keyword outweighs a model's `suggestion`, since a slip there would leak.
    pub fn choose(&self, text: &str, suggestion: Option<&str>) -> String {
        let mentioned = self.mentioned(text);
        let suggested = suggestion.and_then(|name| self.named(name).ok());
        let private = mentioned.first().filter(|subject| subject.private).copied();
        let chosen = private.or(suggested).or(mentioned.first().copied());
        chosen.map_or(CATCH_ALL, |subject| &subject.name).into()
    }

    /// Like `choose`, but heeds the subject whose description is `nearest` in meaning, given with its cosine.
    pub fn choose_near(&self, text: &str, suggestion: Option<&str>, nearest: Option<(&SubjectConfig, f32)>) -> String {
        let is_open = suggestion.is_none() && self.mentioned(text).is_empty();
        // A project's facts show nowhere else, so a guess must not put one there, nor take one away.
        let counts = |(subject, cosine): &(&SubjectConfig, f32)| {
            let overrules =
                subject.private && *cosine >= CLEARLY_RESEMBLES && suggestion != Some(SubjectConfig::PROJECT);
            overrules || (is_open && *cosine >= RESEMBLES && subject.name != SubjectConfig::PROJECT)
        };
        let is_settled = suggestion.is_some_and(|name| self.is_private_name(name));
        let guess = nearest.filter(counts).filter(|_| !is_settled).map(|(subject, _)| subject.name.as_str());
        self.choose(text, guess.or(suggestion))
    }

    /// A subject that is no longer configured counts as private, since it may have been.
    pub fn is_private_name(&self, name: &str) -> bool {
        self.all.iter().find(|subject| subject.name == name).is_none_or(|subject| subject.private)
    }

    /// The private subjects whose keywords are in `text`.
    pub fn private_in(&self, text: &str) -> Vec<String> {
        self.mentioned(text).iter().filter(|subject| subject.private).map(|subject| subject.name.clone()).collect()
    }

    pub fn sounds_private(&self, text: &str) -> bool {
        !self.private_in(text).is_empty()
    }

    /// A fact goes by its subject alone, so that the user can move it.
    pub fn is_private(&self, item: &MemoryItem) -> bool {
        let mut names = item.touches.iter().chain(Some(&item.subject).filter(|name| !name.is_empty()));
        names.any(|name| self.is_private_name(name))
            || (item.kind != MemoryKind::Fact && self.sounds_private(&item.text))
    }

    /// Conversation is filed under no subject, and no list of words knows every illness or debt. So what was never
    /// told to a remote model is kept from one, whatever it seems to be about.
    pub fn stays_here(&self, item: &MemoryItem) -> bool {
        self.is_private(item) || !(item.kind == MemoryKind::Fact || item.disclosed || self.shares_conversation)
    }
}

/// A model or a program, and what it may be shown. Every path out of memory asks this.
#[derive(Clone)]
pub struct Audience {
    pub subjects: Subjects,
    pub workspace: PathBuf,
    /// The identity's subjects; `None` is all.
    pub only: Option<Vec<String>>,
    /// It is a remote provider or another program.
    pub outside: bool,
}

impl Audience {
    pub fn new(settings: &Settings, outside: bool) -> Self {
        let subjects = Subjects::new(&settings.config.memory);
        let resolve = |names: &Vec<String>| {
            names.iter().filter_map(|name| Some(subjects.named(name).ok()?.name.clone())).collect()
        };
        // A delegate's answer may go on to a remote model.
        let outside = outside || settings.identity.is_delegate;
        let is_off = settings.identity.no_memory || !settings.config.memory.enabled;
        let only = if is_off { Some(Vec::new()) } else { settings.identity.memory_subjects.as_ref().map(resolve) };
        Self { subjects, workspace: settings.workspace.clone(), only, outside }
    }

    /// Whether it belongs to no project, or to this one.
    pub fn is_here(&self, item: &MemoryItem) -> bool {
        item.project.as_ref().is_none_or(|project| self.workspace == *project)
    }

    pub fn may_use(&self, subject: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.iter().any(|name| name == subject))
    }

    /// Conversation has no subject and may touch any, so an identity with only some subjects sees none of it.
    pub fn may_see(&self, item: &MemoryItem) -> bool {
        item.status == MemoryStatus::Active
            && self.is_here(item)
            && self.may_use(&item.subject)
            && !(self.outside && self.subjects.stays_here(item))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keywords_file_a_fact_and_private_ones_outweigh_the_model() {
        let subjects = Subjects::new(&MemoryConfig::default());
        assert_eq!(subjects.choose("I prefer tabs", None), "preferences");
        assert_eq!(subjects.choose("My wife has arthritis", Some("life_context")), "health");
        assert_eq!(subjects.choose("The health check is at /up", Some("project")), "project");
        assert_eq!(subjects.choose("Plays the oboe", Some("music")), "life_context");
        assert_eq!(subjects.named("Personal identity").unwrap().name, "personal_identity");
        assert!(subjects.named("pr").is_err());
    }

    #[test]
    fn meaning_files_what_keywords_miss() {
        let subjects = Subjects::new(&MemoryConfig::default());
        let near = |text, suggestion, cosine| {
            subjects.choose_near(text, suggestion, Some((subjects.named("health").unwrap(), cosine)))
        };
        assert_eq!([0.1, 0.25].map(|cosine| near("I have vertigo", None, cosine)), ["life_context", "health"]);
        assert_eq!(
            [0.25, 0.35].map(|cosine| near("I have vertigo", Some("preferences"), cosine)),
            ["preferences", "health"]
        );
        assert_eq!(near("It tracks coughs", Some("project"), 0.5), "project");
    }

    #[test]
    fn only_a_shared_subject_stops_being_private() {
        let subjects = Subjects::new(&MemoryConfig { share: vec!["Health".into()], ..MemoryConfig::default() });
        assert!(!subjects.sounds_private("I have asthma") && subjects.sounds_private("My salary doubled"));
        assert!(subjects.is_private_name("one that was removed"));
    }
}
