//! A guided turn's requests, and what each reply leads to.

use super::attempts::ATTEMPTS;
use super::cue::{Cue, Form};
use super::doubts::{doubts, idle_program};
use super::splice::{Change, Miss};
use super::task::Task;
use super::{Guided, Phase, Turn, request};
use crate::agent::code::Place;
use crate::agent::code::fence::{self, FENCE};
use crate::agent::code::locate::Mention;
use crate::agent::draft::Answer;
use crate::agent::{Brief, CUT_OFF, Effect, budget, history, notice, nudge, progress, replied, summary};
use crate::outline::Definition;
use crate::protocol::{Ending, Event, Live, Mode, Reply};

/// By this attempt the least doubtful change is proposed after all.
const LAST_DOUBTING_ATTEMPT: usize = 2;
/// A reply may take this many tokens more than the code that it was shown.
const REPLY_TOKENS: u32 = 1200;
/// So few words before a block only introduce it.
const LEAD_IN_BYTES: usize = 80;

impl Guided {
    pub(super) fn start_afresh(&mut self) {
        (self.attempt, self.rewritten) = (0, None);
        self.doubtful.clear();
    }

    /// Records the words of the next attempt.
    pub(super) fn prepare(&mut self, fault: Option<&str>) -> Vec<Effect> {
        self.task.aim(if self.rewritten.is_some() { 0 } else { self.attempt });
        let task = &self.task;
        let is_known = self.attempt > 0 || task.failure.is_some() || self.rewritten.is_some();
        let function = task.sole_function(self.rewritten.as_deref()).filter(|_| is_known);
        let cue = self.next_cue(function);
        let hides_code = ATTEMPTS[self.attempt].form == Form::Afresh && cue.as_ref().is_some_and(Cue::is_whole_body);
        (self.phase, self.cue) = (Phase::Prepared, cue.unwrap_or_else(|| Cue::fence(&task.fence())));
        let ask = match (task.new_file(), function.map(|place| &task.survey.item(place).name)) {
            (Some(path), _) => format!("Write all of {path}."),
            (None, Some(name)) if task.failure.is_some() => format!("Write `{name}` with its bug fixed."),
            (None, Some(name)) => format!("Write `{name}` with that change made."),
            (None, None) => "Write the code with that change made.".into(),
        };
        let attachment = task.failure_alone().filter(|_| hides_code).or_else(|| task.attachment());
        let attached = attachment.map(|attachment| Effect::Record(Event::Attached(attachment)));
        let hint =
            self.wants_change.then(|| nudge(&fault.into_iter().chain([ask.as_str()]).collect::<Vec<_>>().join("\n")));
        attached.into_iter().chain(hint).collect()
    }

    /// How to begin the reply, if more of it is known than its fence.
    fn next_cue(&self, function: Option<Place>) -> Option<Cue> {
        let task = &self.task;
        let idle = self.doubtful.last().and_then(|(_, change)| idle_program(&task.survey, &task.request, change));
        let rewriting = || Cue::function(&task.survey, function?, ATTEMPTS[self.attempt].form, &task.aim_in_words());
        let adding = || match task.added.as_ref()? {
            method if self.rewritten.as_ref() == Some(method) => Some(Cue::method(method)),
            name => Cue::new_function(task.language()?, name).filter(|_| !self.doubtful.is_empty()),
        };
        idle.as_ref().and_then(Cue::entry).or_else(rewriting).or_else(adding)
    }

    pub(super) fn ask(&mut self, turn: Turn) -> Vec<Effect> {
        self.phase = Phase::Asking;
        let mut request = request::request(turn.brief, turn.journal);
        let start = progress::this_turn(turn.journal).first().map_or(0, |entry| entry.seq);
        let has_past =
            history::split_at_summary(turn.journal).2.iter().any(|it| it.seq < start && progress::said(it).is_some());
        if has_past && !budget::surely_fits(turn.brief, &request) {
            return vec![Effect::Record(summary::compacted(turn.brief, turn.journal, start, ""))];
        }
        let shown = self.task.attachment().map_or(0, |attachment| attachment.text.len() as u32);
        request.max_tokens = (!turn.brief.model.thinking).then_some(REPLY_TOKENS + shown / 2);
        request.temperature = Some(ATTEMPTS[self.attempt].temperature);
        let is_begun = self.wants_change || self.rewritten.is_some();
        request.prefill = (is_begun && turn.brief.model.prefill).then(|| self.cue.prefill.clone());
        vec![Effect::Ask(request)]
    }

    /// The method that is wanted, if a first reply has begun on its class. A model that goes on copies the members that it
    /// was shown, and invents the others.
    fn method_strayed_from(&self, brief: &Brief, text: &str) -> Option<String> {
        let is_first = self.attempt == 0 && self.rewritten.is_none() && brief.model.prefill;
        let class =
            text.strip_prefix(FENCE).filter(|_| is_first)?.split_once('\n')?.1.strip_prefix("class ")?.trim_end();
        let Task { survey, focus, added, .. } = &self.task;
        let Some(place) = self.task.sole_function(None) else {
            let is_shown = focus.places.keys().any(|it| survey.item(*it).name == class);
            return added.clone().filter(|_| is_shown && self.task.fence() == "python");
        };
        let Definition { name, parent, .. } = survey.item(place);
        let is_certain = focus.places[&place] == Mention::Named || self.task.failure.is_some();
        (parent.as_deref() == Some(class) && is_certain).then(|| name.clone())
    }

