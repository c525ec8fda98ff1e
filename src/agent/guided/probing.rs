//! Quick tries at the smallest change that may do: one line written anew, or a guard put before the body.
//! A try that comes to nothing is never shown, and the whole function is asked for instead.

use std::sync::LazyLock;

use regex::Regex;

use super::merge::indentation;
use super::splice::Change;
use super::spot::{EXITS, Spot};
use super::{Guided, Phase, Turn, request, values};
use crate::agent::code::fence::{self, FENCE};
use crate::agent::code::words;
use crate::agent::{Effect, replied};
use crate::model::ChatRequest;
use crate::protocol::{Live, Mode, Reply};
use crate::text::one_line;

const MOST_TOKENS: u32 = 96;
/// A longer request is about more than a line.
const LONGEST_REQUEST_BYTES: usize = 300;
/// By this line of its code, a model has shown which function it is writing.
const TELLING_LINES: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Probe {
    /// Whether the model would answer with code at all, and not with a new function.
    Intent,
    Line,
    /// The line again, begun as far as the string that the request quotes. Models tend to put it in their own words.
    Quotation,
    Guard,
    /// The guard again, begun as far as the way of leaving that the request has.
    Exit,
}

const IN_ORDER: [Probe; 5] = [Probe::Intent, Probe::Line, Probe::Quotation, Probe::Guard, Probe::Exit];

#[derive(Debug, Clone)]
pub struct Probing {
    probe: Probe,
    spot: Spot,
    /// The start of the line or the guard.
    begun: String,
}

/// The name of the first function in `code`, once all of that name is there.
fn first_defined(code: &str) -> Option<&str> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:def|fn|func|function) ([[:word:]]+)[^[:word:]]").expect("a valid pattern"));
    HEAD.captures(code).map(|found| found.extract::<1>().1[0])
}

/// The `if` that `body` begins with. `None` while more of it may come.
fn leading_guard(body: &str) -> Option<String> {
    let mut lines = body.split('\n').filter(|line| !line.trim().is_empty());
    let first = lines.next()?;
    let mut guard = first.to_owned();
    for line in lines {
        let is_inside = indentation(line).len() > indentation(first).len();
        if is_inside || line.trim() == "}" && !guard.trim_end().ends_with('}') && guard.contains('{') {
            guard.extend(["\n", line]);
        }
        if !is_inside {
            return Some(guard);
        }
    }
    None
}

impl Probing {
    pub fn has_heard_enough(&self, written: &str) -> bool {
        match self.probe {
            Probe::Intent => {
                let is_code = written.trim_start().starts_with(FENCE);
                // A request that gives a value is held to it, which a mistaken line does not pass.
                let is_plain = written.trim_start().len() >= FENCE.len() && (!is_code || self.spot.has_values());
                is_plain || first_defined(written).is_some() || written.lines().count() > TELLING_LINES
            }
            Probe::Line | Probe::Quotation => written.contains('\n'),
            Probe::Guard | Probe::Exit => leading_guard(&format!("{}{written}", self.begun)).is_some(),
        }
    }
}

impl Guided {
    /// `None` where the request gives no reason to think that a small change will do.
    pub(super) fn begin_probing(&mut self, turn: Turn) -> Option<Vec<Effect>> {
        let (task, model) = (&self.task, &turn.brief.model);
        let is_plain = task.request.len() <= LONGEST_REQUEST_BYTES && !task.request.contains(['?', '\n']);
        let may_edit = turn.brief.mode != Mode::Plan && model.prefill && task.new_file().is_none();
        let spot = (is_plain && may_edit).then(|| Spot::find(&task.survey, &task.request))??;
        self.probe(turn, Probe::Intent, spot, "")
    }

