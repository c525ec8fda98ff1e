//! Begins a reply for the model. A weak one copies the code that it is shown, unless the request stands as a
//! comment at the very line where the change belongs.

use super::focus::abridged;
use super::merge::{indentation, reindented};
use crate::agent::code::fence::FENCE;
use crate::agent::code::{Place, Source, Survey, lexer, words};
use crate::outline::{Kind, Language};

/// In a function this short the comment goes first, and the model writes the whole body.
const SHORT_LINES: usize = 8;
/// After this many unchanged lines the change is over, and the rest is taken from the file.
const REJOINING_LINES: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// The function up to the line that the request is most like, and the comment.
    Inside,
    /// The comment, which leaves the signature free to change.
    Above,
    /// As `Inside`, but a short function that fails its check is not shown, so that its bug cannot be copied.
    Afresh,
    /// Only the function's first words.
    Bare,
}

#[derive(Debug, Clone, Default)]
pub struct Cue {
    pub prefill: String,
    /// The request as a comment, which is no part of the change.
    note: Option<String>,
    /// The function's lines of code from the note on.
    rest: Vec<String>,
}

impl Cue {
    pub fn fence(language: &str) -> Self {
        Self { prefill: format!("{FENCE}{language}\n"), ..Self::default() }
    }

    /// A new method in Python, where its first words are known without its types.
    pub fn method(name: &str) -> Self {
        Self { prefill: format!("{FENCE}python\ndef {name}(self"), ..Self::default() }
    }

    pub fn new_function(language: &Language, name: &str) -> Option<Self> {
        Some(Self { prefill: format!("{FENCE}{}\n{} {name}(", language.name, language.function?), ..Self::default() })
    }

    /// All of a program so far, and the start of what runs it.
    pub fn entry(program: &Source) -> Option<Self> {
        let (language, code) = (program.language?, program.text.trim_end());
        let gap = if language.indented { "\n\n\n" } else { "\n\n" };
        let (entry, last) = (language.entry?, program.items.iter().rfind(|item| item.kind == Kind::Function)?);
        let indent = if entry.ends_with([':', '{']) { "    " } else { "" };
        // Left to itself, a model reads arguments that nobody will give.
        let call = if last.signature.contains("()") { format!("\n{indent}{}()", last.name) } else { String::new() };
        Some(Self { prefill: format!("{FENCE}{}\n{code}{gap}{entry}{call}", language.name), ..Self::default() })
    }

    pub fn is_whole_body(&self) -> bool {
        (1..=SHORT_LINES).contains(&self.rest.len())
    }

    pub fn function(survey: &Survey, place: Place, form: Form, aim: &str) -> Option<Self> {
        let (source, item) = (&survey.sources[place.source], survey.item(place));
        let language = source.language?;
        let note = format!("{} {}", language.comment, crate::text::one_line(aim, 200));
        let start = &item.signature[..item.signature.find(&item.name)? + item.name.len()];
        let fence = Self::fence(language.name).prefill;
        let indent = source.indent_at(item.head);
        let code = reindented(
            language,
            &abridged(source, &format!("{indent}{}", &source.text[item.head..item.bytes.end])),
            "",
            None,
        );
        let masked = lexer::masked(language, &code);
        let lines: Vec<(&str, &str)> = code.lines().zip(masked.lines()).collect();

        let mut open_brackets = 0;
        let mut is_in_body = false;
        let begins_statement = |&index: &usize| {
            let line = lines[index].1.trim();
            let begins = is_in_body
                && open_brackets == 0
                && line.starts_with(|c: char| c.is_alphabetic() || "_*".contains(c))
                && !line.starts_with("el");
            open_brackets += line.matches(['(', '[']).count() as i32 - line.matches([')', ']']).count() as i32;
            is_in_body |= open_brackets == 0 && line.ends_with([':', '{']);
            begins
        };
        let statements: Vec<usize> = (0..lines.len()).filter(begins_statement).collect();
        let wanted = words::terms(aim);
        let shared = |&index: &usize| {
            if statements.len() > SHORT_LINES { words::terms(lines[index].1).intersection(&wanted).count() } else { 0 }
        };
        Some(match (form, statements.iter().copied().rev().max_by_key(shared)) {
            (Form::Bare, _) => Self { prefill: format!("{fence}{start}"), ..Self::default() },
            (Form::Inside | Form::Afresh, Some(at)) => {
                let before: String = lines[..at].iter().map(|(line, _)| format!("{line}\n")).collect();
                // Tokenizers join a line break to the indentation after it, so the break is left to the model.
                let prefill = format!("{fence}{before}{}{note}", indentation(lines[at].0));
                let rest =
                    lines[at..].iter().filter(|(_, code)| !code.trim().is_empty()).map(|(line, _)| (*line).to_owned());
                Self { prefill, note: Some(note), rest: rest.collect() }
            }
            _ => Self { prefill: format!("{fence}{note}\n{start}"), note: Some(note), rest: Vec::new() },
        })
    }

    /// The reply up to where it rejoins a long function after a change, with the function's remaining lines.
    pub fn rejoined(&self, reply: &str) -> Option<String> {
        let written = reply.strip_prefix(&self.prefill).filter(|_| self.rest.len() > SHORT_LINES)?;
        let written: Vec<&str> = written.rsplit_once('\n')?.0.lines().skip(1).collect();
        let mark = self.note.as_ref()?.split(' ').next()?;
        let code: Vec<&str> =
            written.into_iter().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(mark)).collect();
        let changed = code.iter().zip(&self.rest).position(|(new, old)| new != old)?;
        (changed..code.len()).find_map(|at| {
            let run = code.get(at..at + REJOINING_LINES).filter(|run| run.iter().any(|line| line.trim().len() > 5))?;
            let old = changed
                + self.rest[changed..].windows(REJOINING_LINES).take(SHORT_LINES / 2).position(|it| it == run)?;
            Some(format!("{}\n{}\n{}\n{FENCE}", self.prefill, code[..at].join("\n"), self.rest[old..].join("\n")))
        })
    }

    /// The reply as it is to be spliced in.
    pub fn completed(&self, reply: &str) -> String {
        let own = reply.strip_prefix(&self.prefill).unwrap_or(reply);
        // Not every server lets a reply be begun, and then the model opens a block of its own.
        let began_again = own.split_once(FENCE).is_some_and(|(_, after)| after.starts_with(char::is_alphabetic));
        let whole =
            if began_again { own.into() } else { self.rejoined(&format!("{reply}\n")).unwrap_or_else(|| reply.into()) };
        let is_note = |line: &&str| self.note.as_ref().is_some_and(|note| line.trim_start().starts_with(note));
        whole.split_inclusive('\n').filter(|line| !is_note(line)).collect()
    }
}
