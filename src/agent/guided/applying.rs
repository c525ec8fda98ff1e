//! A guided turn from the proposal on: what each decision and each check's result leads to.

use serde_json::json;

use super::splice::{Change, Miss};
use super::{Guided, Phase, Turn, calling, check, failure, files, has_failed};
use crate::agent::code::Source;
use crate::agent::{Effect, notice, progress};
use crate::outline::Language;
use crate::protocol::{Decision, Ending, Outcome, Status};

impl Guided {
    pub(super) fn write(&mut self, turn: Turn, change: Change) -> Vec<Effect> {
        let Some(call) = self.files.call(&self.task.survey, &change) else {
            return self.settle(turn, Err(Miss::Unchanged));
        };
        let dropped = (!change.dropped.is_empty())
            .then(|| notice(format!("Left out changes that nobody asked for, to {}.", change.dropped.join(", "))));
        self.phase = Phase::Writing(change);
        dropped.into_iter().chain([calling(turn, vec![call])]).collect()
    }

    pub(super) fn written(&mut self, turn: Turn, outcome: Outcome, change: Change) -> Vec<Effect> {
        let decision = progress::last_decision(turn.journal);
        match (outcome.status, decision) {
            (Status::Done, _) => {}
            (Status::Rejected, Some(Decision::Reject { reason })) if !reason.trim().is_empty() => {
                self.task.add_to_request(reason);
                self.failed.push(change);
                self.start_afresh();
                return self.prepare(Some(reason));
            }
            (Status::Rejected, _) => return self.give_up(turn, Ending::Done),
            (Status::Failed, _) => return self.fell_short(turn, change, &outcome.output),
            _ => return self.give_up(turn, Ending::Failed { message: outcome.output }),
        }
        self.files.wrote(&self.task.survey, &change);
        let compiler = change.files.keys().find_map(|path| check::compiler(&self.task.survey, &Source::new(path, "")));
        match (self.task.check.clone(), compiler.filter(|_| turn.brief.commands_run_unasked)) {
            // What the user has reworked is theirs, and is neither tried again nor taken back.
            (Some(check), _) if matches!(decision, Some(Decision::Approve(review)) if !review.hunks.is_empty()) => {
                self.run(turn, &check, Phase::Over(Ending::Done))
            }
            _ if self.has_more_files() => self.finish(Vec::new()),
            (Some(check), _) => self.run(turn, &check, Phase::Checking(change)),
            (None, Some(compiler)) => self.run(turn, &compiler, Phase::Compiling(change)),
            (None, None) => self.finish(Vec::new()),
        }
    }

    pub(super) fn checked(&mut self, turn: Turn, outcome: Outcome, change: Change) -> Vec<Effect> {
        if !has_failed(&outcome) {
            let verdict =
                if outcome.exit_code == Some(0) { "The check passes." } else { "The change has not been checked." };
            return self.finish(vec![notice(verdict)]);
        }
        if self
            .task
            .failure
            .as_ref()
            .is_some_and(|before| failure::got_further(&self.task.survey, before, &outcome.output))
        {
            self.task.failure = Some(outcome.output);
            self.start_afresh();
            return [
                vec![notice("The check gets further, and fails on something else.")],
                self.look(Phase::Tracing(None)),
            ]
            .concat();
        }
        self.fell_short(turn, change, &failure::gist(&self.task.survey, &outcome.output))
    }

    pub(super) fn fell_short(&mut self, turn: Turn, change: Change, error: &str) -> Vec<Effect> {
        self.failed.push(change);
        let is_known = self.task.failure.as_ref().is_some_and(|it| failure::gist(&self.task.survey, it) == error);
        self.retry(turn, "That change fails.", (!is_known).then(|| format!("An earlier try failed with: {error}")))
    }

    /// Takes back whatever was written, so that no half-fix stays.
    pub fn give_up(&mut self, turn: Turn, ending: Ending) -> Vec<Effect> {
        self.phase = Phase::Over(ending);
        let calls = self.files.reverting_calls();
        if calls.is_empty() {
            Vec::new()
        } else {
            vec![notice("Taking back the change that did not work."), calling(turn, calls)]
        }
    }

    fn has_more_files(&self) -> bool {
        self.wants_change && self.task.survey.absent.iter().filter(|path| Language::of(path).is_some()).count() > 1
    }

    /// Ends the turn, or goes on to the next new file that the request names.
    pub(super) fn finish(&mut self, effects: Vec<Effect>) -> Vec<Effect> {
        self.phase = Phase::Over(Ending::Done);
        if !self.has_more_files() {
            return effects;
        }
        self.files.keep();
        self.start_afresh();
        self.look(Phase::Tracing(None))
    }

    pub(super) fn run(&mut self, turn: Turn, command: &str, phase: Phase) -> Vec<Effect> {
        self.phase = phase;
        vec![calling(turn, vec![files::call("shell_run", json!({"command": command}))])]
    }
}