    /// `last` is the code that the try before came to.
    fn probe(&mut self, turn: Turn, probe: Probe, spot: Spot, last: &str) -> Option<Vec<Effect>> {
        let (survey, said) = (&self.task.survey, one_line(&self.task.request, LONGEST_REQUEST_BYTES));
        let (source, name) = (spot.source(survey), &survey.item(spot.place).name);
        let (language, line) = (source.language?, spot.line.clone().map(|line| &source.text[line]));
        let through = |word: &str| Some(line?[..line?.find(word)? + word.len()].to_owned());
        let begun = match probe {
            Probe::Intent => String::new(),
            Probe::Line if spot.line.as_ref()?.start == survey.item(spot.place).head => through(name)?,
            Probe::Line => through(words::identifiers(line?).next()?)?,
            Probe::Quotation => {
                let quoted =
                    values::strings(&said).into_iter().find(|it| line.is_some_and(|line| !line.contains(it)))?;
                let opening = line?.find(['"', '\'']).map(|at| line.unwrap_or_default()[..=at].to_owned());
                opening.or_else(|| Some(through("return")? + " \""))? + quoted.trim_end()
            }
            Probe::Guard => spot.has_values().then(|| "    if".into())?,
            Probe::Exit => {
                let exit = words::identifiers(&said).find(|word| EXITS.contains(word) && !last.contains(word))?;
                format!("{}\n        {exit}", last.split_once('\n')?.0)
            }
        };
        // For a guard the body is not shown, as a model that sees it copies it.
        let (shown, above) = match probe {
            Probe::Intent => Default::default(),
            Probe::Line | Probe::Quotation => {
                (format!("\n\n{}", fence::quoted("Change this line", language.name, line?)), String::new())
            }
            _ => (String::new(), format!("{}\n    {} {said}\n", spot.signature(survey, language), language.comment)),
        };
        let prefill = (!begun.is_empty()).then(|| format!("{FENCE}{}\n{above}{begun}", language.name));
        let request =
            ChatRequest { prefill, max_tokens: Some(MOST_TOKENS), ..request::alone(turn.brief, said + &shown) };
        self.phase = Phase::Probing(Probing { probe, spot, begun });
        Some(vec![Effect::Ask(request)])
    }

    pub(super) fn probed(&mut self, turn: Turn, Probing { probe, spot, begun }: Probing, reply: Reply) -> Vec<Effect> {
        let (survey, request, written) = (&self.task.survey, &self.task.request, begun + &reply.text);
        let (code, change) = match probe {
            Probe::Intent => {
                let own = words::terms(&survey.item(spot.place).name);
                let asked = words::terms(&words::without_paths(request));
                let is_new = |name: &str| words::terms(name).is_subset(&asked) && words::terms(name).is_disjoint(&own);
                if !written.trim_start().starts_with(FENCE) || first_defined(&written).is_some_and(is_new) {
                    return self.prepare(None);
                }
                Default::default()
            }
            Probe::Line | Probe::Quotation => {
                let line = written.lines().next().unwrap_or_default();
                (line.to_owned(), spot.replaced(survey, request, line))
            }
            Probe::Guard | Probe::Exit => {
                let guard = leading_guard(&format!("{written}\n{FENCE}")).unwrap_or_default();
                (guard.clone(), spot.guarded(survey, &guard))
            }
        };
        let Some(change) = change else {
            let mut later = IN_ORDER.into_iter().skip_while(|it| *it != probe).skip(1);
            let next = later.find_map(|probe| self.probe(turn, probe, spot.clone(), &code));
            return next.unwrap_or_else(|| self.prepare(None));
        };
        let (had, asked) =
            (spot.line.clone().map_or("", |line| &spot.source(survey).text[line]), words::terms(request));
        let answers_request = spot.has_values() || !(&words::terms(&code) - &words::terms(had)).is_disjoint(&asked);
        let reply = Reply { text: format!("{FENCE}{}\n{code}\n{FENCE}", spot.source(survey).fence()), ..reply };
        if answers_request {
            return self.offer(turn, reply, change);
        }
        // Told to change a line, a model does, even where the user only asked about it.
        self.phase = Phase::Confirming(reply.into(), change);
        vec![Effect::Ask(request::label_in_passing(turn.brief, request))]
    }

    pub(super) fn offer(&mut self, turn: Turn, reply: Reply, change: Change) -> Vec<Effect> {
        let told = [Effect::Show(Live::Text { text: reply.text.clone() }), replied(reply)];
        told.into_iter().chain(self.accept(turn, Ok(change))).collect()
    }
}
