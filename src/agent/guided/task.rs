//! What a guided turn knows of its job: the request, the code in view, and the failure to be fixed.

use super::attempts::ATTEMPTS;
use super::focus::{Focus, new_function};
use super::splice::{self, Change, Miss};
use super::{check, failure};
use crate::agent::code::fence::Block;
use crate::agent::code::locate::{self, Mention};
use crate::agent::code::{Place, Source, Survey, words};
use crate::outline::{Kind, Language};
use crate::protocol::{Attachment, AttachmentKind};
use crate::text::one_line;

const OVERVIEW_CHARS: usize = 300;
const MOST_SUSPECTS: usize = 3;

/// A request whose best match scores less is taken to be about the last turn's code.
const STANDS_ALONE: f32 = 1.5;

#[derive(Debug, Default)]
pub struct Task {
    /// The user's words.
    pub request: String,
    /// The last turn's request and the files that it changed.
    pub earlier: String,
    pub survey: Survey,
    pub focus: Focus,
    /// The command that decides whether a change is right.
    pub check: Option<String>,
    /// That command's output, if making it pass is the job.
    pub failure: Option<String>,
    /// The function that the request asks for and the project lacks.
    pub added: Option<String>,
}

impl Task {
    pub fn query(&self) -> String {
        [Some(&self.request), Some(&self.earlier), self.check.as_ref(), self.failure.as_ref()]
            .into_iter()
            .flatten()
            .fold(String::new(), |all, it| all + it + "\n")
    }

    pub fn take_in(&mut self, mut survey: Survey) {
        let named = words::paths(&self.request);
        survey.absent.retain(|path| named.contains(path.as_str()));
        self.added = new_function(&survey, &self.request);
        self.survey = survey;
    }

    pub fn add_to_request(&mut self, words: &str) {
        self.request.extend(["\n", words]);
        self.added = new_function(&self.survey, &self.request);
    }

    /// The command in the request. One outside backticks may have lost arguments, so it must need none.
    pub fn named_command(&self) -> Option<String> {
        let takes_arguments = |source: usize| {
            ["argv", "Args", "args", "stdin", "input("].iter().any(|it| self.survey.sources[source].text.contains(it))
        };
        check::named_in(&self.request, &self.survey).find(|command| {
            let is_whole = self.request.contains(&format!("`{command}`"));
            let is_unknown = || words::paths(command).iter().any(|path| self.survey.find(path).is_none());
            is_whole
                || check::only_checks(command)
                || !(is_unknown() || self.survey.named_in(command).into_iter().any(takes_arguments))
        })
    }

    /// How to run the tests that the request names, if it names nothing else.
    pub fn named_test(&self) -> Option<String> {
        let names_tests = match self.survey.named_in(&self.request)[..] {
            [] => words::terms(&self.request).contains("test"),
            [file] => self.survey.sources[file].is_test_file(),
            _ => false,
        };
        let is_all = words::code_names(&words::without_paths(&self.request)).is_empty() && !self.names_its_code();
        check::usual(&self.survey, &self.request).filter(|_| is_all && names_tests)
    }

    /// The words that say which code is meant.
    fn subject(&self) -> String {
        let request = self
            .named_command()
            .filter(|it| check::only_checks(it))
            .map_or(self.request.clone(), |it| self.request.replace(&it, " "));
        let stands_alone = !words::paths(&request).is_empty()
            || locate::rank(&self.survey, &request).first().is_some_and(|best| best.score >= STANDS_ALONE);
        if stands_alone { request } else { format!("{request}\n{}", self.earlier) }
    }

    pub fn suspects(&self) -> Vec<Place> {
        let check = self.check.as_deref().unwrap_or_default();
        self.failure.as_ref().map(|output| failure::suspects(&self.survey, output, check)).unwrap_or_default()
    }