    pub fn has_heard_enough(&self, brief: &Brief, text: &str) -> bool {
        match &self.phase {
            Phase::Probing(probing) => probing.has_heard_enough(text),
            _ if self.method_strayed_from(brief, text).is_some() => true,
            Phase::Doubting(..) | Phase::Confirming(..) => text.trim_start().len() >= "edit".len(),
            _ => request::has_overrun(text) || self.cue.rejoined(text).is_some(),
        }
    }

    pub fn answered(&mut self, turn: Turn, Answer { reply, cut_off, .. }: Answer) -> Vec<Effect> {
        match std::mem::take(&mut self.phase) {
            Phase::Probing(probing) => {
                return self.probed(turn, probing, if cut_off { Reply::default() } else { reply });
            }
            Phase::Confirming(line, change) if request::is_for_change(&reply.text) => {
                return self.offer(turn, *line, change);
            }
            Phase::Confirming(..) => return self.prepare(None),
            Phase::Doubting(result, _) if request::is_for_change(&reply.text) => return self.accept(turn, result),
            Phase::Doubting(result, Some(again)) => {
                self.phase = Phase::Doubting(result, None);
                return vec![Effect::Ask(*again)];
            }
            Phase::Doubting(..) => return self.finish(Vec::new()),
            _ => {}
        }
        if let Some(method) = self.method_strayed_from(turn.brief, &reply.text) {
            self.rewritten = Some(method);
            return [vec![Effect::Show(Live::Restarted)], self.prepare(None)].concat();
        }
        let blocks = fence::blocks(&self.cue.completed(&reply.text));
        let result = if cut_off { Err(Miss::Syntax("it was cut off".into())) } else { self.task.change(&blocks) };
        let lead_in = reply.text.trim_start().find(FENCE);
        let (has_question_mark, has_failure) = (self.task.request.contains('?'), self.task.failure.is_some());
        let is_just_code = lead_in.is_some_and(|bytes| {
            bytes == 0 || !has_question_mark && (bytes <= LEAD_IN_BYTES || self.task.new_file().is_some())
        });
        let next = match result {
            _ if self.wants_change => self.settle(turn, result),
            _ if turn.brief.mode == Mode::Plan || blocks.is_empty() && !has_failure => self.finish(Vec::new()),
            Ok(_) | Err(Miss::Shortened(_)) if is_just_code => self.accept(turn, result),
            Err(_) if lead_in == Some(0) && (has_failure || self.task.new_file().is_some()) => {
                self.accept(turn, result)
            }
            _ => {
                let only_shows_code = result.is_err() && !has_failure && self.task.has_target();
                let words = &self.task.request;
                let (opinion, again) = match has_question_mark || only_shows_code {
                    true if turn.brief.model.prefill => (
                        request::label_in_passing(turn.brief, words),
                        result.is_ok().then(|| request::label(words).into()),
                    ),
                    true => (request::label(words), None),
                    // A mend for a failing check is seldom shown only to be looked at.
                    false => (request::bare(turn.brief, words), has_failure.then(|| request::label(words).into())),
                };
                self.phase = Phase::Doubting(result, again);
                vec![Effect::Ask(opinion)]
            }
        };
        let cut_off = cut_off.then(|| notice(CUT_OFF));
        [replied(reply)].into_iter().chain(cut_off).chain(next).collect()
    }

    /// Proposes a change, or tries for a better one.
    pub(super) fn settle(&mut self, turn: Turn, result: Result<Change, Miss>) -> Vec<Effect> {
        let miss = match result {
            _ if !self.task.has_target() => {
                return self.finish(vec![notice("No file was changed. Name the file or the function to change.")]);
            }
            Ok(change) if self.failed.iter().any(|it| it.files == change.files) => {
                Miss::Doubtful("That code has failed before.".into())
            }
            Ok(change) => {
                let doubts = if self.task.failure.is_some() {
                    Vec::new()
                } else {
                    doubts(&self.task.survey, &self.task.request, &change)
                };
                let Some(first) = doubts.first() else { return self.write(turn, change) };
                self.rewritten = change.replaced.first().cloned();
                self.doubtful.push((doubts.len(), change));
                Miss::Doubtful(first.clone())
            }
            Err(miss) => miss,
        };
        if self.attempt >= LAST_DOUBTING_ATTEMPT
            && let Some((_, change)) = std::mem::take(&mut self.doubtful).into_iter().min_by_key(|(doubts, _)| *doubts)
        {
            return [vec![notice("No try was beyond doubt, so read this one with care.")], self.write(turn, change)]
                .concat();
        }
        self.retry(turn, &miss.to_string(), matches!(miss, Miss::Syntax(_)).then(|| miss.to_string()))
    }

    /// `why` is for the user, and `fault` for the model.
    pub(super) fn retry(&mut self, turn: Turn, why: &str, fault: Option<String>) -> Vec<Effect> {
        self.attempt += 1;
        if self.attempt == ATTEMPTS.len() {
            let message = format!(
                "No working change in {} tries. {why} Name the function and say exactly what should change, \
                 or use a larger model.",
                self.attempt
            );
            return self.give_up(turn, Ending::Stuck { message });
        }
        [vec![notice(format!("{why} Trying again."))], self.prepare(fault.as_deref())].concat()
    }
}