    /// Each attempt that fails moves the next one on to other likely code.
    pub fn aim(&mut self, attempt: usize) {
        self.focus = Focus::of(&self.survey, &self.subject(), attempt / 2);
        let is_function =
            |place: &Place| self.survey.item(*place).kind == Kind::Function && !self.survey.is_test(*place);
        let named = self.focus.places.iter().filter(|(it, mention)| **mention == Mention::Named && is_function(it));
        let mut suspects: indexmap::IndexSet<Place> = named.map(|(place, _)| *place).collect();
        let pointed = self.suspects();
        if pointed.is_empty() || self.new_file().is_some() {
            if self.failure.is_some() && self.new_file().is_none() {
                self.focus.leave_tests(&self.survey);
            }
            return;
        }
        let worded =
            self.focus.places.iter().filter(|(_, mention)| **mention == Mention::Worded).map(|(place, _)| *place);
        let (failing, others): (Vec<_>, Vec<_>) = worded.partition(|place| pointed.contains(place));
        // A question may be about other code than that which fails.
        let asked_about = others.into_iter().filter(|place| self.request.contains('?') && is_function(place));
        suspects.extend(
            failing.into_iter().chain(pointed.first().copied()).chain(asked_about).chain(pointed.iter().copied()),
        );
        let mut suspects = Vec::from_iter(suspects.into_iter().take(MOST_SUSPECTS + usize::from(attempt > 3) * 2));
        let turn = ATTEMPTS[attempt].suspect % suspects.len();
        suspects.rotate_left(turn);
        self.focus = Focus::on(&self.survey, suspects.into_iter().map(|place| (place, Mention::Described)));
    }

    /// The file to create. Beside code that exists, a missing data file is only talked about.
    pub fn new_file(&self) -> Option<&str> {
        let source = self.survey.absent.iter().find(|path| Language::of(path).is_some());
        let is_about_code = || !self.survey.named_in(&self.request).is_empty() && self.focus.home.is_some();
        source.or(self.survey.absent.first().filter(|_| !is_about_code())).map(String::as_str)
    }

    pub fn has_target(&self) -> bool {
        self.new_file().is_some() || self.focus.home.is_some()
    }

    pub fn names_its_code(&self) -> bool {
        self.focus.places.values().any(|mention| *mention > Mention::Described)
    }

    /// The function that the reply should hold, where that is known. `rewritten` is the one that an earlier reply chose.
    pub fn sole_function(&self, rewritten: Option<&str>) -> Option<Place> {
        let adds = self.added.is_some();
        let mut places = self.focus.places.iter();
        let found = match rewritten {
            _ if self.focus.passage.is_some() || self.new_file().is_some() => None,
            _ if !adds && !self.suspects().is_empty() => places.next(),
            Some(name) => places.find(|(place, _)| self.survey.item(**place).name == name),
            None => places.next().filter(|(_, mention)| **mention > Mention::Described && !adds),
        };
        found.map(|(place, _)| *place).filter(|place| self.survey.item(*place).kind == Kind::Function)
    }

    /// What the change is for, in a line.
    pub fn aim_in_words(&self) -> String {
        let gist = self.failure.as_ref().map(|output| failure::gist(&self.survey, output));
        gist.map_or(self.request.clone(), |gist| {
            format!("Fixed, so that this no longer fails: {}", gist.lines().next().unwrap_or_default())
        })
    }

    pub fn attachment(&self) -> Option<Attachment> {
        let mut parts = self.focus.shown(&self.survey);
        match (self.new_file(), self.focus.home) {
            (Some(path), _) => parts.push(format!("{path} is a new file, so it needs all of its code.")),
            (None, Some(home)) if self.focus.is_empty() => parts.push(format!(
                "{} is written in {}.",
                self.survey.sources[home].path,
                self.survey.sources[home].fence()
            )),
            _ => {}
        }
        if parts.is_empty() && self.failure.is_none() {
            parts.extend(self.overview());
        }
        parts.extend(self.failure_in_words());
        let label =
            self.new_file().map_or_else(|| self.focus.label(&self.survey), |path| format!("{path}, a new file"));
        let label = if label.is_empty() { "an overview of the project".into() } else { label };
        (!parts.is_empty()).then(|| Attachment {
            kind: AttachmentKind::Code,
            label,
            text: parts.join("\n\n"),
            ..Attachment::default()
        })
    }

    fn failure_in_words(&self) -> Option<String> {
        Some(format!("This fails:\n{}", failure::gist(&self.survey, self.failure.as_ref()?)))
    }

    pub fn failure_alone(&self) -> Option<Attachment> {
        let text = self.failure_in_words()?;
        Some(Attachment { kind: AttachmentKind::Code, label: "the failure".into(), text, ..Attachment::default() })
    }

    /// For a request that points to no code.
    fn overview(&self) -> Option<String> {
        let paths: Vec<&str> = self.survey.sources.iter().map(|source| source.path.as_str()).collect();
        let readme = self
            .survey
            .manifests
            .get("README.md")
            .map(|text| format!("\nREADME.md begins: {}", one_line(text, OVERVIEW_CHARS)));
        (!paths.is_empty())
            .then(|| format!("Files: {}{}", one_line(&paths.join(", "), OVERVIEW_CHARS), readme.unwrap_or_default()))
    }

    pub fn language(&self) -> Option<&'static Language> {
        self.new_file().map_or_else(|| self.survey.sources[self.focus.home?].language, Language::of)
    }

    pub fn fence(&self) -> String {
        let new = self.new_file().map(|path| Source::new(path, ""));
        new.as_ref().or(self.focus.home.map(|home| &self.survey.sources[home])).map_or("", Source::fence).into()
    }

    pub fn change(&self, blocks: &[Block]) -> Result<Change, Miss> {
        let request = self
            .failure
            .iter()
            .fold(self.request.clone(), |all, output| all + "\n" + &failure::gist(&self.survey, output));
        let from = |block: &Block| match self.new_file() {
            Some(path) => splice::new_file(&self.survey, path, &block.code),
            None => splice::splice(&self.survey, &self.focus, &request, &block.code, self.failure.is_some()),
        };
        let path = self.new_file().or(self.focus.home.map(|home| self.survey.sources[home].path.as_str()));
        let is_aside = |block: &&Block| {
            path.is_some_and(|path| Language::of(path).is_some())
                && ["bash", "sh", "shell", "console", "text"].contains(&block.language.as_str())
        };
        let is_fair = |change: Change| {
            if self.failure.is_some() && self.changes_tests(&change) { Err(Miss::Unchanged) } else { Ok(change) }
        };
        let mut results = blocks.iter().filter(|block| !is_aside(block)).map(|block| from(block).and_then(is_fair));
        results.next().unwrap_or(Err(Miss::Fragment)).or_else(|miss| results.find(Result::is_ok).unwrap_or(Err(miss)))
    }

    pub fn changes_tests(&self, change: &Change) -> bool {
        change.files.keys().any(|path| Source::new(path, "").is_test_file())
    }

    /// Whether the request names files, and the failure lies in none of them.
    pub fn fails_elsewhere(&self) -> bool {
        let (named, suspects) = (self.survey.named_in(&self.request), self.suspects());
        let is_clear = |file: &usize| {
            let source = &self.survey.sources[*file];
            let is_blamed = self.failure.as_ref().is_some_and(|output| output.contains(&source.path));
            let may_be_cause = suspects.is_empty() || suspects.iter().any(|place| place.source == *file);
            !(is_blamed || source.is_test_file() || source.language.is_some() && may_be_cause)
        };
        !named.is_empty() && named.iter().all(is_clear)
    }

    /// Whether a failure of the project's own check is what the request and its first `change` are about.
    pub fn concerns(&self, change: &Change) -> bool {
        let output = self.failure.as_deref().unwrap_or_default();
        let is_suspect = |name: &String| self.suspects().iter().any(|it| self.survey.item(*it).name == *name);
        let is_missed = |name: &String| words::identifiers(output).any(|word| word == name);
        let was_asked_for = |name: &String| !words::terms(name).is_disjoint(&words::terms(&self.request));
        let is_about_more =
            self.names_its_code() || self.new_file().is_some() || change.added.iter().any(was_asked_for);
        change.replaced.iter().any(is_suspect) || change.added.iter().any(is_missed) || !is_about_more
    }
}
